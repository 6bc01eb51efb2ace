#include "client/formats/peptides.h"

#include <algorithm>
#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace plume {
namespace {

using gemmi::Residue;

// Those of AMBER, CHARMM, GROMOS and OPLS.
constexpr std::pair<std::string_view, std::string_view> kStates[] = {
    {"ARG", " ARN AR0 ARGN "},
    {"ASN", " ASN1 NLN "},
    {"ASP", " ASH AS4 ASPH ASPP "},
    {"CYS", " CYX CYM CYH CYS1 CYS2 CYSH CYSD CYSX "},
    {"GLN", " QLN "},
    {"GLU", " GLH GL4 GLUH GLUP PGLU "},
    {"HIS", " HID HIE HIP HIN HSD HSE HSP HSC HIS1 HISA HISB HISD HISE HISH HISP "},
    {"LYS", " LYN LYP LSN LYSH LYSN "},
    {"SER", " OLS SERP "},
    {"THR", " OLT THRP "},
    {"TYR", " TYM TYRP "}};

const gemmi::Atom* AtomOf(const Residue& residue, const char* name) {
  return residue.find_atom(name, '*');
}

bool Touches(const gemmi::Atom* atom, const Residue& residue) {
  constexpr double kLongestBond = 1.7;  // A metal ion stays further away.
  return atom != nullptr && std::ranges::any_of(residue.atoms, [&](const gemmi::Atom& other) {
           return atom->pos.dist(other.pos) < kLongestBond;
         });
}

bool AreBonded(const Residue& first, const Residue& second) {
  return Touches(AtomOf(first, "C"), second) || Touches(AtomOf(second, "N"), first);
}

// Simulations close a chain's ends with these. The PDB's own ACE and NH2 count in an entry's
// sequence.
bool IsCap(const Residue& residue) {
  const bool acetyl_or_amide = residue.name == "ACE" || residue.name == "NH2";
  return acetyl_or_amide
             ? residue.het_flag != 'H'
             : absl::StrContains(" NME NMA NAC NHE CT3 ", absl::StrCat(" ", residue.name, " "));
}

bool HasConformers(const Residue& residue) {
  return std::ranges::any_of(residue.atoms, &gemmi::Atom::has_altloc);
}

// gemmi's polymer has the ions and solvent that come before a TER, and lacks all that follows one,
// though some programs write a TER at each break in a chain.
std::vector<const Residue*> PeptideResidues(const gemmi::Chain& chain) {
  const gemmi::ConstResidueSpan first = chain.get_polymer();
  const bool peptide = gemmi::is_polypeptide(gemmi::check_polymer_type(first));
  std::vector<const Residue*> residues;
  size_t in_polymer = 0;
  for (const Residue& residue : chain.residues) {
    const Residue* before = residues.empty() ? nullptr : residues.back();
    const Residue* after = &residue == &chain.residues.back() ? nullptr : &residue + 1;
    const bool amino_acid = IsAminoAcid(residue.name);
    const bool bonded =
        (before != nullptr && Touches(AtomOf(*before, "C"), residue)) ||
        (after != nullptr && IsAminoAcid(after->name) && Touches(AtomOf(*after, "N"), residue));
    // Older entries list a glycan as a second polymer of its chain.
    const bool polymer = peptide && residue.subchain == first.front().subchain;
    const bool alpha_carbon = residue.name != "CA" && AtomOf(residue, "CA") != nullptr;
    if (IsCap(residue) || residue.is_water() ||
        !(amino_acid || (polymer && (bonded || alpha_carbon)) || (bonded && alpha_carbon)))
      continue;
    // Two amino acids that share a place are alternative conformers.
    if (before != nullptr && before->seqid == residue.seqid && HasConformers(residue)) continue;
    residues.push_back(&residue);
    if (bonded || (amino_acid && (polymer || residue.het_flag == 'A')))
      in_polymer = residues.size();
  }
  residues.resize(in_polymer);
  return residues;
}

}  // namespace

bool IsAminoAcid(std::string_view name) {
  return gemmi::find_tabulated_residue(std::string(name)).is_amino_acid();
}

std::optional<std::string_view> ForceFieldParent(std::string_view name) {
  const std::string word = absl::StrCat(" ", name, " ");
  for (const auto& [parent, states] : kStates) {
    if (absl::StrContains(states, word)) return parent;
  }
  // N and C mark the ends of a chain.
  if (name.size() != 4 || (name[0] != 'N' && name[0] != 'C')) return std::nullopt;
  name.remove_prefix(1);
  return gemmi::find_tabulated_residue(std::string(name)).is_standard() && IsAminoAcid(name)
             ? name
             : ForceFieldParent(name);
}

void UseStandardNames(gemmi::Chain& chain) {
  for (Residue& residue : chain.residues) {
    if (IsAminoAcid(residue.name) && gemmi::find_tabulated_residue(residue.name).is_standard())
      continue;
    const std::optional<std::string_view> parent = ForceFieldParent(residue.name);
    // The PDB has ligands of these names, and its HSE is homoserine.
    const bool homoserine =
        residue.name == "HSE" && residue.het_flag == 'H' && AtomOf(residue, "NE2") == nullptr;
    if (parent && !homoserine && AtomOf(residue, "CA") != nullptr)
      residue.name = std::string(*parent);
  }
}

std::vector<Peptide> PeptidesOf(const gemmi::Chain& chain) {
  std::vector<Peptide> peptides;
  const Residue* before = nullptr;
  for (const Residue* residue : PeptideResidues(chain)) {
    if (before == nullptr ||
        (before->segment != residue->segment && !AreBonded(*before, *residue))) {
      peptides.push_back(
          {absl::StrCat(chain.name, chain.name.empty() ? "" : "_", residue->segment)});
    }
    peptides.back().residues.push_back(before = residue);
  }
  if (peptides.size() == 1) peptides[0].name = chain.name;
  return peptides;
}

}  // namespace plume
