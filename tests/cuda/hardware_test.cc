// The plug-in against a plain computation. It has no framework, so that nvcc alone builds it.
//
//   hardware_test small   every family and head size
//   hardware_test all     also a long protein, and the released widths in full batches

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <future>
#include <string_view>

#include "tests/cuda/bare_plugin.h"
#include "tests/cuda/plain_model.h"
#include "tests/cuda/random_model.h"

namespace plume::cuda {
namespace {

using Bytes = BarePlugin::Bytes;

template <typename T>
std::span<const T> View(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Relative L2, or for probabilities the largest difference.
double Error(Part part, std::span<const float> actual, const std::vector<double>& expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double squares = 0, errors = 0, largest = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]);
    squares += expected[i] * expected[i];
    errors += error * error;
    largest = std::max(largest, error);
  }
  if (std::isnan(errors)) return INFINITY;
  return part == Part::kContacts ? largest : std::sqrt(errors / squares);
}

// Whether the pairs are the strongest of the dense map.
bool HasTopPairs(const EncoderInput& input, Bytes& result) {
  const size_t residues = input.tokens.size() - 2;
  const PairChoice choice = input.top_pairs.value_or(PairChoice());
  const std::span<const float> map = View<float>(result[Part::kContacts]);
  std::vector<float> expected, actual;
  for (size_t k = 0; k < map.size(); ++k) {
    if (k % residues >= k / residues + choice.min_separation) expected.push_back(map[k]);
  }
  for (const Contact& pair : View<Contact>(result[Part::kTopPairs])) {
    actual.push_back(map[pair.i * residues + pair.j]);
  }
  std::ranges::sort(expected, std::greater());
  std::ranges::sort(actual, std::greater());
  expected.resize(std::min(expected.size(), choice.count));
  return actual == expected;
}

// Those of `lengths` are compared; `fillers` more make the batch large.
bool Passes(const Shape& shape, const std::vector<size_t>& lengths, size_t fillers = 0) {
  const RandomModel model(shape);
  const BarePlugin plugin(model, 1024 + 400 * fillers + 4 * lengths.back());
  std::vector<EncoderInput> inputs(lengths.size() + fillers);
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = Everything(i < lengths.size() ? lengths[i] : 200 + i, shape.layers);
  }
  auto other_stream = std::async(std::launch::async, [&] { return plugin.Run(1, inputs); });
  std::vector<Bytes> alone(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) alone[i] = plugin.Run(0, {&inputs[i], 1})[0];
  std::vector<Bytes> together = other_stream.get();

  std::map<Part, double> errors;
  bool same_bits = true, top_pairs = true;
  for (size_t i = 0; i < lengths.size(); ++i) {
    top_pairs &= HasTopPairs(inputs[i], together[i]);
    for (const auto& [part, expected] : ComputePlainly(model, inputs[i])) {
      errors[part] = std::max(errors[part], Error(part, View<float>(together[i][part]), expected));
      same_bits &= together[i][part] == alone[i][part];
    }
  }
  const bool close = std::ranges::all_of(errors, [](const auto& error) {
    return error.second < (error.first == Part::kContacts ? 0.02 : 0.01);
  });
  std::printf("%-14s states %.1e, logits %.1e, classes %.1e, contacts %.1e%s%s%s\n",
              shape.Name().c_str(), errors[Part::kLayer], errors[Part::kLogits],
              errors[Part::kClasses], errors[Part::kContacts], close ? "" : "; TOO LARGE",
              same_bits ? "" : "; THE BITS DEPEND ON THE BATCH", top_pairs ? "" : "; WRONG PAIRS");
  return close && same_bits && top_pairs;
}

}  // namespace
}  // namespace plume::cuda

int main(int argc, char** argv) {
  using plume::cuda::Passes;
  using plume::cuda::Shape;
  bool passed = true;
  for (const Shape& shape : plume::cuda::SmallShapes()) passed &= Passes(shape, {3, 40, 131});
  if (argc > 1 && std::string_view(argv[1]) == "all") {
    passed &= Passes({Shape::kEsm2, 2, 64}, {1024, 3001});
    for (const Shape shape : {Shape{Shape::kEsm2, 20, 16},
                              {Shape::kEsm2, 20, 24},
                              {Shape::kEsm2, 20, 32},
                              {Shape::kEsm2, 20, 64},
                              {Shape::kEsm2, 40, 64},
                              {Shape::kEsm2, 40, 128},
                              {Shape::kEsm1b, 20, 64},
                              {Shape::kEsmc, 15, 64},
                              {Shape::kEsmc, 18, 64}}) {
      passed &= Passes(shape, {3, 20}, 100);
    }
  }
  return passed ? 0 : 1;
}
