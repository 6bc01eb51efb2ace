#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/sequences/vocabulary.h"

namespace plume {

// Something that the sender should know about a sequence that was computed all the same.
struct Notice {
  enum class Kind : uint8_t {
    kLetterReplaced,
    kGapsDropped,
    kMayHaveStop,
    kLooksLikeDna,
    kWindowed,
    kTruncated
  };

  Kind kind;
  std::string message;
};

struct Protein {
  std::vector<Token> residues;  // Without <cls> and <eos>.
  std::vector<Notice> notices;
};

// Reads amino-acid letters of either case, <mask> and <unk>. Drops white space, alignment gaps and
// a final stop, and reads J as X. Anything else is an error that gives its position.
absl::StatusOr<Protein> ParseProtein(std::string_view text, size_t max_residues);

// Whether it has an inner '.', and nothing else that marks a row of an alignment.
bool MayHaveDotStop(std::string_view text);

// 'A' for "Ala", in any letter case.
std::optional<char> OneLetterCode(std::string_view code);

// <cls>, the residues, <eos>.
std::vector<Token> WithEnds(std::span<const Token> residues);

// One character per residue: its capital letter, '_' for <mask> and '?' for <unk>.
std::string Letters(std::span<const Token> residues);

}  // namespace plume
