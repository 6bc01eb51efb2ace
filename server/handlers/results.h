// What the handlers' result messages have in common.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "core/sequences/protein.h"
#include "core/tasks/embed/protein_job.h"
#include "plume/v1/result.pb.h"

namespace plume {

// The residues, how they were read and computed, and the notices.
v1::Result Describe(const ProteinResult& result);
v1::Result Describe(const Protein& protein, const ModelInfo& model);

template <typename Values>
void AddTensor(v1::Result& message, const char* name, v1::DataType type,
               const std::vector<size_t>& shape, const Values& values) {
  v1::Tensor& tensor = *message.add_tensors();
  tensor.set_name(name);
  tensor.set_data_type(type);
  tensor.mutable_shape()->Add(shape.begin(), shape.end());
  tensor.mutable_data()->assign(reinterpret_cast<const char*>(values.data()),
                                values.size() * sizeof(*values.data()));
}

v1::Error ToError(const absl::Status& status);

}  // namespace plume
