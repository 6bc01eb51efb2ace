// The tokens of planted attention, and the table that is planted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tasks/labels/scorers.h"

namespace plume {

inline constexpr size_t kLongestKmer = 4;

// The words of k standard amino acids, and one more id for all others.
size_t KmerCount(size_t k);

// For each residue, the id of the k-mer that has it in the middle, or just left of it.
std::vector<uint32_t> KmerIds(std::string_view residues, size_t k);

struct LabelledProtein {
  std::string residues;
  std::vector<uint32_t> labels;  // Sorted.
};

// [labels, k-mers]: the mutual information between a protein's having the label and its having the
// k-mer, or 0 where the k-mer speaks against the label. A label's highest value is scaled to 1.
Matrix MutualInformation(std::span<const LabelledProtein* const> proteins, size_t labels, size_t k);

// Factors of at most this rank whose product is near `table`, and biases of 0.
DifferentiablePlantedAttention Factorise(const Matrix& table, size_t rank, Random& random);

}  // namespace plume
