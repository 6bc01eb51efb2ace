#include "client/native/local_model.h"

#include <google/protobuf/json/json.h>

#include <functional>
#include <tuple>

#include "client/flags/engine_flags.h"
#include "client/flags/fitting_flags.h"
#include "client/jobs/training_data.h"
#include "core/base/status.h"
#include "core/tasks/catalogue.h"
#include "proto/api.h"

namespace plume::native {
namespace {

namespace protobuf = google::protobuf;

absl::Status ReadFlags(const LocalModel::Strings& flags,
                       absl::FunctionRef<void(CLI::App&)> define) try {
  CLI::App command;
  command.set_help_flag();
  define(command);
  command.parse(LocalModel::Strings(flags.rbegin(), flags.rend()));
  return absl::OkStatus();
} catch (const CLI::ParseError& error) {
  return InvalidArgument(error.what());
}

}  // namespace

LocalModel::~LocalModel() {
  // After a fork its threads are gone, and it would wait for them for ever.
  if (getpid() != process_) std::ignore = service_.release();
}

absl::Status LocalModel::Load(const Strings& models, const Strings& heads, const Strings& flags,
                              Task& task) {
  // These limits keep a server's callers from each other. Here there is only one.
  constexpr size_t kNoLimit = size_t{1} << 40U;
  EngineOptions options = {.models = models,
                           .heads = heads,
                           .call_limits = {.max_sequences = kNoLimit, .max_residues = kNoLimit},
                           .admission = {kNoLimit, kNoLimit}};
  PLUME_RETURN_IF_ERROR(
      ReadFlags(flags, [&](CLI::App& command) { AddComputeFlags(command, options); }));
  options.reporter = task.reporter();
  PLUME_ASSIGN_OR_RETURN(auto engine, Engine::Start(options, AllTasks()));
  service_ = std::make_unique<LocalService>(std::move(engine));
  return absl::OkStatus();
}

absl::Status LocalModel::Call(const std::string& method, const std::string& request_json,
                              Task& task) const {
  const protobuf::MethodDescriptor* called = PlumeApi().FindMethodByName(method);
  if (called == nullptr) return InvalidArgument("there is no call ", method);
  const std::unique_ptr<protobuf::Message> request = NewRequest(*called);
  PLUME_RETURN_IF_ERROR(protobuf::json::JsonStringToMessage(request_json, request.get()));
  return service_->Call(
      *request, [&](Reply reply) { task.Add(std::move(reply)); },
      std::bind_front(task.reporter().progress, "sites"), task.stop_token());
}

absl::StatusOr<const LoadedModel*> LocalModel::ToFit(const std::string& output) const {
  PLUME_RETURN_IF_ERROR(CheckHeadDestination(output));
  return service_->engine().models().Find("", ModelInput::kSequences);
}

absl::Status LocalModel::FitLabels(const std::string& table, const std::string& output,
                                   const Strings& flags, Task& task) const {
  const Reporter reporter = task.reporter();
  Engine& engine = service_->engine();
  LabelJob job = {.output = output};
  PLUME_RETURN_IF_ERROR(ReadFlags(flags, [&](CLI::App& command) { AddLabelFlags(command, job); }));
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model, ToFit(output));
  PLUME_ASSIGN_OR_RETURN(job.rows, ReadTrainingRows(table, reporter));
  PLUME_ASSIGN_OR_RETURN(const LabelData data,
                         PrepareLabels(job, engine.options().limits, reporter));
  return plume::FitLabels(engine, *model, job, data, reporter);
}

absl::Status LocalModel::FitContacts(const Strings& structures, const std::string& output,
                                     const Strings& flags, Task& task) const {
  const Reporter reporter = task.reporter();
  ContactJob job = {.output = output};
  std::string chain;
  PLUME_RETURN_IF_ERROR(
      ReadFlags(flags, [&](CLI::App& command) { AddContactFlags(command, job, chain); }));
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model, ToFit(output));
  PLUME_ASSIGN_OR_RETURN(job.chains, ReadTrainingChains(structures, chain, reporter));
  return plume::FitContacts(service_->engine(), *model, job, reporter);
}

}  // namespace plume::native
