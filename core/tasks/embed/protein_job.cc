#include "core/tasks/embed/protein_job.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

auto ResidueRows(const Matrix& tokens) { return tokens.middleRows(1, tokens.rows() - 2); }

}  // namespace

absl::StatusOr<ProteinJob> ProteinJob::Plan(std::string_view sequence, const Query& query,
                                            const ModelInfo& model, const ProteinLimits& limits) {
  PLUME_ASSIGN_OR_RETURN(Protein protein, ParseProtein(sequence, limits.max_residues));
  const size_t length = protein.residues.size();
  const LongPolicy policy = length > model.window_residues ? query.long_policy : LongPolicy::kFull;
  if (policy == LongPolicy::kRefuse) {
    return Concerning(
        {"long"},
        InvalidArgument(length, " residues are more than the ", model.window_residues,
                        " that the model was trained on; choose window, full or truncate"));
  }
  if (policy == LongPolicy::kFull && length > model.most_residues) {
    return Concerning({"long"},
                      InvalidArgument(length, " residues are more than the ", model.most_residues,
                                      " that this model has positions for; choose window"));
  }
  ProteinResult result = {.input_length = length,
                          .windowed = policy == LongPolicy::kWindow,
                          .truncated = policy == LongPolicy::kTruncate,
                          .notices = std::move(protein.notices)};
  if (result.truncated) {
    protein.residues.resize(model.window_residues);
    result.notices.push_back(
        {Notice::Kind::kTruncated,
         absl::StrCat(length, " residues cut to the first ", model.window_residues)});
  }
  Windows windows(protein.residues.size(), result.windowed ? model.window_residues : length);
  if (result.windowed) {
    result.notices.push_back(
        {Notice::Kind::kWindowed,
         absl::StrCat(length, " residues blended from ", windows.count(), " windows of ",
                      model.window_residues,
                      query.contacts() ? "; pairs that share no window have no value" : "")});
  }
  ProteinJob job(query, std::move(protein.residues), std::move(windows), std::move(result));
  PLUME_RETURN_IF_ERROR(job.CheckSize(model, limits));
  return job;
}

ProteinJob::ProteinJob(const Query& query, std::vector<Token> residues, Windows windows,
                       ProteinResult result)
    : query_(&query),
      residues_(std::move(residues)),
      windows_(std::move(windows)),
      result_(std::move(result)) {}

size_t ProteinJob::TopPairCount() const {
  if (!query_->top_pairs) return 0;
  const TopPairs& top = *query_->top_pairs;
  const size_t length = residues_.size();
  const size_t wanted =
      top.length_divisor == 0 ? top.count : std::max<size_t>(1, length / top.length_divisor);
  return std::min(wanted, length * (length + 1) / 2);
}

absl::Status ProteinJob::CheckSize(const ModelInfo& model, const ProteinLimits& limits) const {
  const size_t length = residues_.size();
  const auto check = [&](size_t floats, std::string_view what, std::string_view remedy,
                         std::string_view setting) {
    const size_t mib = DivideUp(floats * sizeof(float), kMebibyte);
    if (mib <= limits.max_result_mib) return absl::OkStatus();
    return Concerning(
        {setting, "max_result_mib"},
        InvalidArgument(what, " of ", length, " residues would take ", mib,
                        " MiB, over the limit of ", limits.max_result_mib, "; ", remedy));
  };
  const size_t dense = query_->dense_contacts ? length * length : 0;
  PLUME_RETURN_IF_ERROR(check(dense, "the dense contact map",
                              "ask for the strongest pairs alone, with no picture", "top"));
  PLUME_RETURN_IF_ERROR(check(dense + 3 * TopPairCount(), "the pairs", "ask for fewer", "top"));
  if (query_->contacts()) {
    PLUME_RETURN_IF_ERROR(check(windows_.width() * windows_.width(), "one pass over the contacts",
                                "compute it in windows", "long"));
  }
  const size_t rows = query_->pooling == Pooling::kNone ? length : 1;
  const size_t logits = query_->logits ? length * model.logit_columns : 0;
  if (query_->classes && model.classifier.ok() && model.classifier->per_residue) {
    PLUME_RETURN_IF_ERROR(check(2 * length * model.classifier->classes.size(), "the classes",
                                "truncate it, or send a shorter protein", "long"));
  }
  return check(query_->layers.size() * rows * model.width + logits, "the embeddings",
               "ask for fewer layers, or for pooling", "pooling");
}

// The mean of the blended residues is linear in each window, so they need not be kept. A window's
// <cls> stands in for each residue that the window contributes.
std::vector<double> ProteinJob::TokenWeights(size_t window) const {
  if (query_->layers.empty() || query_->pooling == Pooling::kNone) return {};
  std::vector<double> weights(windows_.width() + 2);
  size_t token = 0;
  for (const float share : windows_.ResidueShares(window)) {
    weights[query_->pooling == Pooling::kCls ? 0 : ++token] += share;
  }
  return weights;
}

EncoderInput ProteinJob::Input(size_t window) const {
  // The strongest pairs of several windows are known only once those are blended.
  const bool whole = pass_count() == 1;
  EncoderInput input = {
      .tokens = WithEnds(std::span(residues_).subspan(windows_.start(window), windows_.width())),
      .layers = query_->layers,
      .logits = query_->logits,
      .contacts = whole ? query_->dense_contacts : query_->contacts(),
      .classes = query_->classes,
      .token_weights = TokenWeights(window)};
  if (whole && query_->top_pairs)
    input.top_pairs = {TopPairCount(), query_->top_pairs->min_separation};
  return input;
}

void ProteinJob::Add(size_t window, EncoderOutput output) {
  if (!output.layers.empty()) AddRows(window, std::move(output.layers));
  if (window == 0) pooled_.setZero(output.sums.rows(), output.sums.cols());
  pooled_ += output.sums / static_cast<double>(length());
  if (query_->logits) {
    if (window == 0) result_.logits.setZero(length(), output.logits.cols());
    Blend(window, ResidueRows(output.logits), result_.logits);
  }
  if (query_->classes) AddClasses(window, output.classes);
  if (query_->contacts()) AddContacts(window, output);
}

void ProteinJob::Blend(size_t window, const Eigen::Ref<const Matrix>& rows,
                       Eigen::Ref<Matrix> into) const {
  const std::vector<float> shares = windows_.ResidueShares(window);
  into.middleRows(windows_.start(window), shares.size()) +=
      Eigen::VectorXf::Map(shares.data(), shares.size()).asDiagonal() * rows;
}

void ProteinJob::AddClasses(size_t window, const Matrix& logits) {
  const bool per_residue = logits.rows() > 1;
  if (window == 0) result_.classes.setZero(per_residue ? length() : 1, logits.cols());
  if (per_residue) return Blend(window, ResidueRows(logits), result_.classes);
  const Eigen::VectorXf shares =
      Eigen::VectorXf::Map(windows_.ResidueShares(window).data(), windows_.width());
  result_.classes += shares.sum() / static_cast<float>(length()) * logits;
}

void ProteinJob::AddRows(size_t window, std::vector<Matrix> layers) {
  if (pass_count() == 1 && layers.size() == 1) {
    result_.embeddings = std::move(layers[0]);
    return;
  }
  if (window == 0) result_.embeddings.setZero(layers.size() * length(), layers[0].cols());
  for (size_t n = 0; n < layers.size(); ++n) {
    Blend(window, layers[n], result_.embeddings.middleRows(n * length(), length()));
  }
}

void ProteinJob::AddContacts(size_t window, EncoderOutput& output) {
  if (pass_count() == 1) {
    result_.contacts = std::move(output.contacts);
    result_.top_pairs = std::move(output.top_pairs);
    return;
  }
  if (!contacts_) contacts_.emplace(windows_);
  contacts_->AddWindow(window, output.contacts);
}

ProteinResult ProteinJob::Finish() && {
  result_.residues = Letters(residues_);
  if (pooled_.size() > 0) result_.embeddings = pooled_.transpose().cast<float>();
  if (contacts_ && query_->dense_contacts) result_.contacts = contacts_->Dense();
  if (contacts_ && query_->top_pairs) {
    result_.top_pairs = contacts_->Strongest(TopPairCount(), query_->top_pairs->min_separation);
  }
  contacts_.reset();
  return std::move(result_);
}

}  // namespace plume
