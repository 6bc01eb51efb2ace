#pragma once

#include <span>
#include <vector>

#include "core/backend/cuda/plugin/arena.h"
#include "core/backend/cuda/plugin/device_model.h"
#include "core/backend/cuda/plugin/kernels/contacts.h"
#include "core/backend/cuda/plugin/kernels/residual.h"
#include "core/backend/cuda/plugin/kernels/top_pairs.h"

namespace plume::cuda {

// Where everything of one batch is on the device, and what is to be kept of it.
struct BatchPlan {
  struct KeptLayer {
    struct Copy {
      Sequence sequence;
      float* residues;
    };

    std::vector<Copy> copies;
    List<const RowSum> sums;
  };

  // An output layer's values for some rows of the last states.
  struct Readout {
    List<const int> rows;
    float* values = nullptr;
  };

  List<const TokenRow> tokens;
  List<const Tile> tiles;
  int longest = 0;
  size_t blocks = 0;  // How many of them are needed.

  Rows<float> x;             // The residual stream.
  __half* branch = nullptr;  // What is to be added to it.
  __half* narrow = nullptr;  // The inputs of products as wide as x, or as the heads.
  __half* wide = nullptr;    // The projections, and the feed-forward layer's hidden values.
  Heads heads;

  std::vector<KeptLayer> kept;  // For each layer.
  const double* row_weights = nullptr;
  Readout logits;
  Readout classes;
  float* pooled = nullptr;  // A classifier's hidden values.
  MapSums contacts;
  List<const PairSelection> top_pairs;
  MapSums features;
};

// Of use only if the arena has not overflowed afterwards.
BatchPlan PlanBatch(const DeviceModel& model, std::span<const EncoderInput* const> inputs,
                    Arena& arena);

}  // namespace plume::cuda
