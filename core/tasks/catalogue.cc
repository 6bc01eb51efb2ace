#include "core/tasks/catalogue.h"

#include "core/tasks/contacts/stored_contact_head.h"
#include "core/tasks/labels/annotate.h"
#include "core/tasks/structure/tokenize_structure.h"

namespace plume {

Catalogue AllTasks() {
  return {.heads = {{kLabelHeadKind, /*one_per_model=*/false, AttachLabelHead},
                    {kContactHeadKind, /*one_per_model=*/true, AttachContactHead}},
          .host_models = {{IsStructureEncoder, LoadStructureModel}}};
}

}  // namespace plume
