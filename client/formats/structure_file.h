#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace plume {

inline constexpr size_t kMaxStructureBytes = size_t{1} << 30;

// The residues of a protein chain that have any atoms, in the file's order.
struct ProteinChain {
  // A chain without one has neither tokens nor contacts.
  absl::Status CheckHasWholeResidue() const;

  std::string name;                   // The author's chain id, its segment, or both.
  std::string sequence;               // A modified residue has its parent's letter, or else X.
  std::vector<int64_t> numbers;       // The author's.
  std::vector<std::string> residues;  // Those with their insertion codes, such as "184A".
  std::vector<float> backbone;        // [residues, 3, 3]: N, CA and C, with NaN for a missing atom
  std::string warning;
};

// Reads PDB or mmCIF, gzipped or not: the first model, and the first conformer of each atom. Gives
// the protein chains with these names, or all if `names` is empty. None at all is an error.
absl::StatusOr<std::vector<ProteinChain>> ReadProteinChains(const std::string& path,
                                                            const std::vector<std::string>& names);

// The one with this name, or the first if `name` is empty. It has a whole residue.
absl::StatusOr<ProteinChain> ReadProteinChain(const std::string& path, const std::string& name);

// Replaces each folder by the PDB and mmCIF files in and below it, sorted by path.
absl::StatusOr<std::vector<std::string>> ListStructureFiles(const std::vector<std::string>& paths);

// "1ubi" for "data/1ubi.pdb.gz".
std::string StructureName(const std::string& path);

}  // namespace plume
