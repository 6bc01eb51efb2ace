#include "core/tasks/labels/label_head.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/tasks/labels/kmers.h"
#include "core/tasks/labels/parameters.h"

namespace plume {
namespace {

constexpr size_t kLabelsPerTile = 96;

std::array<std::pair<const char*, Matrix*>, 4> TensorsOf(BatchNorm& norm) {
  return {{{"input_norm.weight", &norm.gamma},
           {"input_norm.bias", &norm.beta},
           {"input_norm.running_mean", &norm.running_mean},
           {"input_norm.running_var", &norm.running_variance}}};
}

// The positions of the `count` highest values that pass, highest first and by position in a tie.
template <typename Passes>
std::vector<uint32_t> Highest(std::span<const float> values, size_t count, const Passes& passes) {
  std::vector<uint32_t> ids = AllIds(values.size());
  std::erase_if(ids, std::not_fn(passes));
  const auto end = ids.begin() + static_cast<ptrdiff_t>(std::min(count, ids.size()));
  std::ranges::partial_sort(ids, end, {}, [&](uint32_t id) { return std::pair(-values[id], id); });
  return {ids.begin(), end};
}

absl::Status ReadDetails(const nlohmann::json& details, LabelHead& head) try {
  details.at("labels").get_to(head.labels);
  details.at("thresholds").get_to(head.thresholds);
  details.at("kmer").get_to(head.kmer);
  XmlAttention& attention = head.classifier.attention;
  if (!details.at("keep").is_null()) attention.keep = details["keep"].get<size_t>();
  const std::string kind = details.at("attention");
  if (kind == kScorerNames[1]) attention.scorer = PlantedAttention();
  if (kind == kScorerNames[2]) attention.scorer = DifferentiablePlantedAttention();
  if (kind != kScorerNames[attention.scorer.index()]) {
    return InvalidArgument("'attention' is not linear, planted or differentiable");
  }
  const auto too_long = [](const std::string& label) { return label.size() > kMaxLabelBytes; };
  if (head.labels.empty() || head.thresholds.size() != head.labels.size() || head.kmer == 0 ||
      head.kmer > kLongestKmer || std::ranges::any_of(head.labels, too_long)) {
    return InvalidArgument("it needs labels of up to ", kMaxLabelBytes,
                           " bytes, a threshold for each, and a 'kmer' from 1 to ", kLongestKmer);
  }
  return absl::OkStatus();
} catch (const nlohmann::json::exception& error) {
  return InvalidArgument("head.json is damaged: ", error.what());
}

}  // namespace

absl::StatusOr<LabelHead> LabelHead::FromStored(StoredHead stored) {
  LabelHead head;
  PLUME_RETURN_IF_ERROR(ReadDetails(stored.details, head));
  const size_t width = stored.Columns("boost.weight");
  const size_t rank = stored.Columns("attention.label_factors");
  const size_t kmers = KmerCount(head.kmer);
  for (const auto& [name, values] : TensorsOf(head.input_norm)) {
    PLUME_ASSIGN_OR_RETURN(*values, stored.Take(name, 1, width));
  }
  for (const Parameter& parameter : ParametersOf(head.classifier)) {
    const std::string_view name = parameter.name;
    size_t columns = name.ends_with("_factors") ? rank : width;
    if (name.ends_with("_bias")) columns = 1;
    if (name.ends_with("table")) columns = kmers;
    PLUME_ASSIGN_OR_RETURN(
        *parameter.values,
        stored.Take(parameter.name, parameter.per_label ? head.labels.size() : kmers, columns));
  }
  return head;
}

StoredHead LabelHead::ToStored() const {
  const XmlAttention& attention = classifier.attention;
  StoredHead stored = {.kind = kLabelHeadKind};
  stored.details = {{"labels", labels},
                    {"thresholds", thresholds},
                    {"kmer", kmer},
                    {"attention", kScorerNames[attention.scorer.index()]},
                    {"keep", attention.keep ? nlohmann::json(*attention.keep) : nlohmann::json()}};
  LabelHead copy = *this;
  for (const auto& [name, values] : TensorsOf(copy.input_norm))
    stored.tensors[name] = std::move(*values);
  for (const Parameter& parameter : ParametersOf(copy.classifier)) {
    stored.tensors[parameter.name] = std::move(*parameter.values);
  }
  return stored;
}

Text LabelHead::Prepare(Matrix states, std::string_view residues) const {
  input_norm.Apply(states);
  return Text(std::move(states), KmerIds(residues, kmer));
}

std::vector<float> LabelHead::Probabilities(const Text& text, ThreadPool& pool) const {
  const std::vector<uint32_t> ids = AllIds(labels.size());
  std::vector<float> probabilities(ids.size());
  pool.ParallelRanges(ids.size(), kLabelsPerTile, [&](size_t first, size_t count) {
    const Eigen::VectorXf logits = classifier.Logits(text, Ids(ids).subspan(first, count));
    std::ranges::transform(logits, &probabilities[first], Sigmoid);
  });
  return probabilities;
}

absl::StatusOr<Annotations> LabelHead::Annotate(const Text& text, const AnnotationQuery& query,
                                                ThreadPool& pool) const {
  const std::vector<float> probabilities = Probabilities(text, pool);
  if (std::ranges::any_of(probabilities, [](float value) { return std::isnan(value); })) {
    return absl::InternalError("the result is not finite: the head's weights overflow float32");
  }
  const std::vector<uint32_t> chosen =
      Highest(probabilities, query.top > 0 ? query.top : SIZE_MAX,
              [&](uint32_t id) { return query.top > 0 || probabilities[id] >= thresholds[id]; });
  const size_t per_label =
      std::min(query.residues, text.length()) + (query.attention ? text.length() : 0);
  if (chosen.size() * per_label > query.max_values) {
    return Concerning(
        {"top", "max_result_mib"},
        InvalidArgument("the attention of ", chosen.size(), " labels over ", text.length(),
                        " residues is over the limit for a result; ask for fewer labels"));
  }
  Annotations result = {.attention = Matrix(query.attention ? chosen.size() : 0, text.length())};
  for (const uint32_t id : chosen) result.labels.push_back({id, probabilities[id]});
  if (per_label == 0) return result;

  pool.ParallelRanges(chosen.size(), kLabelsPerTile, [&](size_t first, size_t count) {
    Matrix weights = classifier.attention.Weights(text, Ids(chosen).subspan(first, count));
    if (query.attention) result.attention.middleRows(first, count) = weights;
    for (size_t i = 0; i < count; ++i) {
      result.labels[first + i].residues = Highest(RowValues(weights, i), query.residues,
                                                  [&](uint32_t p) { return weights(i, p) > 0; });
    }
  });
  return result;
}

}  // namespace plume
