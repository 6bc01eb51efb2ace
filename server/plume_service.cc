#include "server/plume_service.h"

#include <utility>

#include "core/backend/cpu/kernels/instruction_sets.h"
#include "core/base/status.h"
#include "core/base/version.h"
#include "server/queries.h"
#include "server/result_stream.h"
#include "server/results.h"

namespace plume {
namespace {

v1::Provenance ProvenanceOf(const ServedModel& model, const Query& query = {}) {
  v1::Provenance provenance;
  *provenance.mutable_model() = model.description;
  provenance.set_instruction_set(CurrentInstructionSet());
  provenance.set_plume_version(kVersion);
  provenance.mutable_layers()->Add(query.layers.begin(), query.layers.end());
  return provenance;
}

template <typename Request>
absl::StatusOr<std::vector<std::string_view>> SequencesOf(const Request& request,
                                                          const Engine& engine) {
  PLUME_RETURN_IF_ERROR(engine.CheckCallSize(request.sequences_size(), 0));
  return std::vector<std::string_view>(request.sequences().begin(), request.sequences().end());
}

auto StillWaiting(const grpc::ServerContext& context) {
  return [&context] { return UnlessCancelled(context.IsCancelled()); };
}

}  // namespace

template <typename Request, typename Response>
absl::Status PlumeService::Answer(grpc::ServerContext& context, const Request& request,
                                  v1::DataType type, grpc::ServerWriter<Response>& writer) {
  PLUME_ASSIGN_OR_RETURN(const ServedModel* model,
                         models_.Find(request.model(), ModelInput::kSequences));
  PLUME_ASSIGN_OR_RETURN(const Query query, ToQuery(request, model->encoder->info()));
  PLUME_ASSIGN_OR_RETURN(const auto sequences, SequencesOf(request, engine_));
  if (const absl::Status& head = model->encoder->info().contacts; query.contacts() && !head.ok()) {
    return {head.code(),
            absl::StrCat(head.message(),
                         "; fit one with `plume fit-contacts` and give it with --head")};
  }
  ResultStream stream(writer, ProvenanceOf(*model, query));
  const auto deliver = [&](absl::StatusOr<ProteinResult> result) {
    if (!result.ok()) return stream.Send(result.status());
    // Frees the result before a slow reader is waited for.
    absl::StatusOr<v1::Result> message =
        ToMessage(std::exchange(*result, {}), query, model->encoder->info(), type);
    return stream.Send(std::move(message));
  };
  return engine_.Compute(*model, sequences, query, {deliver, StillWaiting(context)});
}

grpc::Status PlumeService::ListModels(grpc::ServerContext* context,
                                      const v1::ListModelsRequest* /*request*/,
                                      v1::ListModelsResponse* response) {
  return gate_.Pass("ListModels", *context, [&] {
    for (const ServedModel& model : models_.all()) *response->add_models() = model.description;
    return absl::OkStatus();
  });
}

grpc::Status PlumeService::Embed(grpc::ServerContext* context, const v1::EmbedRequest* request,
                                 grpc::ServerWriter<v1::EmbedResponse>* writer) {
  return gate_.Pass("Embed", *context,
                    [&] { return Answer(*context, *request, request->data_type(), *writer); });
}

grpc::Status PlumeService::PredictContacts(
    grpc::ServerContext* context, const v1::PredictContactsRequest* request,
    grpc::ServerWriter<v1::PredictContactsResponse>* writer) {
  return gate_.Pass("PredictContacts", *context,
                    [&] { return Answer(*context, *request, v1::DATA_TYPE_FLOAT32, *writer); });
}

grpc::Status PlumeService::Classify(grpc::ServerContext* context,
                                    const v1::ClassifyRequest* request,
                                    grpc::ServerWriter<v1::ClassifyResponse>* writer) {
  return gate_.Pass("Classify", *context,
                    [&] { return Answer(*context, *request, v1::DATA_TYPE_FLOAT32, *writer); });
}

grpc::Status PlumeService::ScoreVariants(grpc::ServerContext* context,
                                         const v1::ScoreVariantsRequest* request,
                                         grpc::ServerWriter<v1::ScoreVariantsResponse>* writer) {
  return gate_.Pass("ScoreVariants", *context, [&]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const ServedModel* model,
                           models_.Find(request->model(), ModelInput::kSequences));
    PLUME_ASSIGN_OR_RETURN(const ScoringMethod method, ToMethod(request->method()));
    // A variant counts as one residue.
    PLUME_RETURN_IF_ERROR(
        engine_.CheckCallSize(1, request->wild_type().size() + request->variants_size()));
    ResultStream stream(*writer, ProvenanceOf(*model));
    const auto wild_type =
        ParseProtein(request->wild_type(), engine_.protein_limits().max_residues);
    if (!wild_type.ok()) return stream.Send(wild_type.status());

    const std::string letters = Letters(wild_type->residues);
    const int64_t offset = request->has_offset() ? request->offset() : 1;
    const auto all =
        AllSubstitutions(request->variants().empty() ? letters : std::string_view(), offset);
    std::vector<std::string_view> texts(request->variants().begin(), request->variants().end());
    texts.insert(texts.end(), all.begin(), all.end());
    const auto progress = [&](size_t done, size_t sites) {
      v1::ScoreVariantsResponse response;
      response.set_sites_done(done);
      response.set_sites(sites);
      return UnlessCancelled(!writer->Write(response));
    };
    PLUME_ASSIGN_OR_RETURN(
        const auto scores,
        engine_.Score(*model, wild_type->residues, ParseVariants(texts, letters, offset), method,
                      {progress, StillWaiting(*context)}));
    v1::Result result = ToMessage(*wild_type, texts, scores);
    result.set_windowed(letters.size() > model->encoder->info().window_residues);
    return stream.Send(std::move(result));
  });
}

grpc::Status PlumeService::Annotate(grpc::ServerContext* context,
                                    const v1::AnnotateRequest* request,
                                    grpc::ServerWriter<v1::AnnotateResponse>* writer) {
  return gate_.Pass("Annotate", *context, [&]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const auto found, models_.FindLabelHead(request->head()));
    PLUME_ASSIGN_OR_RETURN(const AnnotationQuery query, ToQuery(*request));
    PLUME_ASSIGN_OR_RETURN(const auto sequences, SequencesOf(*request, engine_));
    const auto [model, head] = found;
    const auto annotate = [&](absl::StatusOr<ProteinResult> protein) -> absl::StatusOr<v1::Result> {
      PLUME_RETURN_IF_ERROR(protein.status());
      PLUME_ASSIGN_OR_RETURN(
          const Annotations annotations,
          engine_.Annotate(*head, std::move(protein->embeddings), protein->residues, query));
      return ToMessage(*protein, annotations, *head, query.attention);
    };
    ResultStream stream(*writer, ProvenanceOf(*model));
    const auto deliver = [&](absl::StatusOr<ProteinResult> protein) {
      return stream.Send(annotate(std::move(protein)));
    };
    const Query states = {.layers = {model->encoder->info().layers}, .pooling = Pooling::kNone};
    return engine_.Compute(*model, sequences, states, {deliver, StillWaiting(*context)});
  });
}

grpc::Status PlumeService::TokenizeStructure(
    grpc::ServerContext* context, const v1::TokenizeStructureRequest* request,
    grpc::ServerWriter<v1::TokenizeStructureResponse>* writer) {
  return gate_.Pass("TokenizeStructure", *context, [&]() -> absl::Status {
    PLUME_ASSIGN_OR_RETURN(const ServedModel* model,
                           models_.Find(request->model(), ModelInput::kStructures));
    PLUME_RETURN_IF_ERROR(engine_.CheckCallSize(request->backbones_size(), 0));
    std::vector<Backbone> backbones;
    for (const v1::Backbone& given : request->backbones()) {
      backbones.push_back({given.coordinates(), given.residue_numbers()});
    }
    ResultStream stream(*writer, ProvenanceOf(*model));
    const auto deliver = [&](const absl::StatusOr<StructureTokens>& result) {
      if (!result.ok()) return stream.Send(result.status());
      return stream.Send(ToMessage(*result, request->latents()));
    };
    return engine_.Tokenize(*model, backbones, deliver, StillWaiting(*context));
  });
}

}  // namespace plume
