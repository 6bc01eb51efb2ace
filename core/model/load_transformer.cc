#include "core/model/load_transformer.h"

#include "core/base/status.h"
#include "core/model/families.h"

namespace plume {

absl::StatusOr<Transformer> LoadTransformer(const ModelFiles& model, const WeightFiles& files) {
  WeightReader reader(files);
  const bool esmc = IsEsmc(reader);
  absl::StatusOr<TransformerConfig> config = TransformerConfig();
  if (!model.config.empty()) {
    PLUME_ASSIGN_OR_RETURN(const MappedFile text, MappedFile::Open(model.config));
    config = esmc ? ParseEsmcConfig(text.bytes()) : ParseEsmConfig(text.bytes());
    PLUME_RETURN_IF_ERROR(At(model.config.string(), config.status()));
  } else if (!esmc) {
    return InvalidArgument(model.Place(), " needs a config.json beside it");
  }
  absl::StatusOr<Transformer> weights = (esmc ? ReadEsmc : ReadEsm)(*config, reader);
  if (!weights.ok()) return At(model.Place(), weights.status());
  return weights;
}

}  // namespace plume
