// The settings, and the calls of libcuda.so.1 with which Plume looks for GPUs.

#include "tests/cuda/emulator/machine.h"

#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace emulator {

std::vector<int> ComputeCapabilities() {
  const char* setting = std::getenv("EMULATED_GPUS");
  std::istringstream numbers(setting != nullptr ? setting : "90");
  return {std::istream_iterator<int>(numbers), {}};
}

int Setting(const char* name, int otherwise) {
  const char* setting = std::getenv(name);
  return setting != nullptr ? std::stoi(setting) : otherwise;
}

bool HasFault(std::string_view fault) {
  const char* setting = std::getenv("EMULATED_FAULT");
  return setting != nullptr && fault == setting;
}

void Require(bool condition, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "emulated GPU: %s\n", otherwise);
  std::abort();
}

}  // namespace emulator

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) {
  constexpr int kNoDevice = 100;
  return emulator::ComputeCapabilities().empty() ? kNoDevice : 0;
}

int cuGetErrorString(int /*error*/, const char** text) {
  *text = "no CUDA-capable device is detected";
  return 0;
}

int cuDriverGetVersion(int* version) {
  *version = emulator::Setting("EMULATED_DRIVER", CUDART_VERSION);
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = emulator::ComputeCapabilities().size();
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
  std::snprintf(name, size, "Emulated %d", emulator::ComputeCapabilities().at(device));
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  constexpr int kMajor = 75;
  const int capability = emulator::ComputeCapabilities().at(device);
  *value = attribute == kMajor ? capability / 10 : capability % 10;
  return 0;
}
}
#pragma GCC visibility pop
