#include "client/formats/chain_alignment.h"

#include <algorithm>
#include <cmath>
#include <gemmi/seqalign.hpp>

#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kValuesPerResidue = 9;

// Only opening a gap costs, since a structure may lack a loop or a whole domain alike.
constexpr int kMatch = 2;
constexpr int kGap = -10;

// Whether the C of the residue before is too far from this one's N for a peptide bond.
bool FollowsBreak(const ProteinChain& chain, size_t residue) {
  const float* n = &chain.backbone[residue * kValuesPerResidue];
  const float* c = n - 3;
  return !(std::hypot(n[0] - c[0], n[1] - c[1], n[2] - c[2]) < 2);
}

}  // namespace

absl::StatusOr<std::vector<float>> BackboneAlong(std::string_view query,
                                                 const ProteinChain& chain) {
  const size_t length = chain.sequence.size();
  constexpr size_t kMostCells = size_t{1} << 28;
  if (query.size() * length > kMostCells)
    return InvalidArgument("the sequences are too long to align");
  // Missing residues are expected at the chain's ends and breaks, which settles where a gap lies
  // when the letters alone cannot.
  std::vector<int> gap_before(length + 1, 0);
  for (size_t i = 1; i < length; ++i) gap_before[i] = FollowsBreak(chain, i) ? -1 : kGap;
  const gemmi::AlignmentResult alignment = gemmi::align_sequences(
      {query.begin(), query.end()}, {chain.sequence.begin(), chain.sequence.end()}, gap_before, 128,
      {.match = kMatch, .mismatch = -kMatch, .gapo = kGap, .gape = 0});

  std::vector<float> backbone(query.size() * kValuesPerResidue, NAN);
  size_t in_query = 0, in_chain = 0, aligned = 0;
  for (const auto& run : alignment.cigar) {
    if (run.op() == 'M') {
      std::copy_n(&chain.backbone[in_chain * kValuesPerResidue], run.len() * kValuesPerResidue,
                  &backbone[in_query * kValuesPerResidue]);
      aligned += run.len();
    }
    if (run.op() != 'D') in_query += run.len();
    if (run.op() != 'I') in_chain += run.len();
  }
  const size_t identical = alignment.match_count;
  if (2 * aligned >= std::min(query.size(), length) && 10 * identical >= 9 * aligned)
    return backbone;
  return InvalidArgument("it is a poor match to chain '", chain.name, "': ", aligned,
                         " of that chain's ", length, " residues align and ", identical,
                         " are identical; check the structure and --chain");
}

}  // namespace plume
