#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/backend/batch.h"
#include "core/base/matrix.h"
#include "core/engine/options.h"
#include "core/model/model_info.h"
#include "core/sequences/protein.h"
#include "core/sequences/windows.h"
#include "core/tasks/contacts/contact_map.h"

namespace plume {

// What to do with a protein that is longer than the model was trained on.
enum class LongPolicy : uint8_t { kWindow, kFull, kTruncate, kRefuse };

enum class Pooling : uint8_t { kMean, kCls, kNone };

struct TopPairs {
  size_t count = 0;
  size_t length_divisor = 0;  // If not 0, the count is the protein's length over this, at least 1.
  size_t min_separation = 0;
};

// What to compute for each protein of a call.
struct Query {
  std::vector<size_t> layers;  // Empty for no embeddings.
  Pooling pooling = Pooling::kMean;
  bool logits = false;
  bool classes = false;
  bool dense_contacts = false;
  std::optional<TopPairs> top_pairs;
  LongPolicy long_policy = LongPolicy::kWindow;

  bool contacts() const { return dense_contacts || top_pairs.has_value(); }
};

// Parts that were not asked for are empty.
struct ProteinResult {
  std::string residues;  // Those that were computed.
  size_t input_length = 0;
  bool windowed = false;
  bool truncated = false;
  std::vector<Notice> notices;
  Matrix embeddings;  // [layers, width], or [layers * residues, width] without pooling
  Matrix logits;      // [residues, vocabulary]
  Matrix contacts;    // [residues, residues]
  Matrix classes;     // Logits: [residues, classes], or one row for the whole protein
  std::vector<Contact> top_pairs;
};

// One protein's way through an encoder: cut into windows, whose outputs are blended as they come.
class ProteinJob {
 public:
  // Refuses a sequence that is unreadable or over a limit, before any memory is spent on results.
  // `query` must outlive the job.
  static absl::StatusOr<ProteinJob> Plan(std::string_view sequence, const Query& query,
                                         const ModelInfo& model, const ProteinLimits& limits);

  size_t length() const { return residues_.size(); }
  size_t pass_count() const { return windows_.count(); }
  EncoderInput Input(size_t window) const;

  // Each window once, in order.
  void Add(size_t window, EncoderOutput output);

  ProteinResult Finish() &&;

 private:
  ProteinJob(const Query& query, std::vector<Token> residues, Windows windows,
             ProteinResult result);

  size_t TopPairCount() const;
  absl::Status CheckSize(const ModelInfo& model, const ProteinLimits& limits) const;
  std::vector<double> TokenWeights(size_t window) const;
  void AddClasses(size_t window, const Matrix& logits);
  void AddRows(size_t window, std::vector<Matrix> layers);
  void AddContacts(size_t window, EncoderOutput& output);

  // Adds a window's [residues, columns] to its part of `into`, each row times its share.
  void Blend(size_t window, const Eigen::Ref<const Matrix>& rows, Eigen::Ref<Matrix> into) const;

  const Query* query_;
  std::vector<Token> residues_;
  Windows windows_;
  ProteinResult result_;
  Eigen::MatrixXd pooled_;              // [width, layers]
  std::optional<ContactMap> contacts_;  // Only for several windows.
};

}  // namespace plume
