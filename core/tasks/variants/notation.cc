#include "core/tasks/variants/notation.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/sequences/protein.h"

namespace plume {
namespace {

constexpr std::string_view kSeparators = ":,;/+|_ \t\n";
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*=";

absl::Status NotASubstitution() {
  return InvalidArgument(
      "it is not a substitution such as A24G or p.Ala24Gly, or several such as A24G:K30R");
}

// Takes the run of `characters` off the front of `text`.
std::string_view Take(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

// In capitals, and without what HGVS puts around the changes, as in NP_001.1:p.[(A2G);(K3R)].
std::string Bare(std::string_view text) {
  std::string upper = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(text));
  const size_t colon = upper.find(':');
  // What stands before ":p." names the protein, unless it is a first change.
  if (colon != std::string::npos && upper.compare(colon, 3, ":P.") == 0 &&
      !upper.starts_with("P.")) {
    upper.erase(0, colon + 1);
  }
  return absl::StrReplaceAll(
      upper, {{"P.", ""}, {"[", ""}, {"]", ""}, {"(", ""}, {")", ""}, {"\u00a0", " "}});
}

absl::Status CheckIsScorable(std::string_view bare) {
  const auto has = [&](const char* word) { return absl::StrContains(bare, word); };
  if (has(">")) return InvalidArgument("it is a change of nucleotides; give that of the protein");
  if (has("DEL") || has("INS") || has("DUP") || has("FS") || bare.starts_with('-') ||
      bare.ends_with('-') || has("-:")) {
    return InvalidArgument("insertions and deletions cannot be scored, only substitutions");
  }
  if (has("*") || has("TER") || has("STOP"))
    return InvalidArgument("a stop cannot be scored, only substitutions");
  return absl::OkStatus();
}

std::optional<char> LetterOf(std::string_view code) {
  if (code.size() != 1) return OneLetterCode(code);
  return absl::ascii_isalpha(code[0]) ? std::optional(code[0]) : std::nullopt;
}

absl::StatusOr<WrittenSubstitution> TakeSubstitution(std::string_view& text) {
  const std::optional<char> from = LetterOf(Take(text, kLetters));
  int32_t number = 0;
  const bool numbered = absl::SimpleAtoi(Take(text, "+-0123456789 "), &number);
  const std::string_view code = Take(text, kLetters);
  const std::optional<char> to = code == "=" ? from : LetterOf(code);
  if (!from || !numbered || !to) return NotASubstitution();
  if (!absl::StrContains(kAminoAcids, *to)) {
    return InvalidArgument(code, " is not one of the 20 standard amino acids");
  }
  return WrittenSubstitution{number, *from, *to};
}

}  // namespace

absl::StatusOr<std::vector<WrittenSubstitution>> ParseNotation(std::string_view text) {
  if (absl::StrContains(text, "];[") || absl::StrContains(text, "(;)")) {
    return InvalidArgument("its changes may be on different alleles; give each allele a row");
  }
  const std::string bare = Bare(text);
  std::vector<WrittenSubstitution> parts;
  constexpr std::string_view kWildType[] = {"WT",       "_WT",       "_SY",       "=",
                                            "WILDTYPE", "WILD-TYPE", "WILD TYPE", "WILD_TYPE"};
  if (std::ranges::count(kWildType, bare) > 0) return parts;
  PLUME_RETURN_IF_ERROR(CheckIsScorable(bare));
  std::set<int64_t> numbers;
  std::string_view rest = bare;
  do {
    PLUME_ASSIGN_OR_RETURN(parts.emplace_back(), TakeSubstitution(rest));
    if (!numbers.insert(parts.back().number).second) {
      return InvalidArgument("it changes residue ", parts.back().number, " twice");
    }
    Take(rest, kSeparators);
  } while (!rest.empty());
  return parts;
}

}  // namespace plume
