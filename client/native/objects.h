// C++ values as Python objects. All of these need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "plume/v1/result.pb.h"

namespace plume::native {

// A namespace with the message's fields, in which a message that is not set is None.
nanobind::object ToObject(const google::protobuf::Message& message);

// (that, {name: array}). The arrays own the result's bytes, which are not copied.
nanobind::tuple ToObjectAndArrays(v1::Result result);

// Bytes that are not UTF-8 are replaced.
nanobind::str ToText(std::string_view text);

// Raises the exception that plume.errors has for it.
void RaiseUnlessOk(const absl::Status& status);

template <typename Value>
Value ValueOrRaise(absl::StatusOr<Value> value) {
  RaiseUnlessOk(value.status());
  return *std::move(value);
}

}  // namespace plume::native
