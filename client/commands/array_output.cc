#include "client/commands/array_output.h"

#include <utility>

#include "core/base/status.h"

namespace plume {
namespace {

class ArrayOutput final : public Output {
 public:
  ArrayOutput(std::unique_ptr<ArrayWriter> writer, std::string tensor, Metadata metadata)
      : writer_(std::move(writer)), tensor_(std::move(tensor)), metadata_(std::move(metadata)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find(tensor_));
    const bool half = tensor->data_type() == v1::DATA_TYPE_FLOAT16;
    if (!metadata_.contains("model")) Describe(reply.provenance, *tensor, half);
    return writer_->Add(record, {.element_bytes = half ? 2U : 4U,
                                 .shape = {tensor->shape().begin(), tensor->shape().end()},
                                 .bytes = tensor->data()});
  }

  absl::Status Commit() override { return writer_->Commit(metadata_); }

 private:
  void Describe(const v1::Provenance& made, const v1::Tensor& tensor, bool half) {
    metadata_["model"] = made.model().name();
    metadata_["revision"] = made.model().revision();
    metadata_["precision"] = made.model().precision();
    metadata_["instruction_set"] = made.instruction_set();
    metadata_["plume_version"] = made.plume_version();
    metadata_["dtype"] = half ? "float16" : "float32";
    if (const auto& layers = made.layers(); !layers.empty()) {
      metadata_["layers"] = std::vector<int64_t>(layers.begin(), layers.end());
    }
    if (const auto& labels = tensor.column_labels(); !labels.empty()) {
      metadata_["columns"] = std::vector<std::string>(labels.begin(), labels.end());
    }
  }

  std::unique_ptr<ArrayWriter> writer_;
  std::string tensor_;
  Metadata metadata_;
};

}  // namespace

std::string ExtensionOf(const std::string& path) {
  return absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
}

absl::StatusOr<std::unique_ptr<Output>> CreateArrayOutput(const JobOptions& options,
                                                          const std::string& tensor,
                                                          ArrayLayout layout, Metadata metadata) {
  const std::string extension = ExtensionOf(options.output);
  if (extension != ".h5" && extension != ".hdf5" && extension != ".npz") {
    return InvalidArgument("cannot tell the format of ", options.output, "; end it in .h5 or .npz",
                           tensor == "contacts" ? ", or in .tsv for the strongest pairs" : "");
  }
  const auto create = extension == ".npz" ? CreateNpzWriter : CreateHdf5Writer;
  PLUME_ASSIGN_OR_RETURN(auto writer, create(options.output, layout));
  metadata["format_version"] = kResultFormatVersion;
  metadata["content"] = tensor;
  metadata["layout"] = layout == ArrayLayout::kMatrix ? "matrix" : "per_record";
  metadata["long_policy"] = options.long_policy;
  return std::make_unique<ArrayOutput>(std::move(writer), tensor, std::move(metadata));
}

}  // namespace plume
