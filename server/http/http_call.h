#pragma once

#include <memory>
#include <utility>

#include "absl/functional/function_ref.h"
#include "server/handlers/handler.h"
#include "server/http/route.h"

namespace plume::http {

// Hands each result to a function, for as long as the client stays.
class HttpCall final : public Call {
 public:
  using Take = absl::FunctionRef<absl::Status(const v1::Provenance&, v1::Result)>;

  HttpCall(const Request& request, Take take) : request_(request), take_(take) {}

  void Progress(size_t /*done*/, size_t /*total*/) override {}
  bool Cancelled() const override { return request_.client_gone(); }

 private:
  absl::Status Deliver(const std::shared_ptr<const v1::Provenance>& provenance,
                       v1::Result result) override {
    PLUME_RETURN_IF_ERROR(UnlessCancelled(Cancelled()));
    return take_(*provenance, std::move(result));
  }

  const Request& request_;
  Take take_;
};

}  // namespace plume::http
