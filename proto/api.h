#pragma once

#include <memory>
#include <string>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "plume/v1/plume.pb.h"

namespace plume {

// Every streamed response has some of this one's fields, under the same names and numbers, so the
// transports need no code for each call.
using AnyResponse = v1::ScoreVariantsResponse;

inline const google::protobuf::ServiceDescriptor& PlumeApi() {
  return *v1::ListModelsRequest::descriptor()->file()->service(0);
}

inline std::unique_ptr<google::protobuf::Message> NewRequest(
    const google::protobuf::MethodDescriptor& method) {
  return absl::WrapUnique(google::protobuf::MessageFactory::generated_factory()
                              ->GetPrototype(method.input_type())
                              ->New());
}

inline std::string PathOf(const google::protobuf::MethodDescriptor& method) {
  return absl::StrCat("/", method.service()->full_name(), "/", method.name());
}

}  // namespace plume
