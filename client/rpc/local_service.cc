#include "client/rpc/local_service.h"

#include "server/handlers/handler.h"

namespace plume {
namespace {

class LocalCall final : public Call {
 public:
  LocalCall(OnReply on_reply, OnProgress on_progress, const std::stop_token& stop)
      : on_reply_(on_reply), on_progress_(on_progress), stop_(stop) {}

  void Progress(size_t done, size_t total) override { on_progress_(done, total); }
  bool Cancelled() const override { return stop_.stop_requested(); }

 private:
  absl::Status Deliver(const std::shared_ptr<const v1::Provenance>& provenance,
                       v1::Result result) override {
    on_reply_({provenance, std::move(result)});
    return UnlessCancelled(Cancelled());
  }

  OnReply on_reply_;
  OnProgress on_progress_;
  const std::stop_token& stop_;
};

}  // namespace

absl::StatusOr<v1::ListModelsResponse> LocalService::ListModels() const {
  return plume::ListModels(*engine_);
}

absl::Status LocalService::Call(const google::protobuf::Message& request, OnReply on_reply,
                                OnProgress on_progress, const std::stop_token& stop) const {
  LocalCall call(on_reply, on_progress, stop);
  return Handle(*engine_, request, call);
}

}  // namespace plume
