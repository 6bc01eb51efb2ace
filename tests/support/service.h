#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/rpc/client.h"
#include "inference/open_inference.pb.h"
#include "server/server.h"
#include "tests/support/support.h"

namespace plume {

// A real server on loopback, and a client with gRPC's default limits.
class TestService {
 public:
  explicit TestService(const EngineOptions& options = {.models = {kTinyModel}});

  template <typename Request>
  absl::StatusOr<std::vector<Reply>> Call(Request request,
                                          const std::vector<std::string>& sequences) const {
    request.mutable_sequences()->Add(sequences.begin(), sequences.end());
    return Call(request);
  }

  // Over gRPC, or over HTTP if TRANSPORT is set to that.
  absl::StatusOr<std::vector<Reply>> Call(const google::protobuf::Message& request) const;

  template <typename Request>
  Reply One(const Request& request, const std::string& sequence) const {
    return Must(Call(request, {sequence})).at(0);
  }

  absl::StatusOr<inference::ModelInferResponse> Infer(
      const inference::ModelInferRequest& request) const;

  const Server& server() const { return *server_; }
  const Client& client() const { return client_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

 private:
  std::unique_ptr<Server> server_;
  std::shared_ptr<grpc::Channel> channel_;
  Client client_;
};

// From protobuf's text format.
v1::EmbedRequest EmbedRequest(const std::string& fields = "");
v1::PredictContactsRequest ContactsRequest(const std::string& fields = "");
inference::ModelInferRequest InferRequest(const std::string& model, const std::string& fields = "");

void AddRaw(inference::ModelInferRequest& request, const std::string& name,
            const std::string& datatype, const std::vector<int64_t>& shape,
            const std::string& bytes);

std::vector<float> Floats(const Reply& reply, const std::string& tensor);
std::vector<size_t> ShapeOf(const Reply& reply, const std::string& tensor);

// Compares every output with a case that record.py sampled at every 17th residue.
void ExpectSampledCase(const TestService& service, const Recorded& recorded,
                       const std::string& name, v1::LongPolicy policy,
                       double state_tolerance = kStateTolerance,
                       double contact_tolerance = kContactTolerance);

}  // namespace plume
