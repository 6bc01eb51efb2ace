// The CUDA back end, on the emulated GPU, against the CPU back end.

#include "core/backend/cpu/cpu_backend.h"
#include "core/backend/cuda/cuda_backend.h"
#include "core/backend/self_check.h"
#include "tests/cuda/random_model.h"
#include "tests/support/checkpoint.h"
#include "tests/support/emulated_gpu.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using cuda::Everything;
using cuda::Shape;

// A random model as if it came from a checkpoint. Its weights can be changed until it is loaded.
class StoredModel : public Transformer {
 public:
  explicit StoredModel(const Shape& shape) {
    const cuda::RandomModel model(shape);
    info = {"random", model.blocks.size(), size_t(model.width), size_t(model.heads)};
    info.classifier = ClassifierInfo();
    token_dropout = model.token_dropout;
    token_embedding = Copy(model.token_embedding);
    position_embedding = Copy(model.position_embedding);
    rotary_frequencies = Copy(model.rotary_frequencies);
    contact_head = {Copy(model.contact_weights), model.contact_bias};
    if (model.embedding_norm) embedding_norm = Store(*model.embedding_norm);
    for (const auto& [norm1, qkv, qk_norms, output, norm2, up, down] : model.blocks) {
      blocks.push_back(
          {Store(norm1), Store(qkv), {}, Store(output), Store(norm2), Store(up), Store(down)});
      for (const auto& norm : qk_norms) blocks.back().query_and_key_norms.push_back(Store(norm));
    }
    final_norm = Store(model.final_norm);
    const auto& [dense, norm, decoder] = model.language_model_head;
    language_model_head = {Store(dense), Store(norm), Store(decoder)};
    if (model.classifier.dense) classifier.dense = Store(*model.classifier.dense);
    classifier.output = Store(model.classifier.output);
  }

  std::span<float> WeightsOf(const StoredLinear& layer) { return weights_[layer.parts[0]]; }

 private:
  static std::vector<float> Copy(std::span<const float> values) {
    return {values.begin(), values.end()};
  }

  static StoredNorm Store(const cuda::HostNorm& norm) {
    return {Copy(norm.gamma), Copy(norm.beta), norm.epsilon};
  }

  StoredLinear Store(const cuda::HostLinear& layer) {
    const std::string name = std::to_string(weights_.size());
    std::vector<float>& values = weights_[name];
    layer.read([&](std::span<const float> all) { values = Copy(all); });
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    files_.tensors[name] = {"F32",
                            {layer.bias.size(), layer.inputs},
                            [bytes](std::string& /*buffer*/) { return bytes; }};
    return {&files_, {name}, Copy(layer.bias)};
  }

  std::map<std::string, std::vector<float>> weights_;
  WeightFiles files_;
};

double WorstRow(const Matrix& actual, const Matrix& expected) {
  if (actual.size() == 0 && expected.size() == 0) return 0;
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) return INFINITY;
  // A mask's embedding is all zeros.
  const Eigen::ArrayXf sizes = expected.rowwise().norm().array().max(1e-20F);
  return ((actual - expected).rowwise().norm().array() / sizes).maxCoeff();
}

auto AsTuples(const std::vector<Contact>& pairs) {
  std::vector<std::tuple<int, int, float>> tuples(pairs.size());
  std::ranges::transform(pairs, tuples.begin(),
                         [](Contact c) { return std::tuple(c.i, c.j, c.probability); });
  return tuples;
}

void ExpectTopPairsOfItsOwnMap(const EncoderOutput& output, PairChoice choice) {
  const auto row = [&](size_t i) {
    return Values(output.contacts)
        .subspan(i * output.contacts.cols() + i, output.contacts.cols() - i);
  };
  EXPECT_EQ(AsTuples(output.top_pairs),
            AsTuples(StrongestPairs(output.contacts.rows(), row, choice)));
}

class CudaBackend : public testing::Test {
 protected:
  EncoderResults Run(const Transformer& model, const std::vector<EncoderInput>& inputs) {
    return RunBatch(*backend_, model, inputs);
  }

  void ExpectAsOnTheCpu(const Transformer& model, const std::vector<EncoderInput>& inputs) {
    const EncoderResults on_cpu = RunBatch(model, inputs);
    const EncoderResults on_gpu = Run(model, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      SCOPED_TRACE(absl::StrCat("input ", i, " of ", inputs[i].tokens.size(), " tokens"));
      ASSERT_THAT(on_gpu[i], IsOk());
      const EncoderOutput& actual = *on_gpu[i];
      const EncoderOutput expected = Must(on_cpu[i]);
      ASSERT_EQ(actual.layers.size(), expected.layers.size());
      for (size_t n = 0; n < actual.layers.size(); ++n) {
        Note("states", WorstRow(actual.layers[n], expected.layers[n]), kHalfStateTolerance);
      }
      ASSERT_EQ(actual.sums.cols(), expected.sums.cols());
      for (int n = 0; n < actual.sums.cols(); ++n) {
        const auto a = actual.sums.col(n), b = expected.sums.col(n);
        Note("means", 1 - a.normalized().dot(b.normalized()), kHalfMeanTolerance);
        EXPECT_NEAR(a.norm() / b.norm(), 1, kHalfStateTolerance);
      }
      Note("logits", WorstRow(actual.logits, expected.logits), kHalfStateTolerance);
      Note("classes", WorstRow(actual.classes, expected.classes), kHalfStateTolerance);
      Note("contacts", LargestDifference(Values(actual.contacts), Values(expected.contacts)),
           kHalfContactTolerance);
      Note("features", WorstRow(actual.features.transpose(), expected.features.transpose()),
           kHalfStateTolerance);
      EXPECT_TRUE(actual.contacts == actual.contacts.transpose());
      ExpectTopPairsOfItsOwnMap(actual, inputs[i].top_pairs.value_or(PairChoice()));
    }
  }

  // The test's report keeps the largest of each kind.
  void Note(const std::string& kind, double error, double limit) {
    EXPECT_LT(error, limit) << kind;
    worst_[kind] = std::max(worst_[kind], error);
    RecordProperty(kind, absl::StrCat(worst_[kind]));
  }

  EmulatedGpu gpu_;
  std::unique_ptr<Backend> backend_ = Must(CreateCudaBackend({.batch_tokens = 1024}));
  std::map<std::string, double> worst_;
};

EncoderInput Pooled(size_t tokens) {
  return {.tokens = cuda::RandomTokens(tokens),
          .layers = {2, 0},
          .token_weights = std::vector<double>(tokens, 1)};
}

class EachShape : public CudaBackend, public testing::WithParamInterface<Shape> {};

// Queries come in warps of 16 or 32 and tiles of 64 or 128, and keys in whole or half steps of 32
// or 64.
TEST_P(EachShape, GivesEveryOutputAsTheCpuDoesAroundEachTileEdge) {
  std::vector<EncoderInput> inputs = {Everything(3, 2)};
  for (const size_t edge : {16, 32, 64, 128}) {
    for (const size_t tokens : {edge - 1, edge, edge + 1}) inputs.push_back(Everything(tokens, 2));
  }
  // Contacts come in tiles of 64 residues.
  for (const size_t tokens : {66, 67, 96, 97}) inputs.push_back(Everything(tokens, 2));
  inputs.push_back(Pooled(9));
  inputs.push_back({.tokens = cuda::RandomTokens(20), .logits = true, .only_token = 5});
  inputs.push_back(
      {.tokens = cuda::RandomTokens(70), .feature_pairs = {{0, 1}, {3, 67}, {66, 66}}});
  ExpectAsOnTheCpu(StoredModel(GetParam()), inputs);
}

INSTANTIATE_TEST_SUITE_P(Cuda, EachShape, testing::ValuesIn(cuda::SmallShapes()),
                         [](const auto& test) { return test.param.Name(); });

// Just past each width at which another norm kernel takes over, and that of ESM-2 15B.
TEST_F(CudaBackend, TakesEveryWidthUpToTheLargestModels) {
  gpu_.Set("EMULATED_MIB", "1024");
  for (const int heads : {4, 6, 11, 21, 40}) {
    const StoredModel model({.heads = heads, .head_size = 128, .layers = 1, .hidden = 8});
    ExpectAsOnTheCpu(model, {Everything(4, 1)});
  }
}

TEST_F(CudaBackend, ComputesAProteinLongerThanAWindowInOnePass) {
  backend_ = Must(CreateCudaBackend({.batch_tokens = 4500}));
  ExpectAsOnTheCpu(StoredModel({Shape::kEsm2, 1, 16}), {Everything(1100, 2)});
}

TEST_F(CudaBackend, BreaksTiesBetweenPairsByPositionAndStopsAtTheLastPair) {
  StoredModel model({Shape::kEsm2, 2, 16, 2, /*weighted_heads=*/0});
  for (const PairChoice choice :
       {PairChoice{300, 6}, {1, 0}, {5000, 2}, {0, 1}, {9, 38}, {9, SIZE_MAX}}) {
    const EncoderInput input = {
        .tokens = cuda::RandomTokens(40), .contacts = true, .top_pairs = choice};
    ExpectTopPairsOfItsOwnMap(Must(Run(model, {input})[0]), choice);
  }
}

TEST_F(CudaBackend, CutsABatchToItsMemoryAndRefusesOnlyWhatCannotFitAlone) {
  const StoredModel model({Shape::kEsm2, 2, 16});
  const auto encoder = Must(backend_->Load(model));
  // Each copy of a layer takes 1 KiB.
  const auto copies = [](size_t count) {
    return EncoderInput{.tokens = cuda::RandomTokens(10), .layers = std::vector<size_t>(count, 1)};
  };
  std::vector<EncoderInput> inputs(6, copies(5000));
  inputs[4] = copies(50'000);
  inputs.push_back(Pooled(30));
  const int allocations = gpu_.allocations();
  const EncoderResults results = Compute(*backend_, 0, *encoder, inputs).get();
  EXPECT_THAT(results[4], FailsWith("cannot hold this protein"));
  const Matrix alone = Must(Compute(*backend_, 1, *encoder, {{copies(1)}}).get()[0]).layers[0];
  for (const size_t i : {0, 1, 2, 3, 5})
    EXPECT_TRUE(Must(results[i]).layers == std::vector(5000, alone));
  EXPECT_THAT(results[6], IsOk());
  EXPECT_EQ(gpu_.allocations(), allocations);
}

TEST_F(CudaBackend, AnOverflowIsAnErrorOfThatInputAlone) {
  constexpr Token kRare = 28;
  for (const std::string where : {"query", "key", "value", "hidden"}) {
    SCOPED_TRACE(where);
    StoredModel model({Shape::kEsm2, 2, 16});
    // The rare token alone has a large first channel, which one weight makes too large.
    model.token_embedding[size_t{kRare} * 32] = 1000;
    Transformer::Block& block = model.blocks[0];
    // Every query then gives the infinite key a score of minus infinity.
    model.rotary_frequencies[0] = 0.001;
    block.query_key_value.bias[0] = block.query_key_value.bias[8] = 20;
    const size_t output = where == "key" ? 32 : where == "value" ? 64 : 0;
    StoredNorm& norm = where == "hidden" ? block.feed_forward_norm : block.attention_norm;
    norm.gamma[0] = 1;
    model.WeightsOf(where == "hidden" ? block.up : block.query_key_value)[output * 32] = -14'000;
    std::vector<EncoderInput> inputs = {
        Pooled(12),
        Pooled(20),
        Everything(20, 2),
        {.tokens = cuda::RandomTokens(20), .top_pairs = PairChoice{1, 0}},
        Pooled(13)};
    for (const size_t i : {1, 2, 3}) inputs[i].tokens[7] = kRare;
    const EncoderResults results = Run(model, inputs);
    for (const size_t i : {1, 2, 3}) EXPECT_THAT(results[i], FailsWith("overflowed float16")) << i;
    for (const size_t i : {0, 4}) EXPECT_THAT(results[i], IsOk()) << i;
    EXPECT_THAT(RunBatch(model, inputs), testing::Each(IsOk()));
  }
}

TEST_F(CudaBackend, RefusesShapesAndSizesThatItCannotTake) {
  EXPECT_THAT(backend_->Load(StoredModel({Shape::kEsm2, 2, 6})), FailsWith("a width of 12"));
  EXPECT_THAT(backend_->Load(StoredModel({Shape::kEsm2, 1, 136})), FailsWith("heads of up to 128"));
  gpu_.Set("EMULATED_MIB", "1");
  EXPECT_THAT(backend_->Load(StoredModel({Shape::kEsm2, 2, 128})),
              FailsWith("too little memory: the weights take 3 MiB, and 1 MiB are free"));
  gpu_.Set("EMULATED_MIB", "80");
  EXPECT_THAT(backend_->Load(StoredModel({Shape::kEsm2, 2, 16})),
              FailsWith("too little memory: batches need"));
}

TEST_F(CudaBackend, TheSelfCheckPassesEachFamilyAndCatchesWrongProducts) {
  const auto cpu = Must(CpuBackend::Create({.threads = 1}));
  for (const Shape::Family family : {Shape::kEsm2, Shape::kEsm1b, Shape::kEsmc}) {
    EXPECT_THAT(SelfCheck(*backend_, *cpu, StoredModel({family, 2, 16, 5})), IsOk());
  }
  gpu_.Set("EMULATED_FAULT", "product");
  EXPECT_THAT(SelfCheck(*backend_, *cpu, StoredModel({Shape::kEsm2, 2, 16})),
              FailsWith("failed its self-check: its states differ"));
}

TEST_F(CudaBackend, EachOfSeveralGpusHasItsOwnWorkers) {
  gpu_.Set("EMULATED_GPUS", "90 75 90");
  backend_ = Must(CreateCudaBackend({.ordinals = {2, 0}, .batch_tokens = 1024}));
  const auto encoder = Must(backend_->Load(StoredModel({Shape::kEsm2, 2, 16})));
  ASSERT_EQ(backend_->capacity().workers, 4);
  const std::vector<EncoderInput> inputs = {Pooled(30)};
  const Eigen::MatrixXd first = Must(Compute(*backend_, 0, *encoder, inputs).get()[0]).sums;
  for (const size_t worker : {1, 2, 3}) {
    const int before[] = {gpu_.launches(0), gpu_.launches(2)};
    EXPECT_TRUE(Must(Compute(*backend_, worker, *encoder, inputs).get()[0]).sums == first);
    EXPECT_EQ(gpu_.launches(0) > before[0], worker != 2);
    EXPECT_EQ(gpu_.launches(2) > before[1], worker == 2);
  }
}

}  // namespace
}  // namespace plume
