#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/backend/backend.h"
#include "core/model/load_transformer.h"

namespace plume {

// The tiny model, to be changed and saved as another.
struct Checkpoint {
  struct Tensor {
    std::vector<size_t> shape;
    std::vector<float> values;
  };

  Checkpoint();

  // Replaces `from` in every name that has it.
  void Rename(const std::string& from, const std::string& to);
  void Remove(const std::string& part_of_name);

  // Returns a new folder. The tensors start `misalignment` bytes after a multiple of 8.
  std::string Save(size_t misalignment = 0) const;

  nlohmann::json config;
  std::map<std::string, Tensor> tensors;
};

// Its files stay open for good.
absl::StatusOr<Transformer> LoadFolder(const std::string& folder);

// One batch on the last worker, which is abandoned after `layers_before_stop`.
EncoderResults RunBatch(Backend& backend, const Transformer& model,
                        const std::vector<EncoderInput>& inputs, int layers_before_stop = 100);

// On the CPU.
EncoderResults RunBatch(const Transformer& model, const std::vector<EncoderInput>& inputs);

std::string SafetensorsFile(const std::string& header, const std::string& data);

}  // namespace plume
