#include "client/formats/structure_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <gemmi/mmread.hpp>
#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/formats/line_reader.h"
#include "client/formats/mmcif_text.h"
#include "client/formats/pdb_text.h"
#include "client/formats/peptides.h"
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

constexpr const char* kOwnNumbers = "; give each chain its own id and each residue its own number";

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
                             kOwnNumbers);
    }
    for (int axis = 0; axis < 3; ++axis) {
      chain.backbone.push_back(atom == nullptr ? NAN : static_cast<float>(atom->pos.at(axis)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ProteinChain> ToChain(const Peptide& peptide) {
  ProteinChain chain = {.name = Printable(peptide.name)};
  std::set<gemmi::SeqId> numbers;
  for (const gemmi::Residue* residue : peptide.residues) {
    PLUME_RETURN_IF_ERROR(AddResidue(*residue, chain));
    if (!numbers.insert(residue->seqid).second) {
      return InvalidArgument("two residues have the number ", chain.residues.back(), kOwnNumbers);
    }
  }
  return chain;
}

struct FirstModel {
  gemmi::Model model;
  std::string warning;
};

absl::StatusOr<FirstModel> ParseFirstModel(std::string text) try {
  FirstModel first;
  gemmi::Structure structure;
  const gemmi::CoorFormat format =
      gemmi::coor_format_from_content(text.data(), text.data() + text.size());
  if (format == gemmi::CoorFormat::Pdb) {
    PLUME_ASSIGN_OR_RETURN(const StandardPdb pdb, Standardise(std::exchange(text, "")));
    structure = gemmi::read_pdb_string(pdb.text, "line");
    if (pdb.skipped_frames > 0) {
      first.warning = absl::StrCat("the file has these atoms ", pdb.skipped_frames + 1,
                                   " times; only the first is read");
    }
  } else if (format == gemmi::CoorFormat::Mmcif) {
    PLUME_ASSIGN_OR_RETURN(structure, ParseMmcif(text));
  } else if (format == gemmi::CoorFormat::Mmjson) {
    structure = gemmi::read_structure_from_memory(text.data(), text.size(), "line");
  }
  if (structure.models.empty()) return first;
  structure.models.resize(1);
  structure.merge_chain_parts();
  std::ranges::for_each(structure.models[0].chains, UseStandardNames);
  gemmi::setup_entities(structure);
  first.model = std::move(structure.models[0]);
  return first;
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("there is not enough memory to read it");
} catch (const std::exception& error) {
  return InvalidArgument("it is not valid PDB or mmCIF: ", Printable(error.what()));
}

}  // namespace

absl::Status ProteinChain::CheckHasWholeResidue() const {
  constexpr size_t kValues = 9;
  for (size_t first = 0; first < backbone.size(); first += kValues) {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (std::ranges::all_of(std::span(backbone).subspan(first, kValues), is_finite))
      return absl::OkStatus();
  }
  return InvalidArgument(
      "no residue of chain '", name,
      "' has all of N, CA and C; if it is a C-alpha trace, rebuild its backbone first");
}

absl::StatusOr<std::vector<ProteinChain>> ReadProteinChains(const std::string& path,
                                                            const std::vector<std::string>& names) {
  PLUME_ASSIGN_OR_RETURN(std::string text, ReadText(path, kMaxStructureBytes));
  const absl::StatusOr<FirstModel> first = ParseFirstModel(std::move(text));
  PLUME_RETURN_IF_ERROR(At(path, first.status()));
  std::vector<ProteinChain> chains;
  std::vector<std::string> present;
  for (const gemmi::Chain& source : first->model.chains) {
    for (const Peptide& peptide : PeptidesOf(source)) {
      present.push_back(Printable(peptide.name));
      if (!names.empty() && std::ranges::count(names, peptide.name) == 0) continue;
      absl::StatusOr<ProteinChain> chain = ToChain(peptide);
      PLUME_RETURN_IF_ERROR(
          At(absl::StrCat(path, ", chain '", present.back(), "'"), chain.status()));
      chains.emplace_back(*std::move(chain)).warning = first->warning;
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
  PLUME_RETURN_IF_ERROR(At(path, chains.front().CheckHasWholeResidue()));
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
