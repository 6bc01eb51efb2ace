#include "core/tasks/structure/structure_encoder.h"

#include <algorithm>
#include <utility>

#include "core/backend/cpu/kernels/swiglu.h"
#include "core/base/aligned_buffer.h"
#include "core/base/status.h"
#include "core/tasks/structure/relative_position_embedding.h"

namespace plume {
namespace {

// Enough centres to repay reading the second block's weights, which see no other rows.
constexpr size_t kResiduesPerPiece = 96;

struct Workspace {
  AlignedBuffer<float> residual;
  AlignedBuffer<float> narrow;
  AlignedBuffer<float> wide;
};

// Of the thread that leads a piece, and so of each worker.
thread_local Workspace workspace;

}  // namespace

StructureEncoder::StructureEncoder(StructureWeights weights, ThreadPool& pool)
    : weights_(std::move(weights)) {
  const GeometricBlock& block = weights_.blocks[0];
  Matrix y = weights_.relative_positions;
  first_projections_.resize(y.rows(), block.projection.outputs());
  block.attention_norm.Apply(View(y), View(y), pool);
  block.projection.Apply(View(y), Epilogue::kStore, View(first_projections_), pool);
  const Matrix nothing = Matrix::Zero(1, y.cols());
  unframed_ = Quantise(View(nothing), pool);
}

absl::StatusOr<StructureTokens> StructureEncoder::Tokenize(const Backbone& backbone,
                                                           RunPiece run) const {
  PLUME_ASSIGN_OR_RETURN(const std::vector<Frame> frames, BuildFrames(backbone));
  const NeighbourGrid grid(frames);
  StructureTokens result = {.tokens = std::vector(backbone.residues(), unframed_.tokens[0]),
                            .latents = unframed_.latents.replicate(backbone.residues(), 1),
                            .unframed = backbone.residues() - frames.size()};
  const size_t pieces = DivideUp(frames.size(), kResiduesPerPiece);
  for (size_t index = 0; index < pieces; ++index) {
    const size_t first = frames.size() * index / pieces;
    const size_t count = frames.size() * (index + 1) / pieces - first;
    StructureTokens piece;
    PLUME_RETURN_IF_ERROR(run(count * kNeighbours, [&](ThreadPool& pool) {
      piece = Quantise(Encode(frames, grid, first, count, pool), pool);
    }));
    for (size_t i = 0; i < count; ++i) {
      result.tokens[frames[first + i].residue] = piece.tokens[i];
      result.latents.row(frames[first + i].residue) = piece.latents.row(i);
    }
  }
  if (result.latents.allFinite() && *std::ranges::min_element(result.tokens) >= 0) return result;
  return absl::InternalError(
      "the result is not finite: the model's weights overflow float32 or contain NaN");
}

MatrixView StructureEncoder::Encode(std::span<const Frame> frames, const NeighbourGrid& grid,
                                    size_t first, size_t count, ThreadPool& pool) const {
  const size_t width = weights_.relative_positions.cols();
  const size_t size = std::min(kNeighbours, frames.size());
  Neighbourhoods hoods = {count, size, std::vector<GeometricAttention::Slot>(count * size)};
  const MatrixView x = workspace.residual.ReserveMatrix(count * size, width);
  pool.ParallelFor(count, [&](size_t hood) {
    size_t slot = hood * size;
    for (const size_t neighbour : grid.Nearest(first + hood, size)) {
      const size_t row = RelativePositionRow(frames[first + hood].number, frames[neighbour].number);
      std::copy_n(&weights_.relative_positions(row, 0), width, x.Row(slot));
      hoods.slots[slot++] = {&frames[neighbour], &first_projections_(row, 0)};
    }
  });
  AttendAndFeedForward(weights_.blocks[0], hoods, x, pool);

  const GeometricBlock& last = weights_.blocks[1];
  const MatrixView y = workspace.narrow.ReserveMatrix(x.rows, width);
  const MatrixView projections = workspace.wide.ReserveMatrix(x.rows, last.projection.outputs());
  last.attention_norm.Apply(x, y, pool);
  last.projection.Apply(y, Epilogue::kStore, projections, pool);
  for (size_t slot = 0; slot < x.rows; ++slot) hoods.slots[slot].projection = projections.Row(slot);
  // Only the centres are read from here on.
  for (size_t hood = 1; hood < count; ++hood) std::copy_n(x.Row(hood * size), width, x.Row(hood));
  AttendAndFeedForward(last, hoods, x.Rows(0, count), pool);
  return x.Rows(0, count);
}

void StructureEncoder::AttendAndFeedForward(const GeometricBlock& block,
                                            const Neighbourhoods& hoods, MatrixView x,
                                            ThreadPool& pool) {
  const size_t queries = x.rows / hoods.count;
  const MatrixView mixed = workspace.narrow.ReserveMatrix(x.rows, block.attention_output.inputs());
  pool.ParallelFor(hoods.count, [&](size_t hood) {
    block.attention.Apply(std::span(hoods.slots).subspan(hood * hoods.size, hoods.size),
                          mixed.Rows(hood * queries, queries));
  });
  block.attention_output.Apply(mixed, Epilogue::kAdd, x, pool);

  const MatrixView y = workspace.narrow.ReserveMatrix(x.rows, x.columns);
  const MatrixView hidden = workspace.wide.ReserveMatrix(x.rows, block.gate_and_up.outputs());
  block.feed_forward_norm.Apply(x, y, pool);
  block.gate_and_up.Apply(y, Epilogue::kStore, hidden, pool);
  block.down.Apply(ApplySwiGlu(hidden, pool), Epilogue::kAdd, x, pool);
}

// The token is -1 where the scores are not finite.
StructureTokens StructureEncoder::Quantise(ConstMatrixView states, ThreadPool& pool) const {
  StructureTokens result = {.latents = Matrix(states.rows, latent_width())};
  Matrix scores(states.rows, weights_.code_scores.outputs());
  weights_.to_latent.Apply(states, Epilogue::kStore, View(result.latents), pool);
  weights_.code_scores.Apply(View(result.latents), Epilogue::kStore, View(scores), pool);
  for (const auto& row : scores.rowwise()) {
    const auto nearest = std::max_element(row.begin(), row.end()) - row.begin();
    result.tokens.push_back(row.allFinite() ? static_cast<int32_t>(nearest) : -1);
  }
  return result;
}

}  // namespace plume
