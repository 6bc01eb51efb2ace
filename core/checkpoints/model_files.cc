#include "core/checkpoints/model_files.h"

#include <array>
#include <optional>
#include <utility>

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
    "pytorch_model.bin",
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
  PLUME_RETURN_IF_ERROR(FindModel(pinned, {kConfig}, options).status());
  files.config = files.folder.path / kConfig;
  return files;
}

}  // namespace plume
