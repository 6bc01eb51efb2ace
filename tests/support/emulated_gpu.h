#pragma once

#include <map>
#include <string>

namespace plume {

// The agreement of float16 with float32: 1 - cosine of a mean, relative L2 of any one row, and the
// largest difference of a probability.
inline constexpr double kHalfMeanTolerance = 1e-5;
inline constexpr double kHalfStateTolerance = 1e-2;
inline constexpr double kHalfContactTolerance = 0.02;

// While it exists, this process and its children find the GPU of tests/cuda/emulator, whose
// machine.h has the settings.
class EmulatedGpu {
 public:
  explicit EmulatedGpu(const std::map<std::string, std::string>& settings = {});
  EmulatedGpu(const EmulatedGpu&) = delete;
  EmulatedGpu& operator=(const EmulatedGpu&) = delete;
  ~EmulatedGpu();

  void Set(const std::string& name, const std::string& value);

  // In this process, so far.
  int allocations() const;
  int launches(int device) const;

 private:
  void* library_;
  std::map<std::string, std::string> settings_;
};

}  // namespace plume
