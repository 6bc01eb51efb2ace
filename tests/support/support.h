// Helpers that all suites share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "core/checkpoints/safetensors.h"

namespace plume {

inline constexpr const char* kTinyModel = "tests/data/tiny";
inline constexpr const char* kTinyStructureModel = "tests/data/tiny_structure";
inline constexpr size_t kTinyLayers = 3;
inline constexpr size_t kTinyWidth = 48;

// The documented agreement with transformers: relative L2 for states and logits.
inline constexpr double kStateTolerance = 2e-5;
// The largest difference of a probability. Ten times tighter than the documented 1e-3.
inline constexpr double kContactTolerance = 1e-4;

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "is OK") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P(FailsWith, text, std::string("fails with a message that has '") + text + "'") {
  *result_listener << StatusOf(arg);
  return !StatusOf(arg).ok() && StatusOf(arg).message().find(text) != std::string::npos;
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

template <typename T>
std::vector<T> FromBytes(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <typename T>
std::string ToBytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// A file that a script in tests/data wrote.
class Recorded {
 public:
  explicit Recorded(const std::string& name)
      : file_(Must(OpenSafetensors("tests/data/" + name + ".safetensors"))) {}

  std::string Text(const std::string& name) const {
    return std::string(file_.tensors.at(name).bytes);
  }

  template <typename T = float>
  std::vector<T> Values(const std::string& name) const {
    return FromBytes<T>(file_.tensors.at(name).bytes);
  }

 private:
  TensorFile file_;
};

// Both are infinite if the sizes differ, or if a NaN has a number opposite.
double RelativeError(std::span<const float> actual, std::span<const float> expected);
double LargestDifference(std::span<const float> actual, std::span<const float> expected);

// The same for the same arguments.
std::string RandomProtein(size_t length, unsigned seed);

// Empty, and not used before.
std::filesystem::path NewFolder();

std::string ReadFile(const std::filesystem::path& path);
std::string WriteFile(const std::filesystem::path& path, std::string_view content);
std::string Gzipped(std::string_view content);
std::vector<std::string> FilesIn(const std::filesystem::path& folder);

}  // namespace plume
