// ESM3's structure tokens: each residue's 16 nearest neighbours, in their frames, become one code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tasks/structure/neighbours.h"
#include "core/tasks/structure/structure_weights.h"

namespace plume {

struct StructureTokens {
  std::vector<int32_t> tokens;
  Matrix latents;  // [residues, latent width], before they are rounded to a code
  // Residues without a frame. They all get one token, and affect no other.
  size_t unframed = 0;
};

class StructureEncoder {
 public:
  // Runs one piece of the work, of about `rows` rows, when some threads are free, or else fails.
  using RunPiece =
      absl::FunctionRef<absl::Status(size_t rows, absl::FunctionRef<void(ThreadPool&)> piece)>;

  static constexpr size_t kNeighbours = 16;

  StructureEncoder(StructureWeights weights, ThreadPool& pool);

  size_t layers() const { return weights_.blocks.size(); }
  size_t heads() const { return weights_.blocks[0].attention.heads(); }
  size_t latent_width() const { return weights_.to_latent.outputs(); }

  // Memory beyond the result does not grow with the chain. Thread-safe.
  absl::StatusOr<StructureTokens> Tokenize(const Backbone& backbone, RunPiece run) const;

 private:
  // The neighbourhoods of consecutive frames. Slot 0 of each is its centre.
  struct Neighbourhoods {
    size_t count;
    size_t size;
    std::vector<GeometricAttention::Slot> slots;  // [count, size]
  };

  // [count, width]: the state of each centre after both blocks.
  MatrixView Encode(std::span<const Frame> frames, const NeighbourGrid& grid, size_t first,
                    size_t count, ThreadPool& pool) const;

  // Completes a block for the first slots of each neighbourhood, whose states are `x`.
  static void AttendAndFeedForward(const GeometricBlock& block, const Neighbourhoods& hoods,
                                   MatrixView x, ThreadPool& pool);

  StructureTokens Quantise(ConstMatrixView states, ThreadPool& pool) const;

  const StructureWeights weights_;
  // The first block's input depends on the offset alone, and so does its projection: [66, ...].
  Matrix first_projections_;
  StructureTokens unframed_;
};

}  // namespace plume
