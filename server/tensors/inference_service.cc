#include "server/tensors/inference_service.h"

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "core/base/version.h"
#include "server/tensors/operations.h"

namespace plume {
namespace {

using Metadata = inference::ModelMetadataResponse;

// For what has no hub commit.
constexpr const char* kOnlyVersion = "1";

// Runs on the call's own thread. It takes a place among the calls, but none in the token queue.
TensorModel OperationModel(const TensorOperation& operation, Engine& engine) {
  return {operation.name, "", operation.signature,
          [operation, &engine](TensorCall& call) -> absl::Status {
            PLUME_ASSIGN_OR_RETURN(const Admission::Ticket ticket, engine.admission().Admit(0));
            PLUME_RETURN_IF_ERROR(call.still_waiting());
            return call.is_double() ? operation.in_double(call) : operation.in_float(call);
          }};
}

// The protocol has one type per tensor and one rank.
std::string TypeOf(const TensorSpec& spec) {
  return spec.datatype == kAnyFloat ? "FP32" : spec.datatype;
}

void AddShape(const TensorSpec& spec, const AxisLengths& fixed,
              google::protobuf::RepeatedField<int64_t>& shape) {
  for (const char axis : spec.axes == kAnyAxesThenO ? kAnyAxes : spec.axes) {
    shape.Add(fixed.contains(axis) ? static_cast<int64_t>(fixed.at(axis)) : -1);
  }
}

// Properties say what the fields cannot.
void Describe(const TensorSpec& spec, const AxisLengths& fixed, Metadata::TensorMetadata& tensor,
              google::protobuf::Map<std::string, std::string>& properties) {
  tensor.set_name(spec.name);
  tensor.set_datatype(TypeOf(spec));
  AddShape(spec, fixed, *tensor.mutable_shape());
  if (spec.datatype == kAnyFloat) properties["float_datatypes"] = "FP32,FP64";
  if (spec.axes == kAnyAxes) properties["ranks"] = "1-8";
  if (spec.optional) {
    std::string& names = properties["optional_inputs"];
    absl::StrAppend(&names, names.empty() ? "" : ",", spec.name);
  }
}

template <typename Tensor>
Tensor& Configure(const TensorSpec& spec, const AxisLengths& fixed, Tensor& tensor) {
  inference::DataType type = inference::TYPE_STRING;  // Triton's name for BYTES.
  inference::DataType_Parse("TYPE_" + TypeOf(spec), &type);
  tensor.set_name(spec.name);
  tensor.set_data_type(type);
  AddShape(spec, fixed, *tensor.mutable_dims());
  return tensor;
}

// Asking gRPC costs a system call, so this asks it only now and then.
std::function<absl::Status()> WaiterOf(const grpc::ServerContext& context) {
  return [&context, due = absl::InfinitePast(), cancelled = false]() mutable {
    if (const absl::Time now = absl::Now(); !cancelled && now >= due) {
      due = now + absl::Milliseconds(5);
      cancelled = context.IsCancelled();
    }
    return UnlessCancelled(cancelled);
  };
}

}  // namespace

InferenceService::InferenceService(Engine& engine, CallGuard& guard)
    : max_reply_mib_(engine.options().call_limits.max_message_mib), guard_(guard) {
  for (const LoadedModel& model : engine.models().all()) {
    models_.push_back(model.encoder != nullptr ? ProteinTensorModel(model, engine)
                                               : StructureTensorModel(model, engine));
  }
  for (const auto& operation : TensorOperations())
    models_.push_back(OperationModel(operation, engine));
  for (TensorModel& model : models_) {
    if (model.version.empty()) model.version = kOnlyVersion;
  }
}

absl::StatusOr<const TensorModel*> InferenceService::Find(const std::string& name,
                                                          const std::string& version) const {
  std::vector<std::string_view> names;
  for (const TensorModel& model : models_) {
    names.push_back(model.name);
    if (model.name != name) continue;
    if (version.empty() || version == model.version) return &model;
    return absl::NotFoundError(absl::StrCat(name, " has only the version ", model.version));
  }
  return absl::NotFoundError("there is no such model; this server has " +
                             absl::StrJoin(names, ", "));
}

grpc::Status InferenceService::ServerLive(grpc::ServerContext* /*context*/,
                                          const inference::ServerLiveRequest* /*request*/,
                                          inference::ServerLiveResponse* response) {
  response->set_live(true);
  return grpc::Status::OK;
}

grpc::Status InferenceService::ServerReady(grpc::ServerContext* /*context*/,
                                           const inference::ServerReadyRequest* /*request*/,
                                           inference::ServerReadyResponse* response) {
  response->set_ready(ready_);
  return grpc::Status::OK;
}

grpc::Status InferenceService::ModelReady(grpc::ServerContext* /*context*/,
                                          const inference::ModelReadyRequest* request,
                                          inference::ModelReadyResponse* response) {
  response->set_ready(ready_ && Find(request->name(), request->version()).ok());
  return grpc::Status::OK;
}

grpc::Status InferenceService::StreamedServerMetadata(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ServerMetadataRequest, inference::ServerMetadataResponse>*
        stream) {
  return guard_.Answer("ServerMetadata", *context, *stream,
                       [](const auto& /*request*/, auto& response) {
                         response.set_name("plume");
                         response.set_version(kVersion);
                         response.add_extensions("model_configuration");
                         return absl::OkStatus();
                       });
}

grpc::Status InferenceService::StreamedModelMetadata(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelMetadataRequest, inference::ModelMetadataResponse>*
        stream) {
  return guard_.Answer(
      "ModelMetadata", *context, *stream,
      [&](const auto& request, Metadata& response) -> absl::Status {
        PLUME_ASSIGN_OR_RETURN(const TensorModel* model, Find(request.name(), request.version()));
        response.set_name(model->name);
        response.add_versions(model->version);
        response.set_platform("plume");
        const Signature& signature = model->signature;
        auto& properties = *response.mutable_properties();
        for (const TensorSpec& spec : signature.inputs) {
          Describe(spec, signature.fixed_axes, *response.add_inputs(), properties);
        }
        for (const TensorSpec& spec : signature.outputs) {
          Describe(spec, signature.fixed_axes, *response.add_outputs(), properties);
        }
        return absl::OkStatus();
      });
}

grpc::Status InferenceService::StreamedModelConfig(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelConfigRequest, inference::ModelConfigResponse>*
        stream) {
  return guard_.Answer(
      "ModelConfig", *context, *stream, [&](const auto& request, auto& response) -> absl::Status {
        PLUME_ASSIGN_OR_RETURN(const TensorModel* model, Find(request.name(), request.version()));
        inference::ModelConfig& config = *response.mutable_config();
        config.set_name(model->name);
        config.set_platform("plume");
        const Signature& signature = model->signature;
        for (const TensorSpec& spec : signature.inputs) {
          Configure(spec, signature.fixed_axes, *config.add_input()).set_optional(spec.optional);
        }
        for (const TensorSpec& spec : signature.outputs)
          Configure(spec, signature.fixed_axes, *config.add_output());
        return absl::OkStatus();
      });
}

grpc::Status InferenceService::StreamedModelInfer(
    grpc::ServerContext* context,
    grpc::ServerUnaryStreamer<inference::ModelInferRequest, inference::ModelInferResponse>*
        stream) {
  return guard_.Answer(
      "ModelInfer", *context, *stream, [&](const auto& request, auto& response) -> absl::Status {
        PLUME_ASSIGN_OR_RETURN(const TensorModel* model,
                               Find(request.model_name(), request.model_version()));
        PLUME_ASSIGN_OR_RETURN(TensorCall call, TensorCall::Parse(request, model->signature,
                                                                  max_reply_mib_, response));
        response.set_model_name(model->name);
        response.set_model_version(model->version);
        response.set_id(request.id());
        call.still_waiting = WaiterOf(*context);
        return model->run(call);
      });
}

}  // namespace plume
