#include "core/tasks/variants/variants.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/tasks/variants/notation.h"

namespace plume {
namespace {

// Residue numbers, each with a wild-type letter that was written for it.
using Sites = std::set<std::pair<int64_t, char>>;

struct BetterOffset {
  int64_t offset;
  bool given_fits_few;
};

// The only offset that fits the most sites, if that is nearly all and more than `given` fits.
std::optional<BetterOffset> FindOffset(const Sites& sites, std::string_view wild_type,
                                       int64_t given) {
  constexpr size_t kMostSites = 200;  // Enough to tell, and it bounds the work.
  const size_t step = sites.size() / kMostSites + 1;
  std::map<int64_t, size_t> votes;
  size_t voters = 0;
  size_t index = 0;
  for (const auto& [number, letter] : sites) {
    if (index++ % step != 0) continue;
    ++voters;
    for (size_t at = wild_type.find(letter); at != std::string_view::npos;
         at = wild_type.find(letter, at + 1)) {
      ++votes[number - static_cast<int64_t>(at)];
    }
  }
  const size_t for_given = votes[given];
  const auto count_of = &decltype(votes)::value_type::second;
  const auto [offset, most] = *std::ranges::max_element(votes, {}, count_of);
  if (most == for_given || 10 * most < 9 * voters || std::ranges::count(votes, most, count_of) > 1)
    return std::nullopt;
  return BetterOffset{offset, 2 * for_given < voters};
}

absl::StatusOr<Variant> Place(const std::vector<WrittenSubstitution>& parts,
                              std::string_view wild_type, int64_t offset) {
  Variant variant;
  for (const auto& [number, from, to] : parts) {
    const int64_t position = number - offset;
    if (position < 0 || position >= std::ssize(wild_type)) {
      return InvalidArgument("there is no residue ", number, "; the wild type has ", offset, " to ",
                             offset + std::ssize(wild_type) - 1);
    }
    if (wild_type[position] != from) {
      return InvalidArgument("residue ", number, " of the wild type is ",
                             wild_type.substr(position, 1), ", not ", std::string(1, from));
    }
    const auto token =
        std::ranges::find(kVocabulary, std::string_view(&to, 1)) - kVocabulary.begin();
    variant.push_back({static_cast<size_t>(position), static_cast<Token>(token)});
  }
  return variant;
}

}  // namespace

std::vector<absl::StatusOr<Variant>> ParseVariants(std::span<const std::string_view> texts,
                                                   std::string_view wild_type, int64_t offset) {
  std::vector<absl::StatusOr<Variant>> variants;
  std::vector<size_t> readable;
  Sites sites;
  for (const std::string_view text : texts) {
    const absl::StatusOr<std::vector<WrittenSubstitution>> parts = ParseNotation(text);
    if (!parts.ok()) {
      variants.emplace_back(parts.status());
      continue;
    }
    for (const WrittenSubstitution& part : *parts) sites.emplace(part.number, part.from);
    if (!parts->empty()) readable.push_back(variants.size());
    variants.push_back(Place(*parts, wild_type, offset));
  }
  const std::optional<BetterOffset> better = FindOffset(sites, wild_type, offset);
  if (!better) return variants;
  for (const size_t i : readable) {
    if (variants[i].ok() && !better->given_fits_few) continue;
    variants[i] = Concerning({"offset"},
                             InvalidArgument(variants[i].ok() ? "it matches, but most others do not"
                                                              : variants[i].status().message(),
                                             "; the variants fit the offset ", better->offset));
  }
  return variants;
}

std::vector<std::string> AllSubstitutions(std::string_view wild_type, int64_t offset) {
  std::vector<std::string> texts;
  for (int64_t position = 0; position < std::ssize(wild_type); ++position) {
    const char from = wild_type[position];
    if (!absl::StrContains(kAminoAcids, from)) continue;
    for (const char to : kAminoAcids) {
      if (to != from) texts.push_back(from + std::to_string(position + offset) + to);
    }
  }
  return texts;
}

}  // namespace plume
