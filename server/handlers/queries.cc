#include "server/handlers/queries.h"

#include <algorithm>

#include "core/base/status.h"

namespace plume {
namespace {

absl::StatusOr<LongPolicy> ToLongPolicy(v1::LongPolicy policy) {
  switch (policy) {
    case v1::LONG_POLICY_UNSPECIFIED:
    case v1::LONG_POLICY_WINDOW:
      return LongPolicy::kWindow;
    case v1::LONG_POLICY_FULL:
      return LongPolicy::kFull;
    case v1::LONG_POLICY_TRUNCATE:
      return LongPolicy::kTruncate;
    case v1::LONG_POLICY_REFUSE:
      return LongPolicy::kRefuse;
    default:
      return InvalidArgument("long_policy ", policy, " is not WINDOW, FULL, TRUNCATE or REFUSE");
  }
}

absl::StatusOr<Pooling> ToPooling(v1::Pooling pooling) {
  switch (pooling) {
    case v1::POOLING_UNSPECIFIED:
    case v1::POOLING_MEAN:
      return Pooling::kMean;
    case v1::POOLING_CLS:
      return Pooling::kCls;
    case v1::POOLING_NONE:
      return Pooling::kNone;
    default:
      return InvalidArgument("pooling ", pooling, " is not MEAN, CLS or NONE");
  }
}

absl::StatusOr<std::vector<size_t>> ToLayers(const v1::EmbedRequest& request, int64_t last) {
  std::vector<size_t> layers;
  if (request.omit_embeddings()) {
    if (request.logits() && request.layers().empty()) return layers;
    return InvalidArgument("omit_embeddings needs logits, and takes no layers");
  }
  for (const int64_t given : request.layers()) {
    const int64_t layer = given < 0 ? last + 1 + given : given;
    if (layer < 0 || layer > last) {
      return InvalidArgument("there is no layer ", given, "; this model has 0 to ", last,
                             ", and -1 is the last");
    }
    if (std::ranges::count(layers, layer) > 0) {
      return InvalidArgument("layer ", layer, " is asked for twice");
    }
    layers.push_back(layer);
  }
  if (layers.empty()) layers.push_back(last);
  return layers;
}

absl::StatusOr<TopPairs> ToTopPairs(const v1::TopPairs& top) {
  constexpr size_t kDefaultSeparation = 6;
  const bool sized = top.size_case() != v1::TopPairs::SIZE_NOT_SET;
  if (sized && top.count() == 0 && top.length_divisor() == 0) {
    return InvalidArgument("top.count and top.length_divisor must be at least 1");
  }
  return TopPairs{
      .count = top.count(),
      .length_divisor = sized ? top.length_divisor() : 1,
      .min_separation = top.has_min_separation() ? top.min_separation() : kDefaultSeparation};
}

}  // namespace

absl::StatusOr<Query> ToQuery(const v1::EmbedRequest& request, const ModelInfo& model) {
  const v1::DataType type = request.data_type();
  if (type != v1::DATA_TYPE_UNSPECIFIED && type != v1::DATA_TYPE_FLOAT32 &&
      type != v1::DATA_TYPE_FLOAT16) {
    return InvalidArgument("data_type ", type, " is not FLOAT32 or FLOAT16");
  }
  Query query = {.logits = request.logits()};
  PLUME_ASSIGN_OR_RETURN(query.layers, ToLayers(request, model.layers));
  PLUME_ASSIGN_OR_RETURN(query.pooling, ToPooling(request.pooling()));
  PLUME_ASSIGN_OR_RETURN(query.long_policy, ToLongPolicy(request.long_policy()));
  return query;
}

absl::StatusOr<Query> ToQuery(const v1::PredictContactsRequest& request,
                              const ModelInfo& /*model*/) {
  Query query = {.dense_contacts = request.dense() || !request.has_top()};
  if (request.has_top()) {
    PLUME_ASSIGN_OR_RETURN(query.top_pairs, ToTopPairs(request.top()));
  }
  PLUME_ASSIGN_OR_RETURN(query.long_policy, ToLongPolicy(request.long_policy()));
  return query;
}

absl::StatusOr<Query> ToQuery(const v1::ClassifyRequest& request, const ModelInfo& /*model*/) {
  Query query = {.classes = true};
  PLUME_ASSIGN_OR_RETURN(query.long_policy, ToLongPolicy(request.long_policy()));
  return query;
}

}  // namespace plume
