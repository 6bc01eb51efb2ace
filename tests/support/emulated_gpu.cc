#include "tests/support/emulated_gpu.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "absl/log/check.h"

namespace plume {

EmulatedGpu::EmulatedGpu(const std::map<std::string, std::string>& settings) {
  const std::filesystem::path file = std::filesystem::absolute(std::getenv("EMULATOR"));
  // Once it is loaded, it also answers to the driver's name.
  library_ = dlopen(file.c_str(), RTLD_NOW);
  CHECK(library_ != nullptr) << dlerror();
  Set("PLUME_CUDA_PLUGIN", file);
  Set("LD_LIBRARY_PATH", file.parent_path());
  for (const auto& [name, value] : settings) Set(name, value);
}

EmulatedGpu::~EmulatedGpu() {
  for (const auto& [name, value] : settings_) unsetenv(name.c_str());
}

void EmulatedGpu::Set(const std::string& name, const std::string& value) {
  settings_[name] = value;
  setenv(name.c_str(), value.c_str(), 1);
}

int EmulatedGpu::allocations() const {
  return reinterpret_cast<int (*)()>(dlsym(library_, "EmulatedAllocations"))();
}

int EmulatedGpu::launches(int device) const {
  return reinterpret_cast<int (*)(int)>(dlsym(library_, "EmulatedLaunches"))(device);
}

}  // namespace plume
