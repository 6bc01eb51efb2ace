// libFuzzer targets for the parsers that Plume has of its own and for request validation.
// FUZZ_TARGET picks one; run.sh builds and runs them all.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "absl/strings/str_cat.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/record_keys.h"
#include "core/checkpoints/pickle.h"
#include "core/checkpoints/safetensors.h"
#include "core/checkpoints/torch_archive.h"
#include "core/model/transformer_config.h"
#include "core/sequences/protein.h"
#include "server/handlers/queries.h"
#include "server/tensors/operations.h"

namespace plume {
namespace {

void Safetensors(std::string_view data) {
  const auto tensors = ParseSafetensors(data);
  if (!tensors.ok()) return;
  for (const auto& [name, tensor] : *tensors) {
    CHECK(tensor.bytes.begin() >= data.begin() && tensor.bytes.end() <= data.end());
  }
}

void Pickle(std::string_view data) {
  const auto tensors = ParsePickledTensors(data);
  if (!tensors.ok()) return;
  for (const auto& [name, tensor] : *tensors) {
    CHECK_LE(tensor.offset + tensor.extent, tensor.storage_elements);
  }
}

void Torch(std::string_view data) {
  std::string buffer;
  for (const auto& [name, tensor] : ParseTorchArchive(data).value_or(LazyTensors())) {
    CHECK_LE(tensor.read(buffer).value_or("").size(), data.size());
  }
}

void Config(std::string_view data) {
  const auto config = ParseEsmConfig(data);
  CHECK(!config.ok() || (config->width >= config->heads && config->width / config->heads % 2 == 0));
  CHECK_GT(ParseEsmcConfig(data).value_or(TransformerConfig()).rope_theta, 0);
}

void Fasta(std::string_view data) {
  static const int file = memfd_create("fasta", 0);
  CHECK(ftruncate(file, 0) == 0 && pwrite(file, data.data(), data.size(), 0) == std::ssize(data));
  auto reader = FastaReader::Open(absl::StrCat("/proc/self/fd/", file));
  RecordKeys keys;
  while (reader.ok()) {
    const std::optional<Record> record = reader->Next().value_or(std::nullopt);
    if (!record) return;
    const std::string key = keys.Assign(record->header, record->line).key;
    CHECK(!key.empty() && key.front() != '.' && key.find_first_of("/\\ ") == std::string::npos);
    const auto protein = ParseProtein(record->sequence, 100);
    CHECK(!protein.ok() || (!protein->residues.empty() && protein->residues.size() <= 100));
  }
}

void Requests(std::string_view data) {
  const ModelInfo model = {.layers = 3, .classifier = absl::NotFoundError("none")};
  if (v1::EmbedRequest request; request.ParseFromString(data)) {
    for (const size_t layer : ToQuery(request, model).value_or(Query()).layers) CHECK_LE(layer, 3);
  }
  if (v1::PredictContactsRequest request; request.ParseFromString(data)) {
    const auto query = ToQuery(request, model);
    CHECK(!query.ok() || query->contacts());
  }
}

void Tensors(std::string_view data) {
  inference::ModelInferRequest request;
  if (!request.ParseFromString(data)) return;
  for (const TensorOperation& operation : TensorOperations()) {
    inference::ModelInferResponse response;
    auto call = TensorCall::Parse(request, operation.signature, 1, response);
    if (call.ok() && (call->is_double() ? operation.in_double : operation.in_float)(*call).ok()) {
      CHECK_GT(response.raw_output_contents_size(), 0);
    }
  }
  inference::ModelInferResponse response;
  const Signature strings = {.inputs = {{"sequences", "BYTES", "B"}}};
  if (const auto call = TensorCall::Parse(request, strings, 1, response); call.ok()) {
    CHECK_EQ(call->Strings("sequences").size(), call->Length('B'));
  }
}

}  // namespace
}  // namespace plume

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = [] {
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
    return std::map<std::string, void (*)(std::string_view)>{{"safetensors", plume::Safetensors},
                                                             {"pickle", plume::Pickle},
                                                             {"torch", plume::Torch},
                                                             {"config", plume::Config},
                                                             {"fasta", plume::Fasta},
                                                             {"requests", plume::Requests},
                                                             {"tensors", plume::Tensors}}
        .at(std::getenv("FUZZ_TARGET"));
  }();
  target({data, size});
  return 0;
}
