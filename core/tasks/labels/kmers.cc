#include "core/tasks/labels/kmers.h"

#include <algorithm>
#include <cmath>

#include "core/backend/cpu/kernels/product.h"
#include "core/sequences/vocabulary.h"

namespace plume {
namespace {

// From the numbers of proteins with both, with the label, with the k-mer, and in all.
double Information(double both, double label, double kmer, double all) {
  if (both * all <= label * kmer) return 0;
  const auto term = [all](double joint, double row, double column) {
    return joint > 0 ? joint / all * std::log(joint * all / (row * column)) : 0;
  };
  return term(both, label, kmer) + term(label - both, label, all - kmer) +
         term(kmer - both, all - label, kmer) +
         term(all - label - kmer + both, all - label, all - kmer);
}

void Orthonormalise(Matrix& rows) {
  for (size_t i = 0; i < rows.rows(); ++i) {
    const float before = rows.row(i).norm();
    for (size_t j = 0; j < i; ++j) rows.row(i) -= rows.row(i).dot(rows.row(j)) * rows.row(j);
    // What is left of a row that the others span is only rounding.
    const float after = rows.row(i).norm();
    rows.row(i) *= after > 1e-4F * before ? 1 / after : 0;
  }
}

}  // namespace

size_t KmerCount(size_t k) { return static_cast<size_t>(std::pow(kAminoAcids.size(), k)) + 1; }

std::vector<uint32_t> KmerIds(std::string_view residues, size_t k) {
  std::vector<uint32_t> ids(residues.size(), KmerCount(k) - 1);
  for (size_t first = 0; first + k <= residues.size(); ++first) {
    const std::string_view kmer = residues.substr(first, k);
    if (kmer.find_first_not_of(kAminoAcids) != std::string_view::npos) continue;
    uint32_t& id = ids[first + (k - 1) / 2] = 0;
    for (const char letter : kmer) id = id * kAminoAcids.size() + kAminoAcids.find(letter);
  }
  return ids;
}

Matrix MutualInformation(std::span<const LabelledProtein* const> proteins, size_t labels,
                         size_t k) {
  Matrix table = Matrix::Zero(labels, KmerCount(k));
  std::vector<double> with_label(labels);
  std::vector<double> with_kmer(table.cols());
  for (const LabelledProtein* protein : proteins) {
    std::vector<uint32_t> kmers = KmerIds(protein->residues, k);
    std::ranges::sort(kmers);
    kmers.erase(std::ranges::unique(kmers).begin(), kmers.end());
    std::erase(kmers, table.cols() - 1);
    for (const uint32_t kmer : kmers) ++with_kmer[kmer];
    for (const uint32_t label : protein->labels) {
      ++with_label[label];
      for (const uint32_t kmer : kmers) ++table(label, kmer);
    }
  }
  for (size_t label = 0; label < labels; ++label) {
    for (size_t kmer = 0; kmer < with_kmer.size(); ++kmer) {
      float& entry = table(label, kmer);
      entry = Information(entry, with_label[label], with_kmer[kmer], proteins.size());
    }
    if (const float highest = table.row(label).maxCoeff(); highest > 0) table.row(label) /= highest;
  }
  return table;
}

// By subspace iteration.
DifferentiablePlantedAttention Factorise(const Matrix& table, size_t rank, Random& random) {
  constexpr int kIterations = 4;
  Matrix basis = Embedding::TruncatedNormal(rank, table.cols(), random).weight;
  const auto coefficients = [&] { return Product(View(table), View(Transposed(basis))); };
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    basis = Product(View(Transposed(coefficients())), View(table));
    Orthonormalise(basis);
  }
  // Makes the two factors alike in size, so that one learning rate suits both.
  const Matrix by_label = coefficients();
  const float balance =
      std::sqrt(std::max(1.0F, by_label.norm() / std::max(1.0F, basis.norm()) *
                                   std::sqrt(static_cast<float>(table.cols()) / table.rows())));
  return {.token_factors = {Transposed(basis) * balance},
          .label_factors = {by_label / balance},
          .token_bias = {Matrix::Zero(table.cols(), 1)},
          .label_bias = {Matrix::Zero(table.rows(), 1)}};
}

}  // namespace plume
