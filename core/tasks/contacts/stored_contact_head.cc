#include "core/tasks/contacts/stored_contact_head.h"

#include "core/base/status.h"

namespace plume {

StoredHead ToStored(const ContactHead& head, size_t layers) {
  StoredHead stored = {.kind = kContactHeadKind};
  stored.tensors["weight"] = Matrix::Map(head.weights.data(), layers, head.weights.size() / layers);
  stored.tensors["bias"] = Matrix::Constant(1, 1, head.bias);
  return stored;
}

absl::Status AttachContactHead(StoredHead stored, Transformer& model, LoadedHead& /*loaded*/) {
  PLUME_ASSIGN_OR_RETURN(const Matrix weight,
                         stored.Take("weight", model.info.layers, model.info.heads));
  PLUME_ASSIGN_OR_RETURN(const Matrix bias, stored.Take("bias", 1, 1));
  model.contact_head = {{weight.data(), weight.data() + weight.size()}, bias(0, 0)};
  model.info.contacts = absl::OkStatus();
  return absl::OkStatus();
}

}  // namespace plume
