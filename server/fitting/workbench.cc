#include "server/fitting/workbench.h"

#include <filesystem>

#include "core/base/status.h"

namespace plume {

absl::StatusOr<std::unique_ptr<Workbench>> Workbench::Open(const ServerOptions& options) {
  PLUME_ASSIGN_OR_RETURN(const size_t threads, PrepareToCompute(options));
  std::unique_ptr<Workbench> bench(new Workbench{.pool = ThreadPool(threads)});
  PLUME_ASSIGN_OR_RETURN(bench->models, Models::Load(options, bench->pool));
  const std::string& name = options.models[0];
  PLUME_ASSIGN_OR_RETURN(const ServedModel* model,
                         bench->models.Find(name, ModelInput::kSequences));
  bench->encoder = model->encoder.get();
  const std::string& revision = model->description.revision();
  bench->identity = {revision.empty() ? std::filesystem::absolute(name).lexically_normal().string()
                                      : name.substr(0, name.find('@')),
                     revision};
  PLUME_ASSIGN_OR_RETURN(bench->identity.checksum, model->files.Checksum());
  return bench;
}

}  // namespace plume
