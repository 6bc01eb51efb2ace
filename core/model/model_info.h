#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/sequences/vocabulary.h"
#include "core/sequences/windows.h"

namespace plume {

// What turns a classifier's logits into probabilities. A regression has none.
enum class Link : uint8_t { kNone, kSoftmax, kSigmoid };

struct ClassifierInfo {
  bool per_residue = false;
  Link link = Link::kNone;
  std::vector<std::string> classes;
};

struct ModelInfo {
  std::string family;
  size_t layers = 0;
  size_t width = 0;
  size_t heads = 0;
  size_t logit_columns = kVocabulary.size();
  size_t window_residues = kWindowResidues;  // The most that it was trained on.
  size_t most_residues = SIZE_MAX;           // The most that it has positions for.
  // OK, or why this model cannot give that output.
  absl::Status logits;
  absl::Status contacts;
  absl::StatusOr<ClassifierInfo> classifier = absl::FailedPreconditionError("it has no classifier");
};

}  // namespace plume
