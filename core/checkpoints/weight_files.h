#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/checkpoints/lazy_tensor.h"
#include "core/checkpoints/mapped_file.h"

namespace plume {

inline constexpr std::string_view kHowToMerge =
    "merge it in Python, with PeftModel.from_pretrained(base, "
    "adapter).merge_and_unload().save_pretrained(NEW_FOLDER), and give that folder";

// The tensors of a model, from one file or several, and the mappings that they are read from.
struct WeightFiles {
  void ReleasePages() const {
    for (const MappedFile& mapping : mappings) mapping.ReleasePages();
  }

  std::vector<MappedFile> mappings;
  LazyTensors tensors;
};

// A file is safetensors if its name ends so, and otherwise PyTorch's.
absl::StatusOr<WeightFiles> OpenWeightFiles(const std::vector<std::filesystem::path>& paths);

}  // namespace plume
