// TokenizeStructure.

#include "core/tasks/structure/tokenize_structure.h"
#include "server/handlers/handler.h"
#include "server/handlers/results.h"

namespace plume {
namespace {

v1::Result ToMessage(const StructureTokens& result, bool with_latents) {
  const size_t length = result.tokens.size();
  v1::Result message;
  message.set_input_length(length);
  if (result.unframed > 0) {
    v1::Notice& notice = *message.add_notices();
    notice.set_kind(v1::NOTICE_KIND_ATOMS_MISSING);
    notice.set_message(absl::StrCat("N, CA or C is missing in ", result.unframed, " of ", length,
                                    " residues, which get one fixed token"));
  }
  AddTensor(message, "tokens", v1::DATA_TYPE_INT32, {length}, result.tokens);
  if (with_latents) {
    AddTensor(message, "latents", v1::DATA_TYPE_FLOAT32,
              {length, static_cast<size_t>(result.latents.cols())}, result.latents);
  }
  return message;
}

absl::Status Tokenize(Engine& engine, const v1::TokenizeStructureRequest& request, Call& call) {
  PLUME_ASSIGN_OR_RETURN(const LoadedModel* model,
                         engine.models().Find(request.model(), ModelInput::kStructures));
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(request.backbones_size(), 0));
  std::vector<Backbone> backbones;
  for (const v1::Backbone& given : request.backbones()) {
    backbones.push_back({given.coordinates(), given.residue_numbers()});
  }
  call.Describe(*model);
  const auto deliver = [&](const absl::StatusOr<StructureTokens>& result) {
    if (!result.ok()) return call.Send(result.status());
    return call.Send(ToMessage(*result, request.latents()));
  };
  return TokenizeStructures(engine, *model, backbones, deliver, call.still_waiting());
}

const Handler kTokenize(Tokenize);

}  // namespace
}  // namespace plume
