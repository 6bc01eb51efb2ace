#include "client/jobs/array_output.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/formats/table_writer.h"
#include "core/base/status.h"

namespace plume {
namespace {

class ArrayOutput final : public Output {
 public:
  ArrayOutput(std::unique_ptr<ArrayWriter> writer, std::string tensor, Metadata metadata)
      : writer_(std::move(writer)), tensor_(std::move(tensor)), metadata_(std::move(metadata)) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* tensor, reply.Find(tensor_));
    ElementType type = ElementType::kFloat32;
    if (tensor->data_type() == v1::DATA_TYPE_FLOAT16) type = ElementType::kFloat16;
    if (tensor->data_type() == v1::DATA_TYPE_INT32) type = ElementType::kInt32;
    if (!metadata_.contains("model")) Describe(*reply.provenance, *tensor);
    PLUME_ASSIGN_OR_RETURN(
        offset_, writer_->Add(record, {.type = type,
                                       .shape = {tensor->shape().begin(), tensor->shape().end()},
                                       .bytes = tensor->data()}));
    return absl::OkStatus();
  }

  absl::Status Commit() override { return writer_->Commit(metadata_); }

  PendingFile* store() override { return &writer_->store(); }
  std::optional<StoredTensor> last_stored() const override { return {{tensor_, offset_}}; }
  absl::Status Flush() override { return writer_->Flush(); }

 private:
  void Describe(const v1::Provenance& made, const v1::Tensor& tensor) {
    metadata_["model"] = made.model().name();
    metadata_["revision"] = made.model().revision();
    metadata_["precision"] = made.model().precision();
    metadata_["instruction_set"] = made.instruction_set();
    metadata_["plume_version"] = made.plume_version();
    metadata_["dtype"] = absl::AsciiStrToLower(
        absl::StripPrefix(v1::DataType_Name(tensor.data_type()), "DATA_TYPE_"));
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
  uint64_t offset_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Output>> CreateArrayOutput(const std::string& path,
                                                          const std::string& tensor,
                                                          ArrayLayout layout, Metadata metadata) {
  const std::string extension = ExtensionOf(path);
  if (extension != ".h5" && extension != ".hdf5" && extension != ".npz") {
    return InvalidArgument(
        "cannot tell the format of ", path, "; end it in .h5 or .npz",
        tensor == "contacts" || tensor == "tokens" ? ", or in .tsv for a table" : "");
  }
  const auto create = extension == ".npz" ? CreateNpzWriter : CreateHdf5Writer;
  PLUME_ASSIGN_OR_RETURN(auto writer, create(path, layout));
  metadata["format_version"] = kResultFormatVersion;
  metadata["content"] = tensor;
  metadata["layout"] = layout == ArrayLayout::kMatrix ? "matrix" : "per_record";
  return std::make_unique<ArrayOutput>(std::move(writer), tensor, std::move(metadata));
}

}  // namespace plume
