#include "core/checkpoints/weight_files.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/checkpoints/safetensors.h"
#include "core/checkpoints/torch_archive.h"

namespace plume {
namespace {

// Every format has its tensors' names near its start, even a pickle that Plume cannot follow.
absl::Status CheckIsOurs(std::string_view file) {
  const std::string_view start = file.substr(0, size_t{1} << 16);
  if (absl::StrContains(start, ".self_attn_layer_norm.")) {
    return InvalidArgument(
        "this is a checkpoint of fair-esm, and Plume reads those of transformers; give the model's "
        "hub id, such as facebook/esm2_t6_8M_UR50D, or convert it with transformers' "
        "convert_esm.py");
  }
  if (absl::StrContains(start, ".lora_A.")) {
    return InvalidArgument("it has the tensors of a LoRA adapter; ", kHowToMerge);
  }
  return absl::OkStatus();
}

// DataParallel, torch.compile and trainers put the model inside another, and so before its names.
void RemoveWrappers(LazyTensors& tensors) {
  for (const std::string_view wrapper : {"module.", "_orig_mod.", "model."}) {
    const auto wrapped = [&](const auto& entry) { return entry.first.starts_with(wrapper); };
    if (tensors.empty() || !std::ranges::all_of(tensors, wrapped)) continue;
    for (auto& [name, tensor] : std::exchange(tensors, {})) {
      tensors[name.substr(wrapper.size())] = std::move(tensor);
    }
    return RemoveWrappers(tensors);
  }
}

absl::StatusOr<LazyTensors> Parse(const std::filesystem::path& path, std::string_view file) {
  if (file.starts_with("version https://git-lfs")) {
    return InvalidArgument("this is a Git LFS pointer, not the weights; run `git lfs pull`");
  }
  PLUME_RETURN_IF_ERROR(CheckIsOurs(file));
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
  RemoveWrappers(files.tensors);
  return files;
}

}  // namespace plume
