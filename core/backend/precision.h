#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace plume {

// The arithmetic of a model's large products. All else is float32. Only a GPU has float16, and it
// has nothing else.
enum class Precision : uint8_t { kFloat32, kInt8, kFloat16 };

inline constexpr std::array<const char*, 3> kPrecisionNames = {"float32", "int8", "float16"};

inline const char* NameOf(Precision precision) {
  return kPrecisionNames[static_cast<size_t>(precision)];
}

}  // namespace plume
