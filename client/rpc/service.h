#pragma once

#include <google/protobuf/message.h>

#include <cstring>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "plume/v1/plume.pb.h"

namespace plume {

// A sequence's whole result, its parts joined, and how it was made.
struct Reply {
  std::shared_ptr<const v1::Provenance> provenance;  // Null if it never reached a model.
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

using OnReply = absl::FunctionRef<void(Reply)>;
using OnProgress = absl::FunctionRef<void(size_t done, size_t total)>;

inline void IgnoreProgress(size_t /*done*/, size_t /*total*/) {}

// plume.v1, in this process or on servers. Thread-safe.
class Service {
 public:
  virtual ~Service() = default;

  virtual size_t replicas() const = 0;

  virtual absl::StatusOr<v1::ListModelsResponse> ListModels() const = 0;

  // Makes the call that takes this request. If it returns OK, `on_reply` was called once for each
  // input, in order.
  virtual absl::Status Call(const google::protobuf::Message& request, OnReply on_reply,
                            OnProgress on_progress, const std::stop_token& stop) const = 0;
};

// The field with a request's batch of inputs, or null if the whole request is one input.
const google::protobuf::FieldDescriptor* InputsOf(const google::protobuf::Message& request);

}  // namespace plume
