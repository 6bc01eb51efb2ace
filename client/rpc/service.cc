#include "client/rpc/service.h"

#include "absl/strings/str_cat.h"

namespace plume {

Reply Reply::Failure(const absl::Status& status) {
  Reply reply;
  reply.result.mutable_error()->set_code(status.raw_code());
  reply.result.mutable_error()->set_message(status.message());
  return reply;
}

absl::StatusOr<const v1::Tensor*> Reply::Find(std::string_view name) const {
  for (const v1::Tensor& tensor : result.tensors()) {
    if (tensor.name() != name) continue;
    size_t bytes = tensor.data_type() == v1::DATA_TYPE_FLOAT16 ? 2 : 4;
    for (const size_t extent : tensor.shape()) bytes *= extent;
    if (bytes == tensor.data().size()) return &tensor;
  }
  return absl::InternalError(absl::StrCat("the server sent no whole tensor '", name, "'"));
}

const google::protobuf::FieldDescriptor* InputsOf(const google::protobuf::Message& request) {
  const auto* sequences = request.GetDescriptor()->FindFieldByName("sequences");
  return sequences != nullptr ? sequences : request.GetDescriptor()->FindFieldByName("backbones");
}

}  // namespace plume
