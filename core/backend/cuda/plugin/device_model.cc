#include "core/backend/cuda/plugin/device_model.h"

#include <algorithm>
#include <climits>
#include <string>
#include <utility>

#include "core/backend/cuda/plugin/kernels/dense.h"
#include "core/backend/cuda/plugin/kernels/residual.h"

namespace plume::cuda {
namespace {

// Where each channel of a checkpoint goes on the device. The channels left over are zeros.
struct Places {
  // `count` channels in their order, padded to whole vectors.
  static Places InOrder(int count) {
    Places places = {.size = (count + 7) / 8 * 8};
    for (int i = 0; i < count; ++i) places.of.push_back(i);
    return places;
  }

  // For those that rotate, channels i and i + size/2 become 2i and 2i + 1. q.k does not change.
  static Places OfHeads(const HeadShape& heads, bool rotating) {
    Places places = {.size = heads.width()};
    const int half = heads.true_size / 2;
    for (int head = 0; head < heads.count; ++head) {
      for (int i = 0; i < heads.true_size; ++i) {
        places.of.push_back(head * heads.size + (rotating ? i % half * 2 + i / half : i));
      }
    }
    return places;
  }

  Places Then(const Places& next) const {
    Places both = {of, size + next.size};
    for (const int place : next.of) both.of.push_back(size + place);
    return both;
  }

  template <typename T>
  std::vector<T> Arrange(std::span<const float> values) const {
    std::vector<T> arranged(size, static_cast<T>(0.0F));
    for (size_t i = 0; i < values.size(); ++i) arranged[of[i]] = static_cast<T>(values[i]);
    return arranged;
  }

  std::vector<int> of;
  int size = 0;
};

void CopyToDevice(void* to, const void* from, size_t bytes) {
  if (bytes > 0) Check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "copying weights");
}

template <typename Values>
DeviceMemory CopyOf(const Values& values) {
  const size_t bytes = std::span(values).size_bytes();
  DeviceMemory copy = AllocateOnDevice(std::max<size_t>(bytes, 1));
  CopyToDevice(copy.get(), values.data(), bytes);
  return copy;
}

HeadShape ShapeOfHeads(const HostModel& model) {
  const int size = model.width / model.heads;
  if (model.width % 8 != 0 || model.width > kWidestModel || size > kHeadSizes.back()) {
    throw Failure(Outcome::kUnsupported, "the model has a width of " + std::to_string(model.width) +
                                             " in heads of " + std::to_string(size) +
                                             ", and a GPU takes multiples of 8 up to " +
                                             std::to_string(kWidestModel) + " in heads of up to " +
                                             std::to_string(kHeadSizes.back()));
  }
  return {model.heads, size, *std::ranges::lower_bound(kHeadSizes, size)};
}

void CheckSize(const HostModel& model) {
  size_t bytes = 0;
  for (const HostModel::Block& b : model.blocks) {
    for (const HostLinear* layer : {&b.query_key_value, &b.attention_output, &b.up, &b.down}) {
      const size_t weights = layer->bias.size() * layer->inputs;
      if (weights > INT_MAX / 2) {
        throw Failure(Outcome::kUnsupported, "a layer has more than 2^30 weights");
      }
      bytes += weights * sizeof(__half);
    }
  }
  if (const size_t free = FreeDeviceBytes(); bytes > free) {
    throw Failure(Outcome::kNoMemory, "the weights take " + Mebibytes(bytes) + ", and " +
                                          Mebibytes(free) + " are free");
  }
}

class Uploader {
 public:
  Uploader(const HostModel& model, cublasLtHandle_t blas)
      : from_(model), blas_(blas), channels_(Places::InOrder(model.width)) {}

  DeviceModel Upload() && {
    to_.width = from_.width;
    to_.heads = ShapeOfHeads(from_);
    CheckSize(from_);
    UploadEmbeddings();
    for (const HostModel::Block& block : from_.blocks) to_.blocks.push_back(UploadBlock(block));
    to_.final_norm = UploadNorm(from_.final_norm, channels_);
    UploadOutputLayers();
    UploadContactHead();
    // A copy may return early, and the batches' streams do not wait for this one.
    Check(cudaDeviceSynchronize(), "arranging weights");
    return std::move(to_);
  }

 private:
  template <typename Values>
  const auto* Keep(const Values& values) {
    using Value = typename Values::value_type;
    return static_cast<const Value*>(to_.memory.emplace_back(CopyOf(values)).get());
  }

  template <typename T>
  T* Zeros(size_t count) {
    void* const zeros = to_.memory.emplace_back(AllocateOnDevice(count * sizeof(T))).get();
    Check(cudaMemsetAsync(zeros, 0, count * sizeof(T), nullptr), "clearing weights");
    return static_cast<T*>(zeros);
  }

  static void Read(const HostLinear& layer, const HostLinear::UseRows& use) {
    if (!layer.read(use)) throw Failure(Outcome::kCancelled, "the weights could not be read");
  }

  Norm UploadNorm(const HostNorm& norm, const Places& places) {
    return {Keep(places.Arrange<float>(norm.gamma)), Keep(places.Arrange<float>(norm.beta)),
            norm.epsilon};
  }

  // The GPU rounds and arranges the weights, far faster than the host would.
  Product UploadProduct(const HostLinear& layer, const Places& outputs, const Places& inputs,
                        int input_stride) {
    const Rows<__half> weights = {Zeros<__half>(static_cast<size_t>(outputs.size) * inputs.size),
                                  outputs.size, inputs.size};
    const DeviceMemory row_places = CopyOf(outputs.of);
    const DeviceMemory column_places = CopyOf(inputs.of);
    const int* next_places = static_cast<const int*>(row_places.get());
    Read(layer, [&](std::span<const float> values) {
      const DeviceMemory part = CopyOf(values);
      const int rows = values.size() / layer.inputs;
      PlaceWeights({static_cast<const float*>(part.get()), rows, static_cast<int>(layer.inputs)},
                   next_places, static_cast<const int*>(column_places.get()), weights, nullptr);
      Check(cudaDeviceSynchronize(), "arranging weights");
      next_places += rows;
    });
    return {blas_,
            {weights.data, Keep(outputs.Arrange<__half>(layer.bias)), outputs.size, inputs.size},
            input_stride};
  }

  LinearOf<float> UploadSmall(const HostLinear& layer) {
    float* const weights = Zeros<float>(layer.bias.size() * layer.inputs);
    float* next = weights;
    Read(layer, [&](std::span<const float> values) {
      CopyToDevice(next, values.data(), values.size_bytes());
      next += values.size();
    });
    return {weights, Keep(layer.bias), static_cast<int>(layer.bias.size()),
            static_cast<int>(layer.inputs)};
  }

  void UploadEmbeddings() {
    to_.token_dropout = from_.token_dropout;
    to_.token_embedding = Keep(from_.token_embedding);
    if (!from_.position_embedding.empty()) to_.position_embedding = Keep(from_.position_embedding);
    std::vector<float> frequencies(to_.heads.size / 2);
    std::ranges::copy(from_.rotary_frequencies, frequencies.begin());
    to_.rotary_frequencies = Keep(frequencies);
    if (from_.embedding_norm) to_.embedding_norm = UploadNorm(*from_.embedding_norm, channels_);
  }

  DeviceModel::Block UploadBlock(const HostModel::Block& from) {
    const Places rotating = Places::OfHeads(to_.heads, true);
    const Places values = Places::OfHeads(to_.heads, false);
    const Places hidden = Places::InOrder(from.down.inputs);
    const Places up = from.up.bias.size() == from.down.inputs ? hidden : hidden.Then(hidden);
    DeviceModel::Block block = {
        .attention_norm = UploadNorm(from.attention_norm, channels_),
        .query_key_value = UploadProduct(from.query_key_value, rotating.Then(rotating).Then(values),
                                         channels_, channels_.size),
        .attention_output = UploadProduct(from.attention_output, channels_, values, values.size),
        .feed_forward_norm = UploadNorm(from.feed_forward_norm, channels_),
        .up = UploadProduct(from.up, up, channels_, channels_.size),
        .down = UploadProduct(from.down, channels_, hidden, up.size)};
    for (const HostNorm& norm : from.query_and_key_norms) {
      block.query_and_key_norms.push_back(UploadNorm(norm, rotating));
    }
    return block;
  }

  void UploadOutputLayers() {
    if (const auto& [dense, norm, decoder] = from_.language_model_head; !dense.bias.empty()) {
      to_.logits_dense = UploadProduct(dense, channels_, channels_, channels_.size);
      to_.logits_norm = UploadNorm(norm, channels_);
      to_.logits_decoder = UploadSmall(decoder);
    }
    const auto& [dense, output] = from_.classifier;
    if (dense) to_.classifier_dense = UploadSmall(*dense);
    if (!output.bias.empty()) to_.classifier_output = UploadSmall(output);
  }

  void UploadContactHead() {
    std::vector<WeightedHead> weighted;
    to_.first_weighted.resize(from_.blocks.size() + 1);
    for (size_t i = 0; i < from_.contact_weights.size(); ++i) {
      const float weight = from_.contact_weights[i];
      if (weight != 0) weighted.push_back({static_cast<int>(i % from_.heads), weight});
      to_.first_weighted[i / from_.heads + 1] = weighted.size();
    }
    to_.weighted_heads = {Keep(weighted), static_cast<int>(weighted.size())};
    to_.contact_bias = from_.contact_bias;

    std::vector<WeightedHead> each(from_.heads);
    for (int head = 0; head < from_.heads; ++head) each[head] = {head, 1};
    to_.each_head = Keep(each);
  }

  const HostModel& from_;
  cublasLtHandle_t blas_;
  const Places channels_;  // Of the residual stream.
  DeviceModel to_;
};

}  // namespace

DeviceModel Upload(const HostModel& model, cublasLtHandle_t blas) {
  return Uploader(model, blas).Upload();
}

}  // namespace plume::cuda
