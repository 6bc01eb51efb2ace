#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/checkpoints/stored_layers.h"
#include "core/checkpoints/weight_files.h"

namespace plume {

// Builds layers from a checkpoint's tensors, checking each name, type and shape. After the first
// error every read returns an empty value, so a model's loader is a plain list and checks once.
class WeightReader {
 public:
  explicit WeightReader(const WeightFiles& files) : files_(files) {}

  bool Has(std::string_view name) const { return files_.tensors.contains(name); }
  bool ok() const { return status_.ok(); }

  // For a model whose sizes are those of its tensors. Not 0, unless there is an error.
  size_t Length(const std::string& name, size_t axis);

  // float16 and bfloat16 are widened.
  std::vector<float> ReadValues(const std::string& name, const std::vector<size_t>& shape);

  // `prefix`.weight and .bias, or .gamma and .beta.
  StoredNorm ReadLayerNorm(const std::string& prefix, size_t width, float epsilon);

  // Stacks each prefix's .weight, [outputs, inputs], and .bias into one layer.
  StoredLinear ReadLinear(const std::vector<std::string>& prefixes, size_t outputs, size_t inputs);

  // Stacks these [outputs, inputs] tensors, times `scale`, into a layer whose bias is 0.
  StoredLinear ReadUnbiased(const std::vector<std::string>& names, size_t outputs, size_t inputs,
                            float scale);

  StoredLinear ReadLinear(const std::string& weight, const std::string& bias, size_t outputs,
                          size_t inputs);

  // The first error, or else an error for a tensor that was not read and may not be skipped.
  absl::Status Finish(absl::FunctionRef<bool(std::string_view name)> may_skip) const;

 private:
  const LazyTensor* Find(const std::string& name);

  // Checks a tensor's type and shape, and counts it as read.
  void Claim(const std::string& name, const std::vector<size_t>& shape);

  const WeightFiles& files_;
  absl::Status status_;
  std::set<std::string> claimed_;
};

}  // namespace plume
