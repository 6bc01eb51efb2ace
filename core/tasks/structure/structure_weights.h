#pragma once

#include <array>

#include "absl/status/statusor.h"
#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/base/matrix.h"
#include "core/checkpoints/weight_files.h"
#include "core/tasks/structure/geometric_attention.h"

namespace plume {

struct GeometricBlock {
  LayerNorm attention_norm;
  Linear projection;
  GeometricAttention attention;
  Linear attention_output;
  LayerNorm feed_forward_norm;
  Linear gate_and_up;
  Linear down;
};

// ESM3's structure-token encoder. Its sizes are those of the tensors.
struct StructureWeights {
  Matrix relative_positions;  // [66, width]
  std::array<GeometricBlock, 2> blocks;
  Linear to_latent;
  // z.c - |c|^2 / 2 for each code c, which is highest for the one nearest to z.
  Linear code_scores;
};

bool IsStructureEncoder(const WeightFiles& files);

// A tensor that is missing, misshapen or unknown is an error that names it.
absl::StatusOr<StructureWeights> LoadStructureWeights(const WeightFiles& files, ThreadPool& pool);

}  // namespace plume
