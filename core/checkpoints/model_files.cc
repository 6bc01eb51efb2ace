#include "core/checkpoints/model_files.h"

#include <array>
#include <optional>
#include <utility>

#include <nlohmann/json.hpp>
#include <set>
#include "absl/crc/crc32c.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/checkpoints/mapped_file.h"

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

struct Found {
  ModelFolder folder;
  std::string file;
};

absl::StatusOr<Found> FindWeights(const std::string& model, const HubOptions& options) {
  absl::Status first_refusal;
  for (const std::string_view file : kWeightFiles) {
    absl::StatusOr<ModelFolder> folder = FindModel(model, {std::string(file)}, options);
    if (folder.ok()) return Found{*std::move(folder), std::string(file)};
    if (!absl::IsNotFound(folder.status())) return folder.status();
    first_refusal.Update(folder.status());
  }
  return absl::NotFoundError(absl::StrCat(first_refusal.message(),
                                          ". Weights are read from one of ",
                                          absl::StrJoin(kWeightFiles, ", ")));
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

absl::StatusOr<ModelFiles> FindModelFiles(const std::string& model, const HubOptions& options) {
  if (std::error_code error; fs::is_regular_file(model, error)) {
    const fs::path folder = fs::path(model).parent_path();
    return ModelFiles{
        {folder}, fs::exists(folder / kConfig, error) ? folder / kConfig : "", {model}};
  }
  // The cache is searched for every layout before the hub is asked for the first.
  HubOptions cached = options;
  cached.offline = true;
  absl::StatusOr<Found> found = FindWeights(model, options.refresh ? options : cached);
  if (!found.ok() && !options.refresh) found = FindWeights(model, options);
  PLUME_RETURN_IF_ERROR(found.status());

  ModelFiles files = {.folder = found->folder, .weights = {found->folder.path / found->file}};
  if (fs::path(found->file).has_parent_path()) return files;
  const std::string& commit = files.folder.revision;
  const std::string pinned =
      commit.empty() ? model : model.substr(0, model.find('@')) + "@" + commit;
  std::vector<std::string> others;
  if (found->file.ends_with(".index.json")) {
    PLUME_ASSIGN_OR_RETURN(others, ShardsOf(files.weights[0]));
    files.weights.clear();
    for (const std::string& shard : others) files.weights.push_back(files.folder.path / shard);
  }
  others.insert(others.begin(), kConfig);
  PLUME_RETURN_IF_ERROR(FindModel(pinned, others, options).status());
  files.config = files.folder.path / kConfig;
  return files;
}

}  // namespace plume
