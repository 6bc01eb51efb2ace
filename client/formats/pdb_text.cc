#include "client/formats/pdb_text.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "client/formats/line_reader.h"
#include "client/formats/peptides.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Counted from 1, as the format's own description does.
struct Columns {
  std::string_view Of(std::string_view line) const {
    return line.substr(std::min(first - 1, line.size()), last - first + 1);
  }
  std::string_view TrimmedOf(std::string_view line) const {
    return absl::StripAsciiWhitespace(Of(line));
  }
  void Set(std::string& line, std::string_view text) const {
    line.replace(first - 1, last - first + 1, absl::StrFormat("%-*s", last - first + 1, text));
  }

  size_t first, last;
};

constexpr Columns kRecord = {1, 6};
constexpr Columns kAtom = {13, 16};
constexpr Columns kResidue = {18, 20};
constexpr Columns kLongResidue = {18, 21};
constexpr Columns kFourthLetter = {21, 21};
constexpr Columns kLongChain = {21, 22};
constexpr Columns kChain = {22, 22};
constexpr Columns kNumber = {23, 27};
constexpr Columns kIdentity = {13, 27};
constexpr Columns kCoordinates[] = {{31, 38}, {39, 46}, {47, 54}};
constexpr Columns kSegment = {73, 76};
constexpr Columns kElement = {77, 78};
constexpr Columns kCharge = {79, 80};

bool Is(std::string_view line, std::string_view record) {
  return absl::EqualsIgnoreCase(kRecord.TrimmedOf(line), record);
}

// A serial number of six digits runs into the record's name.
bool IsAtom(std::string_view line) {
  return absl::StartsWithIgnoreCase(line, "ATOM") || absl::StartsWithIgnoreCase(line, "HETATM");
}

bool IsDisplacedAtom(std::string_view line) {
  return line.size() > kCoordinates[2].last && !absl::ascii_isalpha(line[0]) && line[0] != '#' &&
         absl::StrContains(line.substr(0, kAtom.last), "ATOM  ");
}

// Counts the frames that follow the first, and refuses a structure with other atoms.
class Frames {
 public:
  // Whether the line belongs to the first model of the first frame.
  absl::StatusOr<bool> Add(std::string_view line, size_t number) {
    const bool model = absl::StartsWithIgnoreCase(line, "MODEL");
    const bool starts_again = model ? line == first_model_ : Is(line, "HEADER") && !model_ended_;
    if (model && first_model_.empty()) first_model_ = line;
    if (Is(line, "END") || starts_again) PLUME_RETURN_IF_ERROR(End());
    if (Is(line, "ENDMDL")) model_ended_ = start_ > 0;
    if (IsAtom(line) && !model_ended_) {
      if (start_ == 0) start_ = number;
      atoms_ = absl::HashOf(atoms_, kIdentity.Of(line));
    }
    return count_ == 0 && !model_ended_;
  }

  absl::Status End() {
    if (start_ == 0) return absl::OkStatus();
    if (count_++ == 0) first_atoms_ = atoms_;
    if (atoms_ != first_atoms_) {
      return InvalidArgument("a second structure starts on line ", start_,
                             "; give each its own file, or if they are one complex, remove the "
                             "END and HEADER between them and give each chain its own id");
    }
    atoms_ = start_ = 0;
    model_ended_ = false;
    return absl::OkStatus();
  }

  size_t skipped() const { return std::max<size_t>(count_, 1) - 1; }

 private:
  size_t count_ = 0;
  size_t start_ = 0;  // The line of this frame's first atom, if it has had one.
  size_t atoms_ = 0;  // A hash of their names.
  size_t first_atoms_ = 0;
  std::string_view first_model_;  // Its MODEL line.
  bool model_ended_ = false;
};

// What a file uses the disputed columns for.
struct Dialect {
  void Learn(std::string_view line) {
    numbered_lines |= std::ranges::any_of(kElement.Of(line), absl::ascii_isdigit) ||
                      std::ranges::count_if(kCharge.Of(line), absl::ascii_isdigit) > 1;
    if (kNumber.Of(line) == kNumber.Of(previous) || kFourthLetter.TrimmedOf(line).empty()) {
      previous = line;
      return;
    }
    // Column 21 starts a chain id where ordinary amino acids in a row have the same letter there.
    const auto is_named = [](std::string_view atom) {
      return ForceFieldParent(kLongResidue.Of(atom)).has_value();
    };
    if (kLongChain.Of(line) == kLongChain.Of(previous) && IsAminoAcid(kResidue.Of(line)) &&
        IsAminoAcid(kResidue.Of(previous)) && !(is_named(line) && is_named(previous))) {
      long_chains.insert(kLongChain.Of(line));
    }
    previous = line;
  }

  bool numbered_lines = false;  // Columns 73 to 80 have the entry's id and the line's number.
  std::set<std::string_view> long_chains;
  std::string_view previous;
};

absl::Status CheckCoordinates(std::string_view line, size_t number) {
  if (!IsBackboneAtom(kAtom.TrimmedOf(line))) return absl::OkStatus();
  for (const Columns& columns : kCoordinates) {
    if (double value = 0; absl::SimpleAtod(columns.Of(line), &value)) continue;
    return InvalidArgument("line ", number, " has '", Printable(columns.Of(line)), "' in columns ",
                           columns.first, " to ", columns.last,
                           ", where a coordinate such as 27.340 belongs");
  }
  return absl::OkStatus();
}

// Three letters for a name of four. What is no amino acid only needs to stay none.
std::string_view ShortName(std::string_view name) {
  if (const auto parent = ForceFieldParent(name)) return *parent;
  return IsAminoAcid(name.substr(0, 3)) ? name.substr(0, 3) : "???";
}

// Numbers the molecules, each of which ends at a TER or with a second oxygen on its last carbon.
class Molecules {
 public:
  void End() { ended_ = true; }

  size_t Of(std::string_view line) {
    const std::string_view atom = kAtom.TrimmedOf(line);
    if (kNumber.Of(line) != std::exchange(residue_, kNumber.Of(line)) &&
        std::exchange(terminal_, false))
      End();
    if (std::exchange(ended_, false) && std::exchange(has_protein_, false)) ++count_;
    terminal_ |= atom == "OXT" || atom == "OT2" || atom == "OC2";
    has_protein_ |= atom == "CA";
    return count_ % 9999 + 1;
  }

 private:
  size_t count_ = 0;
  std::string_view residue_;
  bool terminal_ = false;
  bool ended_ = false;
  bool has_protein_ = false;
};

std::string StandardAtom(std::string_view line, const Dialect& dialect, size_t molecule) {
  std::string atom(line.substr(0, dialect.numbered_lines ? kSegment.first - 1 : kElement.last));
  atom.resize(kElement.last, ' ');
  if (!kFourthLetter.TrimmedOf(line).empty() &&
      !dialect.long_chains.contains(kLongChain.Of(line))) {
    kLongResidue.Set(atom, ShortName(kLongResidue.Of(line)));
  }
  if (kChain.TrimmedOf(atom).empty() && kSegment.TrimmedOf(atom).empty()) {
    kSegment.Set(atom, absl::StrCat(molecule));
  }
  return atom;
}

}  // namespace

absl::StatusOr<StandardPdb> Standardise(std::string_view text) {
  Frames frames;
  Dialect dialect;
  size_t number = 0;
  size_t first_model_bytes = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    PLUME_ASSIGN_OR_RETURN(const bool in_first, frames.Add(line, ++number));
    if (!in_first) continue;
    first_model_bytes += line.size() + 1;
    if (IsDisplacedAtom(line)) {
      return InvalidArgument("line ", number,
                             " has something before its ATOM, which must start in column 1");
    }
    if (!IsAtom(line)) continue;
    PLUME_RETURN_IF_ERROR(CheckCoordinates(line, number));
    dialect.Learn(line);
  }
  PLUME_RETURN_IF_ERROR(frames.End());

  StandardPdb standard = {.skipped_frames = frames.skipped()};
  Molecules molecules;
  for (const std::string_view line : absl::StrSplit(text.substr(0, first_model_bytes), '\n')) {
    if (Is(line, "TER")) molecules.End();
    if (IsAtom(line)) {
      standard.text += StandardAtom(line, dialect, molecules.Of(line));
    } else if (Is(line, "TER")) {
      standard.text += "TER";
    }
    standard.text += '\n';
  }
  return standard;
}

}  // namespace plume
