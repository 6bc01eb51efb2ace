#include "core/backend/cuda/plugin/batch_plan.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/model/token_scales.h"

namespace plume::cuda {
namespace {

class Planner {
 public:
  Planner(const DeviceModel& model, std::span<const EncoderInput* const> inputs, Arena& arena)
      : model_(model), inputs_(inputs), arena_(arena) {}

  BatchPlan Plan() && {
    PlanTokens();
    PlanLayers();
    PlanLogits();
    PlanClasses();
    PlanContacts();
    PlanFeatures();
    PlanActivations();
    if (plan_.logits.rows.size > 0 || plan_.classes.rows.size > 0 || has_maps()) {
      plan_.blocks = model_.blocks.size();
    }
    return std::move(plan_);
  }

 private:
  bool has_maps() const { return plan_.contacts.tiles.size > 0 || plan_.features.tiles.size > 0; }

  List<const Tile> TilesOf(const std::vector<Sequence>& sequences) {
    std::vector<Tile> tiles;
    const int queries = model_.heads.queries_per_tile();
    for (int index = 0; index < sequences.size(); ++index) {
      for (int first = 0; first < sequences[index].tokens; first += queries) {
        tiles.push_back({sequences[index], first, index});
      }
    }
    // The longest start first, so that the grid does not end on a few slow blocks.
    std::ranges::sort(tiles, std::greater(), [](const Tile& tile) { return tile.sequence.tokens; });
    return arena_.Table(tiles);
  }

  void PlanTokens() {
    std::vector<TokenRow> rows;
    for (const EncoderInput* input : inputs_) {
      const int tokens = input->tokens.size();
      sequences_.push_back({static_cast<int>(rows.size()), tokens});
      plan_.longest = std::max(plan_.longest, tokens);
      const TokenScales scale(input->tokens, model_.token_dropout);
      int position = 0;
      for (const Token token : input->tokens) rows.push_back({token, position++, scale(token)});
    }
    plan_.tokens = arena_.Table(rows);
    plan_.tiles = TilesOf(sequences_);
  }

  void PlanActivations() {
    const size_t rows = plan_.tokens.size;
    const HeadShape& heads = model_.heads;
    int wide = 3 * heads.width();
    for (const DeviceModel::Block& block : model_.blocks) wide = std::max(wide, block.up.outputs());
    plan_.x = {arena_.Scratch<float>(rows * model_.width), plan_.tokens.size, model_.width};
    plan_.branch = arena_.Scratch<__half>(rows * model_.width);
    plan_.narrow = arena_.Scratch<__half>(rows * heads.width());
    plan_.wide = arena_.Scratch<__half>(rows * wide);
    plan_.heads = {
        .shape = heads,
        .rows = plan_.tokens.size,
        .projected = plan_.wide,
        .turns = arena_.Scratch<float2>(static_cast<size_t>(plan_.longest) * heads.size / 2),
        .log_sums = has_maps() ? arena_.Scratch<float>(rows * heads.count) : nullptr};
  }

  void PlanLayers() {
    const size_t width = model_.width;
    plan_.kept.resize(model_.blocks.size() + 1);
    std::vector<std::vector<RowSum>> sums(plan_.kept.size());
    std::vector<double> weights;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const EncoderInput& input = *inputs_[i];
      const Sequence sequence = sequences_[i];
      if (input.layers.empty()) continue;
      plan_.blocks = std::max(plan_.blocks, std::ranges::max(input.layers));
      if (input.token_weights.empty()) {
        for (const size_t layer : input.layers) {
          plan_.kept[layer].copies.push_back(
              {sequence, arena_.Result<float>(i, Part::kLayer, sequence.tokens - 2, width)});
        }
        continue;
      }
      weights.resize(plan_.tokens.size);
      std::ranges::copy(input.token_weights, &weights[sequence.first_row]);
      auto* const result = arena_.Result<double>(i, Part::kSums, width, input.layers.size());
      for (size_t slot = 0; slot < input.layers.size(); ++slot) {
        sums[input.layers[slot]].push_back({sequence, result + slot * width});
      }
    }
    plan_.row_weights = arena_.Table(weights).data;
    for (size_t layer = 0; layer < sums.size(); ++layer) {
      plan_.kept[layer].sums = arena_.Table(sums[layer]);
    }
  }

  // rows_of(i) are the rows that input i wants, which may be none.
  BatchPlan::Readout PlanReadout(Part part, size_t columns,
                                 const std::function<Sequence(size_t i)>& rows_of) {
    size_t count = 0;
    for (size_t i = 0; i < inputs_.size(); ++i) count += rows_of(i).tokens;
    auto* const values = arena_.Results<float>(count * columns);
    std::vector<int> rows;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Sequence wanted = rows_of(i);
      if (wanted.tokens == 0) continue;
      arena_.Deliver(i, part, values + rows.size() * columns, wanted.tokens, columns);
      rows.resize(rows.size() + wanted.tokens);
      std::iota(rows.end() - wanted.tokens, rows.end(), wanted.first_row);
    }
    return {arena_.Table(rows), values};
  }

  void PlanLogits() {
    plan_.logits = PlanReadout(Part::kLogits, model_.logits_decoder.outputs, [&](size_t i) {
      const EncoderInput& input = *inputs_[i];
      if (!input.logits) return Sequence();
      if (!input.only_token) return sequences_[i];
      return Sequence{sequences_[i].first_row + static_cast<int>(*input.only_token), 1};
    });
  }

  void PlanClasses() {
    const bool whole = model_.classifier_dense.has_value();
    plan_.classes = PlanReadout(Part::kClasses, model_.classifier_output.outputs, [&](size_t i) {
      if (!inputs_[i]->classes) return Sequence();
      return whole ? Sequence{sequences_[i].first_row, 1} : sequences_[i];
    });
    if (!whole) return;
    plan_.pooled =
        arena_.Scratch<float>(static_cast<size_t>(plan_.classes.rows.size) * model_.width);
  }

  MapSums PlanMapSums(std::vector<MappedSequence> mapped, int heads) {
    MapSums sums;
    std::vector<Sequence> sequences;
    size_t tokens = 0;
    for (MappedSequence& each : mapped) {
      const int length = sequences.emplace_back(each.sequence).tokens;
      each.first_token = tokens;
      each.first_value = sums.values;
      tokens += length;
      sums.values += static_cast<size_t>(length) * MapStride(length);
      sums.longest = std::max(sums.longest, length);
    }
    sums.sequences = arena_.Table(mapped);
    sums.tiles = TilesOf(sequences);
    sums.maps = arena_.Scratch<float>(sums.values);
    sums.row_sums = {arena_.Scratch<Fixed>(heads * tokens), heads, static_cast<int>(tokens)};
    sums.factors = arena_.Scratch<float>(heads * tokens);
    return sums;
  }

  void PlanContacts() {
    std::vector<MappedSequence> mapped;
    std::vector<PairSelection> selections;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const EncoderInput& input = *inputs_[i];
      if (!input.needs_contact_head()) continue;
      const size_t residues = input.tokens.size() - 2;
      float* const map = input.contacts
                             ? arena_.Result<float>(i, Part::kContacts, residues, residues)
                             : arena_.Scratch<float>(residues * residues);
      mapped.push_back({.sequence = sequences_[i], .result = map});

      const PairChoice choice = input.top_pairs.value_or(PairChoice());
      const size_t rows = residues - std::min(residues, choice.min_separation);
      const size_t count = std::min(choice.count, rows * (rows + 1) / 2);
      if (count == 0) continue;
      selections.push_back(
          {map,
           static_cast<int>(residues),
           static_cast<int>(choice.min_separation),
           {arena_.Result<Contact>(i, Part::kTopPairs, count, 1), static_cast<int>(count)}});
    }
    plan_.contacts = PlanMapSums(std::move(mapped), model_.weighted_heads.size);
    plan_.top_pairs = arena_.Table(selections);
  }

  void PlanFeatures() {
    const size_t all_heads = model_.blocks.size() * model_.heads.count;
    std::vector<MappedSequence> mapped;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::vector<ResiduePair>& pairs = inputs_[i]->feature_pairs;
      if (pairs.empty()) continue;
      mapped.push_back({.sequence = sequences_[i],
                        .result = arena_.Result<float>(i, Part::kFeatures, all_heads, pairs.size()),
                        .pairs = arena_.Table(pairs)});
    }
    plan_.features = PlanMapSums(std::move(mapped), 1);
  }

  const DeviceModel& model_;
  std::span<const EncoderInput* const> inputs_;
  Arena& arena_;
  std::vector<Sequence> sequences_;  // For each input.
  BatchPlan plan_;
};

}  // namespace

BatchPlan PlanBatch(const DeviceModel& model, std::span<const EncoderInput* const> inputs,
                    Arena& arena) {
  return Planner(model, inputs, arena).Plan();
}

}  // namespace plume::cuda
