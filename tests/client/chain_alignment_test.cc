#include "client/formats/chain_alignment.h"

#include <cmath>

#include "tests/support/support.h"

namespace plume {
namespace {

// Streptavidin as deposited in 1stp, whose structure has residues 13 to 133.
constexpr std::string_view kDeposited =
    "DPSKDSKAQVSAAEAGITGTWYNQLGSTFIVTAGADGALTGTYESAVGNAESRYVLTGRYDSAPATDGSGTALGWTVAWKNNYRNAHSATTWSG"
    "QYVGGAEARINTQWLLTSGTTEANAWKSTLVGHDTFTKVKPSAASIDAAKKAGVNNGNPLDAVQQ";

// The residues [first, end) of each range, in a line with each N at three times its position.
ProteinChain Observed(std::string_view sequence, const std::vector<std::pair<int, int>>& ranges) {
  ProteinChain chain = {.name = "A"};
  for (const auto& [first, end] : ranges) {
    for (int i = first; i < end; ++i) {
      chain.sequence += sequence[i];
      const auto x = static_cast<float>(3 * i);
      chain.backbone.insert(chain.backbone.end(), {x, 0, 0, x + 1, 0, 0, x + 2, 0, 0});
    }
  }
  return chain;
}

// How many residues got coordinates. Each must be its own.
size_t Placed(std::string_view query, const ProteinChain& chain, int query_start = 0) {
  const std::vector<float> backbone = Must(BackboneAlong(query, chain));
  size_t placed = 0;
  for (size_t i = 0; i < query.size(); ++i) {
    if (std::isnan(backbone.at(9 * i))) continue;
    EXPECT_EQ(backbone[9 * i], 3 * (i + query_start)) << i;
    ++placed;
  }
  return placed;
}

TEST(ChainAlignment, PlacesObservedResiduesInTheDepositedSequence) {
  EXPECT_EQ(Placed(kDeposited, Observed(kDeposited, {{12, 133}})), 121);
  // The letters alone would let the G after the gap sit before it.
  EXPECT_EQ(Placed(kDeposited, Observed(kDeposited, {{12, 33}, {36, 133}})), 118);
  EXPECT_EQ(Placed(kDeposited.substr(40, 60), Observed(kDeposited, {{12, 133}}), 40), 60);
  std::string mutant(kDeposited);
  mutant[50] = 'W';
  EXPECT_EQ(Placed(mutant, Observed(kDeposited, {{12, 133}})), 121);
}

TEST(ChainAlignment, FindsSeededGapsExactly) {
  for (int seed = 0; seed < 200; ++seed) {
    const std::string protein = RandomProtein(150, seed);
    const int first = seed % 20, gap = 50 + seed % 31, after = gap + 1 + seed % 13,
              end = 150 - seed % 17;
    ASSERT_EQ(Placed(protein, Observed(protein, {{first, gap}, {after, end}})),
              gap - first + end - after)
        << seed;
  }
}

TEST(ChainAlignment, RefusesAnotherProtein) {
  for (const size_t length : {30, 121, 2000}) {
    EXPECT_THAT(BackboneAlong(RandomProtein(length, 1), Observed(kDeposited, {{12, 133}})),
                FailsWith("poor match"));
  }
}

}  // namespace
}  // namespace plume
