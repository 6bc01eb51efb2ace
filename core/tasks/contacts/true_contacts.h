// The contacts of a known structure, and how many of them a prediction finds.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace plume {

// Pairs that are nearer along the chain touch whatever the fold.
inline constexpr size_t kLeastContactSeparation = 6;

// Two residues touch if their C-beta atoms are under 8 angstroms apart. As in ESM, that atom is
// placed from N, CA and C, which gives glycine one too.
class TrueContacts {
 public:
  // [residues, 3, 3]: N, CA and C. A residue with NaN is unobserved.
  explicit TrueContacts(std::span<const float> backbone);

  size_t residues() const { return atoms_.size(); }
  size_t observed_count() const;
  bool observed(size_t i) const;
  bool Touch(size_t i, size_t j) const;

  // The share of true contacts among the `count` most probable observed pairs whose separation is
  // in this range. `probabilities` is [residues, residues]. Nothing if there is no such pair.
  std::optional<double> Precision(std::span<const float> probabilities, size_t least_separation,
                                  size_t most_separation, size_t count) const;

 private:
  std::vector<std::array<double, 3>> atoms_;
};

}  // namespace plume
