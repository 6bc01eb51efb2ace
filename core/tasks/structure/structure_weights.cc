#include "core/tasks/structure/structure_weights.h"

#include <string>

#include "core/backend/cpu/packer.h"
#include "core/base/status.h"
#include "core/checkpoints/weight_reader.h"
#include "core/tasks/structure/relative_position_embedding.h"

namespace plume {
namespace {

constexpr const char* kPositions = "relative_positional_embedding.embedding.weight";
constexpr const char* kCodes = "codebook.embeddings";
constexpr float kEpsilon = 1e-5F;

Eigen::ArrayXf Softplus(const std::vector<float>& values) {
  const auto x = Eigen::ArrayXf::Map(values.data(), values.size());
  return x.max(0) + (-x.abs()).exp().log1p();
}

Linear ReadLinear(WeightReader& reader, Packer& pack, const std::string& prefix, size_t outputs,
                  size_t inputs) {
  const StoredLinear stored = reader.ReadLinear({prefix}, outputs, inputs);
  return reader.ok() ? pack(stored) : Linear();
}

GeometricBlock ReadBlock(WeightReader& reader, Packer& pack, const std::string& block,
                         size_t width) {
  const std::string attention = block + "geom_attn.";
  const size_t heads = reader.Length(attention + "rotation_scale_per_head", 0);
  const size_t wide = reader.Length(block + "ffn.3.weight", 1);
  return {
      .attention_norm = pack(reader.ReadLayerNorm(attention + "s_norm", width, kEpsilon)),
      .projection = ReadLinear(reader, pack, attention + "proj",
                               GeometricAttention::kGroups * heads * 3, width),
      .attention = {Softplus(reader.ReadValues(attention + "rotation_scale_per_head", {heads})),
                    Softplus(reader.ReadValues(attention + "distance_scale_per_head", {heads}))},
      .attention_output = ReadLinear(reader, pack, attention + "out_proj", width, heads * 3),
      .feed_forward_norm = pack(reader.ReadLayerNorm(block + "ffn.0", width, kEpsilon)),
      .gate_and_up = ReadLinear(reader, pack, block + "ffn.1", 2 * wide, width),
      .down = ReadLinear(reader, pack, block + "ffn.3", width, wide),
  };
}

Linear CodeScores(const Matrix& codes, ThreadPool& pool) {
  const Eigen::VectorXf bias = (codes.cast<double>().rowwise().squaredNorm() / -2).cast<float>();
  return {std::array{View(codes)}, std::span(bias.data(), bias.size()), pool};
}

}  // namespace

bool IsStructureEncoder(const WeightFiles& files) {
  return files.tensors.contains(kPositions) || files.tensors.contains(kCodes);
}

absl::StatusOr<StructureWeights> LoadStructureWeights(const WeightFiles& files, ThreadPool& pool) {
  WeightReader reader(files);
  Packer pack(pool);
  const size_t width = reader.Length(kPositions, 1);
  const size_t code_count = reader.Length(kCodes, 0);
  const size_t code_width = reader.Length(kCodes, 1);
  const std::vector<float> positions =
      reader.ReadValues(kPositions, {kRelativePositionRows, width});
  const std::vector<float> codes = reader.ReadValues(kCodes, {code_count, code_width});
  StructureWeights weights = {
      .blocks = {ReadBlock(reader, pack, "transformer.blocks.0.", width),
                 ReadBlock(reader, pack, "transformer.blocks.1.", width)},
      .to_latent = ReadLinear(reader, pack, "pre_vq_proj", code_width, width)};
  PLUME_RETURN_IF_ERROR(pack.status());
  // These two are the running averages that training kept.
  PLUME_RETURN_IF_ERROR(reader.Finish(
      [](std::string_view name) { return name == "codebook.N" || name == "codebook.z_avg"; }));
  weights.relative_positions = Matrix::Map(positions.data(), kRelativePositionRows, width);
  weights.code_scores = CodeScores(Matrix::Map(codes.data(), code_count, code_width), pool);
  return weights;
}

}  // namespace plume
