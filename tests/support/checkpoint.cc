#include "tests/support/checkpoint.h"

#include <deque>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/backend/cpu/cpu_backend.h"
#include "core/base/status.h"
#include "tests/support/support.h"

namespace plume {

Checkpoint::Checkpoint() {
  const std::filesystem::path folder = kTinyModel;
  config = nlohmann::json::parse(ReadFile(folder / "config.json"));
  const TensorFile file = Must(OpenSafetensors(folder / "model.safetensors"));
  for (const auto& [name, tensor] : file.tensors) {
    tensors[name] = {tensor.shape, FromBytes<float>(tensor.bytes)};
  }
}

void Checkpoint::Rename(const std::string& from, const std::string& to) {
  std::map<std::string, Tensor> renamed;
  for (const auto& [name, tensor] : tensors)
    renamed[absl::StrReplaceAll(name, {{from, to}})] = tensor;
  CHECK(!std::ranges::equal(std::views::keys(renamed), std::views::keys(tensors))) << from;
  tensors = renamed;
}

void Checkpoint::Remove(const std::string& part_of_name) {
  const auto matches = [&](const auto& entry) {
    return absl::StrContains(entry.first, part_of_name);
  };
  CHECK_GT(std::erase_if(tensors, matches), 0) << part_of_name;
}

std::string Checkpoint::Save(size_t misalignment) const {
  nlohmann::json entries;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const size_t begin = data.size();
    data.append(reinterpret_cast<const char*>(tensor.values.data()), 4 * tensor.values.size());
    entries[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  std::string header = entries.dump();
  header.append(8 - header.size() % 8 + misalignment, ' ');
  const std::filesystem::path folder = NewFolder();
  WriteFile(folder / "config.json", config.dump());
  WriteFile(folder / "model.safetensors", SafetensorsFile(header, data));
  return folder;
}

absl::StatusOr<Transformer> LoadFolder(const std::string& folder) {
  static std::deque<WeightFiles> open;
  PLUME_ASSIGN_OR_RETURN(const ModelFiles model, FindModelFiles(folder, {}));
  PLUME_ASSIGN_OR_RETURN(open.emplace_back(), OpenWeightFiles(model.weights));
  return LoadTransformer(model, open.back());
}

EncoderResults RunBatch(Backend& backend, const Transformer& model,
                        const std::vector<EncoderInput>& inputs, int layers_before_stop) {
  const auto stop = [&] { return layers_before_stop-- == 0; };
  return Compute(backend, backend.capacity().workers - 1, *Must(backend.Load(model)), inputs, stop)
      .get();
}

EncoderResults RunBatch(const Transformer& model, const std::vector<EncoderInput>& inputs) {
  return RunBatch(*Must(CpuBackend::Create({.threads = 1})), model, inputs);
}

std::string SafetensorsFile(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header + data;
}

}  // namespace plume
