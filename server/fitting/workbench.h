#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/models.h"
#include "server/options.h"

namespace plume {

// One encoder and the compute threads, for fitting a head in this process.
struct Workbench {
  // Of options.models[0].
  static absl::StatusOr<std::unique_ptr<Workbench>> Open(const ServerOptions& options);

  ThreadPool pool;
  Models models;
  Encoder* encoder = nullptr;
  EncoderIdentity identity;
};

}  // namespace plume
