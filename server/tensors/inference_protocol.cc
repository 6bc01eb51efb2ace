#include "server/tensors/inference_protocol.h"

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

// Asking a transport costs a system call, so this asks it only now and then.
std::function<absl::Status()> WaiterOf(absl::FunctionRef<bool()> is_cancelled) {
  return [is_cancelled, due = absl::InfinitePast(), cancelled = false]() mutable {
    if (const absl::Time now = absl::Now(); !cancelled && now >= due) {
      due = now + absl::Milliseconds(5);
      cancelled = is_cancelled();
    }
    return UnlessCancelled(cancelled);
  };
}

}  // namespace

InferenceProtocol::InferenceProtocol(Engine& engine)
    : max_reply_mib_(engine.options().call_limits.max_message_mib) {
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

absl::StatusOr<const TensorModel*> InferenceProtocol::Find(const std::string& name,
                                                           const std::string& version) const {
  std::vector<std::string_view> names;
  for (const TensorModel& model : models_) {
    names.push_back(model.name);
    if (model.name != name) continue;
    if (version.empty() || version == model.version) return &model;
    return absl::NotFoundError(absl::StrCat(name, " has only the version ", model.version));
  }
  return absl::NotFoundError(absl::StrCat("this server has no model '", name.substr(0, 200),
                                          "'; it has ", absl::StrJoin(names, ", ")));
}

inference::ServerMetadataResponse InferenceProtocol::ServerMetadata() {
  inference::ServerMetadataResponse response;
  response.set_name("plume");
  response.set_version(kVersion);
  response.add_extensions("model_configuration");
  return response;
}

absl::Status InferenceProtocol::ModelMetadata(const std::string& name, const std::string& version,
                                              Metadata& response) const {
  PLUME_ASSIGN_OR_RETURN(const TensorModel* model, Find(name, version));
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
}

absl::Status InferenceProtocol::ModelConfig(const std::string& name, const std::string& version,
                                            inference::ModelConfig& config) const {
  PLUME_ASSIGN_OR_RETURN(const TensorModel* model, Find(name, version));
  config.set_name(model->name);
  config.set_platform("plume");
  const Signature& signature = model->signature;
  for (const TensorSpec& spec : signature.inputs) {
    Configure(spec, signature.fixed_axes, *config.add_input()).set_optional(spec.optional);
  }
  for (const TensorSpec& spec : signature.outputs)
    Configure(spec, signature.fixed_axes, *config.add_output());
  return absl::OkStatus();
}

absl::Status InferenceProtocol::Infer(const inference::ModelInferRequest& request,
                                      inference::ModelInferResponse& response,
                                      absl::FunctionRef<bool()> is_cancelled) const {
  PLUME_ASSIGN_OR_RETURN(const TensorModel* model,
                         Find(request.model_name(), request.model_version()));
  PLUME_ASSIGN_OR_RETURN(TensorCall call,
                         TensorCall::Parse(request, model->signature, max_reply_mib_, response));
  response.set_model_name(model->name);
  response.set_model_version(model->version);
  response.set_id(request.id());
  call.still_waiting = WaiterOf(is_cancelled);
  return model->run(call);
}

}  // namespace plume
