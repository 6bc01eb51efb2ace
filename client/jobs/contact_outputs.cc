#include "client/jobs/contact_outputs.h"

#include <filesystem>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/formats/canvas.h"
#include "client/formats/contact_picture.h"
#include "client/jobs/contact_precision.h"
#include "client/jobs/table_output.h"
#include "core/base/status.h"

namespace plume {
namespace {

struct Pair {
  int32_t i;  // From 1.
  int32_t j;
  char residue_i;
  char residue_j;
  float probability;
};

absl::StatusOr<std::vector<Pair>> PairsOf(const Reply& reply) {
  PLUME_ASSIGN_OR_RETURN(const v1::Tensor* positions_tensor, reply.Find("pairs"));
  PLUME_ASSIGN_OR_RETURN(const v1::Tensor* probabilities, reply.Find("probabilities"));
  const std::vector<int32_t> positions = ValuesOf<int32_t>(*positions_tensor);
  const std::string& residues = reply.result.residues();
  std::vector<Pair> pairs;
  for (const float probability : ValuesOf<float>(*probabilities)) {
    const int32_t i = positions.at(2 * pairs.size());
    const int32_t j = positions.at(2 * pairs.size() + 1);
    pairs.push_back({i, j, residues.at(i - 1), residues.at(j - 1), probability});
  }
  return pairs;
}

absl::Status AddPairRows(const RecordInfo& record, const Reply& reply, TableWriter& table) {
  PLUME_ASSIGN_OR_RETURN(const std::vector<Pair> pairs, PairsOf(reply));
  for (const Pair& pair : pairs) {
    PLUME_RETURN_IF_ERROR(table.Add({record.key,
                                     absl::StrCat(pair.i),
                                     absl::StrCat(pair.j),
                                     {pair.residue_i},
                                     {pair.residue_j},
                                     absl::StrCat(pair.probability)}));
  }
  return absl::OkStatus();
}

class PairSummary final : public Output {
 public:
  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    PLUME_ASSIGN_OR_RETURN(const std::vector<Pair> pairs, PairsOf(reply));
    std::cout << absl::StreamFormat(
        "%s: %d residues, %s\n", record.key, reply.result.residues().size(),
        pairs.empty() ? "no pair is far enough apart" : "strongest pairs:");
    for (const Pair& pair : pairs) {
      std::cout << absl::StreamFormat("  %c%-5d %c%-5d %.3f\n", pair.residue_i, pair.i,
                                      pair.residue_j, pair.j, pair.probability);
    }
    return absl::OkStatus();
  }
};

class Pictures final : public Output {
 public:
  Pictures(std::filesystem::path folder, std::optional<ProteinChain> chain)
      : folder_(std::move(folder)), chain_(std::move(chain)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* map, reply.Find("contacts"));
    const size_t length = map->shape(0);
    const std::string title = absl::StrCat(
        record.key, "  (", record.truncated ? absl::StrCat("first ", length, " of ") : "",
        record.length, " residues", record.windowed ? ", in windows)" : ")");
    std::optional<TrueContacts> truth;
    if (chain_) {
      PLUME_ASSIGN_OR_RETURN(truth, TruthFor(record, reply, *chain_));
    }
    return WriteContactPicture(folder_ / (record.key + ".png"), title, ValuesOf<float>(*map),
                               length, truth ? &*truth : nullptr);
  }

 private:
  std::filesystem::path folder_;
  std::optional<ProteinChain> chain_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Output>> CreatePairTable(const std::string& path) {
  return CreateTableOutput(path, {"id", "i", "j", "residue_i", "residue_j", "probability"},
                           AddPairRows);
}

std::unique_ptr<Output> CreatePairSummary() { return std::make_unique<PairSummary>(); }

absl::StatusOr<std::unique_ptr<Output>> CreatePictures(const std::string& folder,
                                                       std::optional<ProteinChain> truth) {
  PLUME_RETURN_IF_ERROR(CreatePictureFolder(folder));
  return std::make_unique<Pictures>(folder, std::move(truth));
}

}  // namespace plume
