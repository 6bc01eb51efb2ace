#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/rpc/service.h"

namespace plume {

struct HttpAsk {
  std::string url;
  std::string body;  // With none it is a GET.
  std::vector<std::string> headers;
  std::string trusted;   // A file of certificates.
  std::string identity;  // NAME, for NAME.pem and NAME.key.
  std::function<bool()> give_up = [] { return false; };
};

struct HttpAnswer {
  long code = 0;  // NOLINT(google-runtime-int): libcurl's. 0 if there was no answer.
  std::string head;
  std::string body;
};

HttpAnswer Fetch(const HttpAsk& ask);

// The call that takes this request, as a POST of its JSON.
absl::StatusOr<std::vector<Reply>> CallOverHttp(const std::string& address,
                                                const google::protobuf::Message& request);

}  // namespace plume
