// The plug-in's speed on random weights of the released shapes, from tokens to results in host
// memory.
//
//   benchmark SECONDS SIZE... <LENGTHS     with a protein's length on each line

#include <atomic>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <thread>

#include "tests/cuda/bare_plugin.h"
#include "tests/cuda/random_model.h"

namespace plume::cuda {
namespace {

constexpr size_t kBatchTokens = 32768;

using Batches = std::vector<std::vector<EncoderInput>>;

// Means, or the L/5 strongest contacts.
Batches Pack(const std::vector<size_t>& lengths, size_t layers, bool contacts) {
  Batches batches;
  size_t room = 0;
  for (const size_t length : lengths) {
    if (length + 2 > room) {
      batches.emplace_back();
      room = kBatchTokens;
    }
    room -= length + 2;
    EncoderInput& input = batches.back().emplace_back(EncoderInput{RandomTokens(length + 2)});
    if (contacts) {
      input.top_pairs = {length / 5, 6};
    } else {
      input.layers = {layers};
      input.token_weights.assign(length + 2, 1);
    }
  }
  return batches;
}

double SecondsFor(const BarePlugin& plugin, const Batches& batches) {
  const auto start = std::chrono::steady_clock::now();
  std::atomic<size_t> next = 0;
  const auto work = [&](int stream) {
    for (size_t i = next++; i < batches.size(); i = next++) plugin.Run(stream, batches[i]);
  };
  static_assert(BarePlugin::kStreams == 2);
  std::thread other(work, 1);
  work(0);
  other.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Measure(const char* size, const std::vector<size_t>& lengths, double least_seconds) {
  const std::map<std::string, Shape> shapes = {
      {"tiny", {Shape::kEsm2, 2, 16}},           {"8M", {Shape::kEsm2, 20, 16, 6, 45}},
      {"35M", {Shape::kEsm2, 20, 24, 12, 61}},   {"150M", {Shape::kEsm2, 20, 32, 30, 111}},
      {"650M", {Shape::kEsm2, 20, 64, 33, 141}}, {"3B", {Shape::kEsm2, 40, 64, 36, 288}}};
  const Shape shape = shapes.at(size);
  const BarePlugin plugin(RandomModel(shape), kBatchTokens);
  double residues = 0, operations = 0;
  for (const double length : lengths) {
    residues += length;
    operations +=
        (length + 2) * shape.layers * shape.width() * (24 * shape.width() + 4 * (length + 2));
  }
  for (const bool contacts : {false, true}) {
    const Batches batches = Pack(lengths, shape.layers, contacts);
    SecondsFor(plugin, {batches[0], batches[0]});
    double seconds = 0;
    int passes = 0;
    do {
      seconds += SecondsFor(plugin, batches);
      ++passes;
    } while (seconds < least_seconds);
    std::printf("%s %s: %.0f residues/s, %.1f TFLOP/s\n", size,
                contacts ? "contacts" : "embeddings", residues * passes / seconds,
                operations * passes / seconds / 1e12);
  }
}

}  // namespace
}  // namespace plume::cuda

int main(int argc, char** argv) {
  std::vector<size_t> lengths;
  for (size_t length = 0; std::cin >> length;) {
    if (length >= 1 && length <= 1022) lengths.push_back(length);
  }
  if (lengths.empty()) return 1;
  for (int i = 2; i < argc; ++i) plume::cuda::Measure(argv[i], lengths, std::stod(argv[1]));
}
