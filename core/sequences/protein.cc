#include "core/sequences/protein.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace plume {
namespace {

constexpr std::string_view kSkipped = "-. \t\r\n\v\f";

// Comes along when a sequence is copied from a web page.
constexpr std::string_view kNoBreakSpace = "\u00a0";

// Every capital letter but J is a token.
constexpr std::array<Token, 26> kLetterTokens = [] {
  std::array<Token, 26> tokens = {};
  for (size_t id = 0; id < kVocabulary.size(); ++id) {
    const char letter = kVocabulary[id].front();
    if (letter >= 'A' && letter <= 'Z') tokens[letter - 'A'] = id;
  }
  tokens['J' - 'A'] = tokens['X' - 'A'];
  return tokens;
}();

// `rest` starts at the character that cannot be read.
absl::Status Unreadable(std::string_view rest, size_t position) {
  if (rest.front() == '*') {
    return InvalidArgument("stop '*' at position ", position,
                           " is inside the sequence; only a final one is accepted");
  }
  size_t bytes = 1;
  while (bytes < std::min<size_t>(4, rest.size()) && (rest[bytes] & 0xC0) == 0x80) ++bytes;
  return InvalidArgument("'", absl::CHexEscape(rest.substr(0, bytes)), "' at position ", position,
                         " is not a residue; accepted are the letters A to Z, <mask>, <unk>, "
                         "gaps ('-', '.') and a final '*'");
}

// Short peptides can be spelled with these letters by chance, and one repeated letter is no sign.
bool LooksLikeDna(std::string_view letters) {
  constexpr size_t kShortest = 30;
  return letters.size() >= kShortest &&
         letters.find_first_not_of("ACGTUN") == std::string_view::npos &&
         letters.find_first_not_of(letters.front()) != std::string_view::npos;
}

// Such as MetLysThr, Met-Lys-Thr or MET LYS THR. Capitals with nothing between them are residues.
bool HasThreeLetterCodes(std::string_view text) {
  size_t codes = 0;
  for (; !text.empty(); ++codes) {
    const std::string_view code = text.substr(0, 3);
    if (!OneLetterCode(code)) return false;
    const size_t next = std::min(text.find_first_not_of(kSkipped, 3), text.size());
    const bool capitalised = absl::ascii_isupper(code[0]) && absl::ascii_islower(code[1]) &&
                             absl::ascii_islower(code[2]);
    if (next == 3 && next < text.size() && !capitalised) return false;
    text.remove_prefix(next);
  }
  return codes >= 3;
}

// What BioMart writes where it has no protein.
bool IsPlaceholder(std::string_view letters) {
  return letters == "SEQUENCEUNAVAILABLE" || letters.starts_with("NOUTRISANNOTATED");
}

}  // namespace

std::optional<char> OneLetterCode(std::string_view code) {
  constexpr std::string_view kCodes =
      "ALA CYS ASP GLU PHE GLY HIS ILE LYS LEU MET ASN PRO GLN ARG SER THR VAL TRP TYR SEC PYL XAA";
  constexpr std::string_view kLetters = "ACDEFGHIKLMNPQRSTVWYUOX";
  const size_t at = code.size() == 3 ? kCodes.find(absl::AsciiStrToUpper(code)) : 1;
  return at % 4 == 0 ? std::optional(kLetters[at / 4]) : std::nullopt;
}

bool MayHaveDotStop(std::string_view text) {
  text = absl::StripSuffix(absl::StripAsciiWhitespace(text), ".");
  if (!absl::StrContains(text, '.') || absl::StrContains(text, '-') ||
      absl::StrContains(text, "...")) {
    return false;
  }
  return std::ranges::none_of(text, absl::ascii_islower) ||
         std::ranges::none_of(text, absl::ascii_isupper);
}

absl::StatusOr<Protein> ParseProtein(std::string_view text, size_t max_residues) {
  if (HasThreeLetterCodes(absl::StripAsciiWhitespace(text))) {
    return InvalidArgument("the sequence has three-letter codes; give one letter for each residue");
  }
  const bool has_gaps = text.find_first_of("-.") != std::string_view::npos;
  const bool may_have_stop = MayHaveDotStop(text);
  text = text.substr(0, text.find_last_not_of(kSkipped) + 1);
  if (text.ends_with('*')) text.remove_suffix(1);

  Protein protein;
  std::vector<Token>& residues = protein.residues;
  size_t replaced = 0;
  size_t first_replaced = 0;
  while (!text.empty()) {
    size_t width = 1;
    if (absl::ascii_isalpha(text.front())) {
      const char letter = absl::ascii_toupper(text.front());
      residues.push_back(kLetterTokens[letter - 'A']);
      if (letter == 'J' && replaced++ == 0) first_replaced = residues.size();
    } else if (text.starts_with(kNoBreakSpace)) {
      width = kNoBreakSpace.size();
    } else if (!absl::StrContains(kSkipped, text.front())) {
      const Token token = absl::StartsWithIgnoreCase(text, "<unk>") ? kUnknownToken : kMaskToken;
      if (!absl::StartsWithIgnoreCase(text, kVocabulary[token])) {
        return Unreadable(text, residues.size() + 1);
      }
      residues.push_back(token);
      width = kVocabulary[token].size();
    }
    if (residues.size() > max_residues) {
      return Concerning({"max_residues"}, InvalidArgument("the sequence is over the limit of ",
                                                          max_residues, " residues"));
    }
    text.remove_prefix(width);
  }
  if (residues.empty()) return InvalidArgument("the sequence has no residues");
  const std::string letters = Letters(residues);
  if (IsPlaceholder(letters)) {
    return InvalidArgument(
        "this is no protein, but BioMart's note that the sequence is unavailable");
  }

  if (replaced > 0) {
    protein.notices.push_back(
        {Notice::Kind::kLetterReplaced,
         absl::StrCat("J at position ", first_replaced,
                      replaced > 1 ? absl::StrCat(" and ", replaced - 1, " more") : "",
                      " read as X: the model has no J")});
  }
  if (has_gaps) {
    protein.notices.push_back({Notice::Kind::kGapsDropped,
                               "alignment gaps dropped and insertions kept; positions count the "
                               "residues that remain"});
  }
  if (may_have_stop) {
    protein.notices.push_back({Notice::Kind::kMayHaveStop,
                               "an inner '.' was read as a gap; if it is a stop codon, as gffread "
                               "writes one, its two sides are now joined"});
  }
  if (LooksLikeDna(letters)) {
    protein.notices.push_back(
        {Notice::Kind::kLooksLikeDna, "this looks like DNA or RNA, but was read as a protein"});
  }
  return protein;
}

std::vector<Token> WithEnds(std::span<const Token> residues) {
  std::vector<Token> tokens(residues.size() + 2, kEosToken);
  tokens.front() = kClsToken;
  std::ranges::copy(residues, tokens.begin() + 1);
  return tokens;
}

std::string Letters(std::span<const Token> residues) {
  std::string letters;
  for (const Token token : residues) {
    const char special = token == kMaskToken ? '_' : '?';
    letters += kVocabulary[token].size() == 1 ? kVocabulary[token].front() : special;
  }
  return letters;
}

}  // namespace plume
