#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "plume/v1/plume.grpc.pb.h"

namespace plume {

// A sequence's whole result, its parts joined, and how it was made.
struct Reply {
  v1::Provenance provenance;
  v1::Result result;

  // For a sequence that failed before it reached a model.
  static Reply Failure(const absl::Status& status);

  // The named tensor. Fails if it is absent or its bytes do not fill its shape.
  absl::StatusOr<const v1::Tensor*> Find(std::string_view name) const;
};

// T must be the tensor's element type.
template <typename T>
std::vector<T> ValuesOf(const v1::Tensor& tensor) {
  std::vector<T> values(tensor.data().size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), tensor.data().data(), values.size() * sizeof(T));
  return values;
}

// Calls plume.v1. Thread-safe.
class Client {
 public:
  using OnReply = absl::FunctionRef<void(Reply)>;
  using OnProgress = absl::FunctionRef<void(size_t done, size_t total)>;

  static void IgnoreProgress(size_t /*done*/, size_t /*total*/) {}

  // `token` is sent as a bearer token unless it is empty.
  explicit Client(const std::shared_ptr<grpc::Channel>& channel, std::string token = "")
      : stub_(v1::PlumeService::NewStub(channel)), token_(std::move(token)) {}

  absl::StatusOr<v1::ListModelsResponse> ListModels() const;

  // If these return OK, `on_reply` was called once for each sequence, in order.
  absl::Status Call(grpc::ClientContext& context, const v1::EmbedRequest& request,
                    OnReply on_reply) const;
  absl::Status Call(grpc::ClientContext& context, const v1::PredictContactsRequest& request,
                    OnReply on_reply) const;
  absl::Status Call(grpc::ClientContext& context, const v1::TokenizeStructureRequest& request,
                    OnReply on_reply) const;
  absl::Status Call(grpc::ClientContext& context, const v1::AnnotateRequest& request,
                    OnReply on_reply) const;
  absl::Status Call(grpc::ClientContext& context, const v1::ClassifyRequest& request,
                    OnReply on_reply) const;
  absl::Status Call(grpc::ClientContext& context, const v1::ScoreVariantsRequest& request,
                    OnReply on_reply, OnProgress on_progress = IgnoreProgress) const;

 private:
  grpc::ClientContext* WithToken(grpc::ClientContext& context) const;

  std::unique_ptr<v1::PlumeService::Stub> stub_;
  std::string token_;
};

}  // namespace plume
