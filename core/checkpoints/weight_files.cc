#include "core/checkpoints/weight_files.h"

#include <utility>

#include "core/base/status.h"
#include "core/checkpoints/safetensors.h"
#include "core/checkpoints/torch_archive.h"

namespace plume {
namespace {

absl::StatusOr<LazyTensors> Parse(const std::filesystem::path& path, std::string_view file) {
  if (file.starts_with("version https://git-lfs")) {
    return InvalidArgument("this is a Git LFS pointer, not the weights; run `git lfs pull`");
  }
  if (path.extension() != ".safetensors") return ParseTorchArchive(file);
  PLUME_ASSIGN_OR_RETURN(const StoredTensors stored, ParseSafetensors(file));
  LazyTensors tensors;
  for (const auto& [name, tensor] : stored) {
    tensors[name] = {tensor.dtype, tensor.shape,
                     [bytes = tensor.bytes](std::string& /*buffer*/) { return bytes; }};
  }
  return tensors;
}

}  // namespace

absl::StatusOr<WeightFiles> OpenWeightFiles(const std::vector<std::filesystem::path>& paths) {
  WeightFiles files;
  for (const std::filesystem::path& path : paths) {
    PLUME_ASSIGN_OR_RETURN(MappedFile mapping, MappedFile::Open(path));
    absl::StatusOr<LazyTensors> tensors = Parse(path, mapping.bytes());
    PLUME_RETURN_IF_ERROR(At(path.string(), tensors.status()));
    files.mappings.push_back(std::move(mapping));
    files.tensors.merge(*tensors);
    if (!tensors->empty()) {
      return InvalidArgument(path.string(), ": tensor '", tensors->begin()->first,
                             "' is in an earlier file too");
    }
  }
  return files;
}

}  // namespace plume
