// A fitted label head: from a protein's per-residue states to labels, and the residues behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/thread_pool.h"
#include "core/model/head_folder.h"
#include "core/tasks/labels/xml_attention.h"

namespace plume {

inline constexpr const char* kLabelHeadKind = "labels";
inline constexpr size_t kMaxLabelBytes = 1000;

struct AnnotationQuery {
  size_t top = 0;       // 0 for the labels that reach their thresholds.
  size_t residues = 5;  // The most attended ones to list for each label.
  bool attention = false;
  size_t max_values = SIZE_MAX;  // Of those two together, over all labels.
};

struct Annotations {
  struct Label {
    uint32_t id;
    float probability;
    std::vector<uint32_t> residues;  // From 0, most attended first.
  };

  std::vector<Label> labels;  // Most probable first.
  Matrix attention;           // [labels, residues], if asked for
};

struct LabelHead {
  // Checks every size, so that a damaged head is refused here.
  static absl::StatusOr<LabelHead> FromStored(StoredHead stored);
  StoredHead ToStored() const;

  size_t width() const { return classifier.boost.weight.cols(); }

  // `states` is [residues, width], from the encoder's last layer.
  Text Prepare(Matrix states, std::string_view residues) const;

  // These work through the labels in tiles, so that their memory does not grow with labels x
  // residues.
  std::vector<float> Probabilities(const Text& text, ThreadPool& pool) const;
  absl::StatusOr<Annotations> Annotate(const Text& text, const AnnotationQuery& query,
                                       ThreadPool& pool) const;

  std::vector<std::string> labels;
  std::vector<float> thresholds;
  size_t kmer = 1;  // The length of a token, for the planted scorers.
  BatchNorm input_norm{0};
  LabelAttentionClassifier classifier;
};

}  // namespace plume
