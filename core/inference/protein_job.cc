#include "core/inference/protein_job.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

// Adds the residue rows of a window's [tokens, columns] output, each times its share.
void Blend(const Matrix& output, const Eigen::VectorXf& shares, size_t first_row, Matrix& into) {
  into.middleRows(first_row, shares.size()) +=
      shares.asDiagonal() * output.middleRows(1, shares.size());
}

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
  // A window's layers are held for each residue, also when they are then pooled.
  const size_t rows = query_->pooling == Pooling::kNone ? length : windows_.width();
  const size_t logits = query_->logits ? length * model.logit_columns : 0;
  if (query_->classes && model.classifier.ok() && model.classifier->per_residue) {
    PLUME_RETURN_IF_ERROR(check(2 * length * model.classifier->classes.size(), "the classes",
                                "truncate it, or send a shorter protein", "long"));
  }
  return check(query_->layers.size() * rows * model.width + logits, "the embeddings",
               "ask for fewer layers, or for pooling in windows", "pooling");
}

EncoderInput ProteinJob::Input(size_t window) const {
  return {
      .tokens = WithEnds(std::span(residues_).subspan(windows_.start(window), windows_.width())),
      .layers = query_->layers,
      .logits = query_->logits,
      .contacts = query_->contacts(),
      .classes = query_->classes};
}

void ProteinJob::Add(size_t window, const EncoderOutput& output) {
  const Eigen::VectorXf shares =
      Eigen::VectorXf::Map(windows_.ResidueShares(window).data(), windows_.width());
  if (!output.layers.empty()) AddEmbeddings(window, output.layers, shares);
  if (query_->logits) {
    if (window == 0) result_.logits.setZero(residues_.size(), output.logits.cols());
    Blend(output.logits, shares, windows_.start(window), result_.logits);
  }
  if (query_->classes) AddClasses(window, output.classes, shares);
  if (query_->contacts()) {
    if (!contacts_) contacts_.emplace(windows_);
    contacts_->AddWindow(window, output.contacts);
  }
}

void ProteinJob::AddClasses(size_t window, const Matrix& logits, const Eigen::VectorXf& shares) {
  const bool per_residue = logits.rows() > 1;
  if (window == 0) result_.classes.setZero(per_residue ? residues_.size() : 1, logits.cols());
  if (per_residue) {
    Blend(logits, shares, windows_.start(window), result_.classes);
  } else {
    result_.classes += shares.sum() / static_cast<float>(residues_.size()) * logits;
  }
}

void ProteinJob::AddEmbeddings(size_t window, const std::vector<Matrix>& layers,
                               const Eigen::VectorXf& shares) {
  const size_t length = residues_.size();
  if (query_->pooling == Pooling::kNone) {
    if (window == 0) result_.embeddings.setZero(layers.size() * length, layers[0].cols());
    for (size_t n = 0; n < layers.size(); ++n) {
      Blend(layers[n], shares, n * length + windows_.start(window), result_.embeddings);
    }
    return;
  }
  // The mean of the blended residues is linear in each window, so they need not be kept. A window's
  // <cls> stands in for each residue that the window contributes.
  if (window == 0) pooled_.setZero(layers.size(), layers[0].cols());
  for (size_t n = 0; n < layers.size(); ++n) {
    Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(pooled_.cols());
    for (size_t residue = 0; residue < windows_.width(); ++residue) {
      const size_t token = query_->pooling == Pooling::kCls ? 0 : residue + 1;
      sum += static_cast<double>(shares[residue]) * layers[n].row(token).cast<double>();
    }
    pooled_.row(n) += sum / static_cast<double>(length);
  }
}

ProteinResult ProteinJob::Finish() && {
  result_.residues = Letters(residues_);
  if (pooled_.size() > 0) result_.embeddings = pooled_.cast<float>();
  if (contacts_ && query_->dense_contacts) result_.contacts = contacts_->Dense();
  if (contacts_ && query_->top_pairs) {
    result_.top_pairs = contacts_->Strongest(TopPairCount(), query_->top_pairs->min_separation);
  }
  contacts_.reset();
  return std::move(result_);
}

}  // namespace plume
