// Which residues of a structure are those of a protein, and where one chain of them ends.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemmi {
struct Chain;
struct Residue;
}  // namespace gemmi

namespace plume {

inline bool IsBackboneAtom(std::string_view name) {
  return name == "N" || name == "CA" || name == "C";
}

// By the names of the PDB's dictionary.
bool IsAminoAcid(std::string_view name);

// "HIS" for HIE, HSD or NHIP: the names that force fields give to a state of an amino acid.
std::optional<std::string_view> ForceFieldParent(std::string_view name);

void UseStandardNames(gemmi::Chain& chain);

struct Peptide {
  std::string name;
  std::vector<const gemmi::Residue*> residues;  // At least one.
};

// One for the chain, or if it holds several segments that are not bonded, one for each.
std::vector<Peptide> PeptidesOf(const gemmi::Chain& chain);

}  // namespace plume
