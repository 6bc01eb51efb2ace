#include "core/model/load_transformer.h"

#include "core/base/status.h"
#include "core/model/families.h"
#include "core/model/tokenizer_files.h"

namespace plume {

namespace {

absl::StatusOr<TransformerConfig> ReadDescription(
    const ModelFiles& model, absl::StatusOr<TransformerConfig> (*parse)(std::string_view text)) {
  if (model.config.empty()) return TransformerConfig();
  PLUME_ASSIGN_OR_RETURN(const MappedFile text, MappedFile::Open(model.config));
  absl::StatusOr<TransformerConfig> config = parse(text.bytes());
  PLUME_RETURN_IF_ERROR(At(model.config.string(), config.status()));
  PLUME_RETURN_IF_ERROR(CheckTokenizer(model.folder.path));
  return config;
}

}  // namespace

absl::StatusOr<Transformer> LoadTransformer(const ModelFiles& model, const WeightFiles& files) {
  WeightReader reader(files);
  const bool esmc = IsEsmc(reader);
  if (model.config.empty() && !esmc) {
    return InvalidArgument(model.Place(), " needs a config.json beside it");
  }
  PLUME_ASSIGN_OR_RETURN(const TransformerConfig config,
                         ReadDescription(model, esmc ? ParseEsmcConfig : ParseEsmConfig));
  absl::StatusOr<Transformer> weights = (esmc ? ReadEsmc : ReadEsm)(config, reader);
  if (!weights.ok()) return At(model.Place(), weights.status());
  return weights;
}

absl::Status CheckDownload(const ModelFiles& model) {
  if (model.weights.empty()) return ReadDescription(model, ParseAnyConfig).status();
  PLUME_ASSIGN_OR_RETURN(const WeightFiles files, OpenWeightFiles(model.weights));
  // Weights without a config may be a structure encoder's.
  return model.config.empty() ? absl::OkStatus() : LoadTransformer(model, files).status();
}

}  // namespace plume
