#pragma once

#include <cstdint>

namespace plume {

// The arithmetic of a model's large linear layers. All else is float32.
enum class Precision : uint8_t { kFloat32, kInt8 };

inline const char* NameOf(Precision precision) {
  return precision == Precision::kInt8 ? "int8" : "float32";
}

}  // namespace plume
