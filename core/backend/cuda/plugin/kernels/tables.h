// What kernels are told about a batch: its sequences lie end to end, with a row for each token.
#pragma once

#include <cuda_fp16.h>

#include <cstdint>

namespace plume::cuda {

// In device memory.
template <typename T>
struct List {
  T* data = nullptr;
  int size = 0;
};

// Row-major, in device memory.
template <typename T>
struct Rows {
  T* data = nullptr;
  int rows = 0;
  int columns = 0;
};

struct TokenRow {
  int32_t token;
  int32_t position;
  float scale;
};

struct Sequence {
  int first_row;
  int tokens;
};

// The queries of one thread block.
struct Tile {
  Sequence sequence;
  int first_query;
  int index;  // Of the sequence, in the list that the tiles were made for.
};

struct Norm {
  const float* gamma = nullptr;
  const float* beta = nullptr;
  float epsilon = 0;
};

template <typename T>
struct LinearOf {
  const T* weights = nullptr;  // [outputs, inputs]
  const T* bias = nullptr;
  int outputs = 0;
  int inputs = 0;
};

}  // namespace plume::cuda
