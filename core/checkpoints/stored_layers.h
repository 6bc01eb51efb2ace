// Layers as a checkpoint has them, before any back end has laid them out.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/matrix_view.h"
#include "core/checkpoints/weight_files.h"

namespace plume {

struct StoredNorm {
  std::vector<float> gamma;
  std::vector<float> beta;
  float epsilon = 0;
};

// A linear layer whose weights are read when a back end packs them, one layer at a time.
struct StoredLinear {
  // Calls `use` with each part, [outputs of that part, inputs], times `scale`. The views last for
  // that call, and the files' pages are then released.
  absl::Status Read(absl::FunctionRef<void(std::span<const ConstMatrixView>)> use) const;

  const WeightFiles* files = nullptr;  // Must outlive the layer.
  std::vector<std::string> parts;      // Tensors that are stacked, all checked already.
  std::vector<float> bias;             // One for each output of the whole layer.
  float scale = 1;
};

// A tensor of F32, F16 or BF16 as floats, either in its file or in `buffer`.
absl::StatusOr<std::span<const float>> ReadFloats(const WeightFiles& files, const std::string& name,
                                                  std::string& buffer);

}  // namespace plume
