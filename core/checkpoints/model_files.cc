#include "core/checkpoints/model_files.h"

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/checkpoints/mapped_file.h"
#include "core/checkpoints/weight_files.h"

namespace plume {
namespace {

namespace fs = std::filesystem;

constexpr const char* kConfig = "config.json";

// In order of preference. Those at the top of a repository come with a config.json.
constexpr auto kWeightFiles = std::to_array<std::string_view>({
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "data/weights/esmc_300m_2024_12_v0.pth",
    "data/weights/esmc_600m_2024_12_v0.pth",
    "data/weights/esm3_structure_encoder_v0.safetensors",
    "data/weights/esm3_structure_encoder_v0.pth",
});

// What else says how a model computes. All are small.
constexpr auto kTokenizerFiles = std::to_array(
    {"vocab.txt", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"});

// transformers would apply it to the weights.
absl::Status CheckNoAdapter(ModelSource& source) {
  const absl::Status found = source.Find("adapter_config.json");
  if (!found.ok()) return absl::IsNotFound(found) ? absl::OkStatus() : found;
  return InvalidArgument(
      "the model has an adapter_config.json, so it is a PEFT adapter, such as "
      "LoRA, which Plume does not apply; ",
      kHowToMerge);
}

absl::StatusOr<std::string> FindWeights(ModelSource& source) {
  absl::Status first_refusal;
  for (const std::string_view file : kWeightFiles) {
    absl::Status found = source.Find(std::string(file));
    if (found.ok()) return std::string(file);
    if (!absl::IsNotFound(found)) return found;
    first_refusal.Update(found);
  }
  return absl::NotFoundError(absl::StrCat(first_refusal.message(),
                                          ". Weights are read from one of ",
                                          absl::StrJoin(kWeightFiles, ", ")));
}

absl::Status FetchDescription(ModelSource& source) {
  for (const char* file : kTokenizerFiles) {
    if (absl::Status status = source.Fetch(file); !absl::IsNotFound(status)) {
      PLUME_RETURN_IF_ERROR(status);
    }
  }
  return source.Fetch(kConfig);
}

// Their names become parts of paths and URLs, so only plain ones are accepted.
absl::StatusOr<std::vector<std::string>> ShardsOf(const fs::path& index) try {
  constexpr size_t kMostShards = 1000;
  PLUME_ASSIGN_OR_RETURN(const MappedFile text, MappedFile::Open(index));
  const nlohmann::json fields = nlohmann::json::parse(text.bytes());
  std::set<std::string> shards;
  for (const nlohmann::json& shard : fields.at("weight_map"))
    shards.insert(shard.get<std::string>());
  if (shards.empty() || shards.size() > kMostShards || !std::ranges::all_of(shards, IsPlainName)) {
    return InvalidArgument(index.string(), " must name 1 to ", kMostShards,
                           " files in its own folder");
  }
  return std::vector(shards.begin(), shards.end());
} catch (const nlohmann::json::exception& error) {
  return InvalidArgument(index.string(), " is not an index of shards: ", error.what());
}

absl::StatusOr<ModelFiles> Gather(const std::string& model, const HubOptions& options,
                                  CheckFiles check) {
  PLUME_ASSIGN_OR_RETURN(ModelSource source, ModelSource::Open(model, options));
  PLUME_RETURN_IF_ERROR(At(model, CheckNoAdapter(source)));
  PLUME_ASSIGN_OR_RETURN(const std::string found, FindWeights(source));
  ModelFiles files = {source.folder()};
  if (!fs::path(found).has_parent_path()) {
    PLUME_RETURN_IF_ERROR(FetchDescription(source));
    files.config = files.folder.path / kConfig;
    if (source.downloads()) PLUME_RETURN_IF_ERROR(check(files));
  }
  std::vector<std::string> weights = {found};
  if (found.ends_with(".index.json")) {
    PLUME_RETURN_IF_ERROR(source.Fetch(found));
    PLUME_ASSIGN_OR_RETURN(weights, ShardsOf(files.folder.path / found));
  }
  for (const std::string& file : weights) {
    PLUME_RETURN_IF_ERROR(source.Fetch(file));
    files.weights.push_back(files.folder.path / file);
  }
  if (source.downloads()) {
    PLUME_RETURN_IF_ERROR(check(files));
    PLUME_RETURN_IF_ERROR(source.Keep());
  }
  return files;
}

}  // namespace

absl::StatusOr<std::string> ModelFiles::Checksum() const {
  std::vector<fs::path> paths = weights;
  if (!config.empty()) paths.insert(paths.begin(), config);
  return ChecksumOf(paths);
}

absl::StatusOr<std::string> ChecksumOf(const std::vector<fs::path>& paths) {
  constexpr size_t kStep = size_t{8} << 20;
  absl::crc32c_t sum{0};
  for (const fs::path& path : paths) {
    PLUME_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
    for (size_t offset = 0; offset < file.bytes().size(); offset += kStep) {
      sum = absl::ExtendCrc32c(sum, file.bytes().substr(offset, kStep));
      file.ReleasePages();
    }
  }
  return absl::StrCat("crc32c:", sum);
}

absl::StatusOr<ModelFiles> FindModelFiles(const std::string& model, const HubOptions& options,
                                          CheckFiles check) {
  if (std::error_code error; fs::is_regular_file(model, error)) {
    const fs::path folder = fs::path(model).parent_path();
    PLUME_ASSIGN_OR_RETURN(ModelSource source, ModelSource::Open(folder / ".", options));
    PLUME_RETURN_IF_ERROR(At(model, CheckNoAdapter(source)));
    return ModelFiles{{folder}, source.Find(kConfig).ok() ? folder / kConfig : "", {model}};
  }
  if (!options.refresh) {
    HubOptions cached = options;
    cached.offline = true;
    absl::StatusOr<ModelFiles> files = Gather(model, cached, check);
    if (!absl::IsNotFound(files.status())) return files;
  }
  return Gather(model, options, check);
}

}  // namespace plume
