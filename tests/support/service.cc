#include "tests/support/service.h"

#include <google/protobuf/text_format.h>
#include <grpcpp/create_channel.h>
#include "inference/open_inference.grpc.pb.h"
#include "tests/support/http_client.h"

namespace plume {
namespace {

bool OverHttp() { return absl::NullSafeStringView(std::getenv("TRANSPORT")) == "http"; }

template <typename Request>
Request Parse(const std::string& fields) {
  Request request;
  CHECK(google::protobuf::TextFormat::ParseFromString(fields, &request)) << fields;
  return request;
}

std::vector<float> Sampled(const Reply& reply, const std::string& tensor, size_t column_step) {
  const std::vector<float> values = Floats(reply, tensor);
  const std::vector<size_t> shape = ShapeOf(reply, tensor);
  std::vector<float> sampled;
  for (size_t row = 0; row < shape[0]; row += 17) {
    for (size_t column = 0; column < shape[1]; column += column_step) {
      sampled.push_back(values[row * shape[1] + column]);
    }
  }
  return sampled;
}

}  // namespace

TestService::TestService(const EngineOptions& options)
    : server_(Must(Server::Start(
          {.engine = options, .listen = "127.0.0.1:0", .http = OverHttp() ? "127.0.0.1:0" : ""}))),
      channel_(
          grpc::CreateChannel(server_->addresses().service, grpc::InsecureChannelCredentials())),
      client_({channel_}) {}

absl::StatusOr<std::vector<Reply>> TestService::Call(
    const google::protobuf::Message& request) const {
  if (OverHttp()) return CallOverHttp(server_->addresses().http, request);
  grpc::ClientContext context;
  std::vector<Reply> replies;
  absl::Status status =
      client_.Call(context, request, [&](Reply reply) { replies.push_back(std::move(reply)); });
  if (!status.ok()) return status;
  return replies;
}

absl::StatusOr<inference::ModelInferResponse> TestService::Infer(
    const inference::ModelInferRequest& request) const {
  grpc::ClientContext context;
  inference::ModelInferResponse response;
  const grpc::Status status =
      inference::GRPCInferenceService::NewStub(channel_)->ModelInfer(&context, request, &response);
  if (status.ok()) return response;
  return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

inference::ModelInferRequest InferRequest(const std::string& model, const std::string& fields) {
  auto request = Parse<inference::ModelInferRequest>(fields);
  request.set_model_name(model);
  return request;
}

void AddRaw(inference::ModelInferRequest& request, const std::string& name,
            const std::string& datatype, const std::vector<int64_t>& shape,
            const std::string& bytes) {
  auto& input = *request.add_inputs();
  input.set_name(name);
  input.set_datatype(datatype);
  input.mutable_shape()->Add(shape.begin(), shape.end());
  request.add_raw_input_contents(bytes);
}

v1::EmbedRequest EmbedRequest(const std::string& fields) { return Parse<v1::EmbedRequest>(fields); }

v1::PredictContactsRequest ContactsRequest(const std::string& fields) {
  return Parse<v1::PredictContactsRequest>(fields);
}

std::vector<float> Floats(const Reply& reply, const std::string& tensor) {
  CHECK(!reply.result.has_error()) << reply.result.error().message();
  return ValuesOf<float>(*Must(reply.Find(tensor)));
}

std::vector<size_t> ShapeOf(const Reply& reply, const std::string& tensor) {
  const auto& shape = Must(reply.Find(tensor))->shape();
  return {shape.begin(), shape.end()};
}

void ExpectSampledCase(const TestService& service, const Recorded& recorded,
                       const std::string& name, v1::LongPolicy policy, double state_tolerance,
                       double contact_tolerance) {
  const auto call = [&](auto request) {
    request.set_long_policy(policy);
    return service.One(request, recorded.Text(name + "/sequence"));
  };
  const auto expect_close = [&](const std::vector<float>& actual, const std::string& output) {
    EXPECT_LT(RelativeError(actual, recorded.Values(name + "/" + output)), state_tolerance)
        << name << " " << output;
  };
  const Reply rows = call(EmbedRequest("pooling: POOLING_NONE logits: true"));
  expect_close(Sampled(rows, "embeddings", 1), "residues");
  expect_close(Sampled(rows, "logits", 1), "logits");
  expect_close(Floats(call(EmbedRequest()), "embeddings"), "mean");
  expect_close(Floats(call(EmbedRequest("pooling: POOLING_CLS")), "embeddings"), "cls");
  EXPECT_LT(LargestDifference(Sampled(call(ContactsRequest()), "contacts", 17),
                              recorded.Values(name + "/contacts")),
            contact_tolerance)
      << name;
}

}  // namespace plume
