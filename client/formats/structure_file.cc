#include "client/formats/structure_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <gemmi/mmread.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/formats/line_reader.h"
#include "core/base/status.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

fs::path WithoutGzipSuffix(const fs::path& path) {
  return absl::EqualsIgnoreCase(path.extension().string(), ".gz") ? path.stem() : path.filename();
}

bool HasStructureSuffix(const fs::path& path) {
  const std::string suffix = absl::AsciiStrToLower(WithoutGzipSuffix(path).extension().string());
  return suffix == ".pdb" || suffix == ".ent" || suffix == ".cif" || suffix == ".mmcif";
}

bool IsAminoAcid(const gemmi::Residue& residue) {
  return gemmi::find_tabulated_residue(residue.name).is_amino_acid();
}

// gemmi takes all that follows a TER for ligands, but some programs write one at each chain break.
std::vector<const gemmi::Residue*> PeptideResidues(const gemmi::Chain& chain) {
  const gemmi::ConstResidueSpan first = chain.get_polymer();
  const bool peptide = gemmi::is_polypeptide(gemmi::check_polymer_type(first));
  std::vector<const gemmi::Residue*> residues;
  size_t in_polymer = 0;
  for (const gemmi::Residue& residue : chain.residues) {
    // Older entries list a glycan as a second polymer of its chain.
    const bool polymer = peptide && residue.subchain == first.front().subchain;
    if (!polymer && !IsAminoAcid(residue)) continue;
    // Two amino acids that share a place are alternative conformers.
    if (!residues.empty() && residues.back()->seqid == residue.seqid) continue;
    residues.push_back(&residue);
    if (polymer || residue.het_flag == 'A') in_polymer = residues.size();
  }
  residues.resize(in_polymer);
  return residues;
}

absl::Status AddResidue(const gemmi::Residue& residue, ProteinChain& chain) {
  if (!residue.seqid.num.has_value()) return InvalidArgument("a ", residue.name, " has no number");
  const char letter = gemmi::find_tabulated_residue(residue.name).one_letter_code;
  chain.sequence += absl::ascii_isalpha(letter) ? absl::ascii_toupper(letter) : 'X';
  chain.numbers.push_back(*residue.seqid.num);
  chain.residues.push_back(residue.seqid.str());
  for (const char* name : {"N", "CA", "C"}) {
    const gemmi::Atom* atom = residue.find_atom(name, '*');
    // gemmi joins residues of equal chain, number and name, wherever they are in the file.
    if (atom != nullptr && std::ranges::count_if(residue.atoms, [&](const gemmi::Atom& other) {
                             return other.name == name && other.altloc == atom->altloc;
                           }) > 1) {
      return InvalidArgument("residue ", chain.residues.back(), " has two atoms ", name,
                             "; give each chain its own id and each residue its own number");
    }
    for (int axis = 0; axis < 3; ++axis) {
      chain.backbone.push_back(atom == nullptr ? NAN : static_cast<float>(atom->pos.at(axis)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<gemmi::Model> ReadFirstModel(const std::string& path) try {
  PLUME_ASSIGN_OR_RETURN(std::string text, ReadText(path, kMaxStructureBytes));
  if (text.empty()) return gemmi::Model();
  gemmi::Structure structure = gemmi::read_structure_from_memory(text.data(), text.size(), "line");
  if (structure.models.empty()) return gemmi::Model();
  structure.models.resize(1);
  structure.merge_chain_parts();
  gemmi::setup_entities(structure);
  return std::move(structure.models[0]);
} catch (const std::exception& error) {
  return InvalidArgument(path, " is not valid PDB or mmCIF: ", Printable(error.what()));
}

}  // namespace

absl::StatusOr<std::vector<ProteinChain>> ReadProteinChains(const std::string& path,
                                                            const std::vector<std::string>& names) {
  PLUME_ASSIGN_OR_RETURN(const gemmi::Model model, ReadFirstModel(path));
  std::vector<ProteinChain> chains;
  std::vector<std::string> present;
  for (const gemmi::Chain& source : model.chains) {
    const std::vector<const gemmi::Residue*> residues = PeptideResidues(source);
    if (residues.empty()) continue;
    present.push_back(Printable(source.name));
    if (!names.empty() && std::ranges::count(names, source.name) == 0) continue;
    chains.push_back({.name = present.back()});
    for (const gemmi::Residue* residue : residues) {
      PLUME_RETURN_IF_ERROR(At(absl::StrCat(path, ", chain '", present.back(), "'"),
                               AddResidue(*residue, chains.back())));
    }
  }
  if (present.empty()) return InvalidArgument(path, " has no protein chain in PDB or mmCIF format");
  for (const std::string& name : names) {
    if (std::ranges::count(present, name) > 0) continue;
    return InvalidArgument(path, " has no protein chain '", name, "'; it has '",
                           absl::StrJoin(present, "', '"), "'");
  }
  return chains;
}

absl::StatusOr<ProteinChain> ReadProteinChain(const std::string& path, const std::string& name) {
  PLUME_ASSIGN_OR_RETURN(auto chains,
                         ReadProteinChains(path, std::vector(name.empty() ? 0 : 1, name)));
  return std::move(chains.front());
}

absl::StatusOr<std::vector<std::string>> ListStructureFiles(
    const std::vector<std::string>& paths) try {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (path != "-" && !fs::exists(path)) return absl::NotFoundError("there is no file " + path);
    if (!fs::is_directory(path)) {
      files.push_back(path);
      continue;
    }
    std::vector<std::string> inside;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      const bool hidden = entry.path().filename().string().starts_with('.');
      if (!hidden && !entry.is_directory() && HasStructureSuffix(entry))
        inside.push_back(entry.path());
    }
    if (inside.empty()) {
      return InvalidArgument("the folder ", path, " has no .pdb, .ent, .cif or .mmcif file");
    }
    std::ranges::sort(inside);
    files.insert(files.end(), inside.begin(), inside.end());
  }
  return files;
} catch (const fs::filesystem_error& error) {
  return InvalidArgument("cannot read ", error.path1().string(), ": ", error.code().message());
}

std::string StructureName(const std::string& path) { return WithoutGzipSuffix(path).stem(); }

}  // namespace plume
