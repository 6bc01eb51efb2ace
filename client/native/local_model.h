#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "client/native/task.h"
#include "client/rpc/local_service.h"

namespace plume::native {

// What a Python Model does, each as the work of a task. Load comes first, and once. `flags` are
// those of the commands, as in "--threads=2".
class LocalModel {
 public:
  using Strings = std::vector<std::string>;

  ~LocalModel();

  absl::Status Load(const Strings& models, const Strings& heads, const Strings& flags, Task& task);

  absl::Status Call(const std::string& method, const std::string& request_json, Task& task) const;
  absl::Status FitLabels(const std::string& table, const std::string& output, const Strings& flags,
                         Task& task) const;
  absl::Status FitContacts(const Strings& structures, const std::string& output,
                           const Strings& flags, Task& task) const;

  const Service& service() const { return *service_; }

 private:
  absl::StatusOr<const LoadedModel*> ToFit(const std::string& output) const;

  std::unique_ptr<LocalService> service_;
  pid_t process_ = getpid();
};

}  // namespace plume::native
