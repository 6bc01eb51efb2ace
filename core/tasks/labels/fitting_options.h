#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace plume {

// docs/labels.md says what each does.
struct LabelFitOptions {
  std::string attention = "linear";
  std::optional<size_t> keep;
  size_t kmer = 3;
  size_t epochs = 30;
  size_t patience = 4;
  size_t batch_proteins = 32;
  float learning_rate = 3e-3F;
  float l2 = 30;
  float attention_l2 = 30;
  float dropout = 0.3F;
  float residue_dropout = 0.8F;
  uint64_t seed = 0;
};

}  // namespace plume
