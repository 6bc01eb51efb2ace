#include <random>

#include "inference/open_inference.grpc.pb.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kTwoProteins =
    R"(inputs { name: "sequences" datatype: "BYTES" shape: 2
                contents { bytes_contents: ["MJT", "KA<mask>ISQ"] } })";

class Tensors : public testing::Test {
 protected:
  absl::StatusOr<ModelInferResponse> Infer(const ModelInferRequest& request) const {
    return service_.Infer(request);
  }

  ModelInferRequest Contacts(const std::string& model = "attention_contact_prediction") const {
    ModelInferRequest request = InferRequest(model, "");
    AddRaw(request, "attention", "FP64", {3, 2, 3, 7, 7}, recorded_.Text("attention"));
    AddRaw(request, "tokens", "INT64", {3, 7}, recorded_.Text("tokens"));
    AddRaw(request, "token_mask", "BOOL", {3, 7}, recorded_.Text("token_mask"));
    AddRaw(request, "weight", "FP64", {6}, recorded_.Text("weight"));
    AddRaw(request, "bias", "FP64", {}, recorded_.Text("bias"));
    return request;
  }

  void ExpectRecorded(const std::string& bytes, const std::string& name) const {
    EXPECT_THAT(FromBytes<double>(bytes),
                testing::Pointwise(testing::DoubleNear(1e-13), recorded_.Values<double>(name)));
  }

  Recorded recorded_{"contact_gradients"};
  TestService service_{{.models = {kTinyModel}, .call_limits = {.max_message_mib = 1}}};
  std::unique_ptr<inference::GRPCInferenceService::Stub> stub_ =
      inference::GRPCInferenceService::NewStub(service_.channel());
};

TEST_F(Tensors, ProteinOutputsAreThoseOfPlumeV1PaddedWithZeros) {
  const auto reply =
      Must(Infer(InferRequest(kTinyModel, std::string(kTwoProteins) + "id: 'mine'")));
  EXPECT_EQ(reply.id(), "mine");
  ASSERT_EQ(reply.outputs_size(), 5);
  EXPECT_THAT(reply.outputs(1).shape(), ElementsAre(2, 6, kTinyWidth));
  EXPECT_THAT(FromBytes<int64_t>(reply.raw_output_contents(4)), ElementsAre(3, 6));
  EXPECT_THAT(reply.parameters().at("notices").string_param(), HasSubstr("sequence 0: J"));

  const auto first = [&](int output, size_t count) {
    return FromBytes<float>(reply.raw_output_contents(output).substr(0, 4 * count));
  };
  EXPECT_EQ(first(0, kTinyWidth), Floats(service_.One(EmbedRequest(), "MJT"), "embeddings"));
  auto rows = Floats(service_.One(EmbedRequest("pooling: POOLING_NONE"), "MJT"), "embeddings");
  rows.resize(6 * kTinyWidth);
  EXPECT_EQ(first(1, rows.size()), rows);
  const auto map = Floats(service_.One(ContactsRequest(), "MJT"), "contacts");
  EXPECT_THAT(first(3, 9), ElementsAre(map[0], map[1], map[2], 0, 0, 0, map[3], map[4], map[5]));
}

TEST_F(Tensors, RawStringsAndTokenIdsGiveTheSameReply) {
  const std::string logits = "outputs { name: 'logits' } ";
  const auto expected = Must(Infer(InferRequest(kTinyModel, logits + kTwoProteins)));
  ASSERT_EQ(expected.outputs_size(), 1);

  ModelInferRequest raw = InferRequest(kTinyModel, logits);
  AddRaw(raw, "sequences", "BYTES", {2}, std::string("\3\0\0\0MJT\13\0\0\0KA<mask>ISQ", 22));
  const std::string ids = logits + R"(inputs { name: "input_ids" datatype: "INT64" shape: [2, 8]
      contents { int64_contents: [0, 20, 24, 11, 2, 1, 1, 1, 0, 15, 5, 32, 12, 8, 16, 2] } })";
  const std::string mask = R"(inputs { name: "attention_mask" datatype: "INT64" shape: [2, 8]
      contents { int64_contents: [1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1] } })";
  for (const auto& request :
       {raw, InferRequest(kTinyModel, ids), InferRequest(kTinyModel, ids + mask)}) {
    EXPECT_TRUE(Must(Infer(request)).raw_output_contents(0) == expected.raw_output_contents(0));
  }
}

TEST_F(Tensors, BadProteinRequestsAreExplained) {
  const auto ids = [](const std::string& values) {
    return "inputs { name: 'input_ids' datatype: 'INT64' shape: [1, 4] contents { int64_contents: "
           "[" +
           values + "] } }";
  };
  const std::string strings = "inputs { name: 'sequences' datatype: 'BYTES' shape: 1 ";
  const std::pair<std::string, const char*> cases[] = {
      {"", "either sequences"},
      {strings + "} raw_input_contents: 'MKTVRQ'", "prefix"},
      {strings + "contents { bytes_contents: 'M*K' } }", "sequence 0: stop"},
      {strings + "contents { bytes_contents: ['M', 'K'] } }", "contents has 2"},
      {ids("0, 5, 5, 5"), "<eos>"},
      {ids("0, 1, 5, 2"), "padding only around"},
      {ids("0, 5, 30, 2"), "input_ids[0, 2] is 30"},
      {ids("0, -7, 5, 2"), "is -7"},
      {ids("0, 5, 5, 2") + "outputs { name: 'attentions' }", "mean_embedding"},
      {ids("0, 5, 5, 2") + "parameters { key: 'long' value { string_param: 'full' } }",
       "long_policy"},
      {ids("0, 5, 5, 2") + "model_version: '2'", "only the version 1"}};
  for (const auto& [fields, message] : cases) {
    EXPECT_THAT(Infer(InferRequest(kTinyModel, fields)), FailsWith(message));
  }
}

TEST_F(Tensors, TheMessageLimitHoldsOnBothSidesEachWay) {
  const auto contacts = [&](const std::string& sequence) {
    ModelInferRequest request = InferRequest(
        kTinyModel,
        "inputs { name: 'sequences' datatype: 'BYTES' shape: 1 } outputs { name: 'contacts' }");
    request.mutable_inputs(0)->mutable_contents()->add_bytes_contents(sequence);
    return Infer(request).status();
  };
  EXPECT_THAT(contacts(RandomProtein(512, 1)), IsOk());
  EXPECT_THAT(contacts(RandomProtein(513, 1)), FailsWith("--max-message-mib"));
  EXPECT_THAT(contacts("MKT" + std::string(1'048'000, ' ')), IsOk());
  EXPECT_TRUE(absl::IsResourceExhausted(contacts("MKT" + std::string(1'049'000, ' '))));
}

TEST_F(Tensors, ContactOperationAndItsGradientsMatchPyTorch) {
  const auto forward = Must(Infer(Contacts()));
  ExpectRecorded(forward.raw_output_contents(0), "features");
  ExpectRecorded(forward.raw_output_contents(2), "probabilities");
  EXPECT_EQ(forward.outputs(2).datatype(), "FP64");
  EXPECT_EQ(forward.raw_output_contents(3), recorded_.Text("pair_mask"));

  ModelInferRequest none_special = Contacts();
  AddRaw(none_special, "special_ids", "INT64", {0}, "");
  none_special.add_outputs()->set_name("pair_mask");
  EXPECT_EQ(std::ranges::count(Must(Infer(none_special)).raw_output_contents(0), 1), 76);

  ModelInferRequest request = Contacts("attention_contact_prediction_backward");
  EXPECT_THAT(Infer(request), FailsWith("at least one"));
  AddRaw(request, "grad_features", "FP64", {3, 7, 7, 6}, recorded_.Text("for_features"));
  AddRaw(request, "grad_logits", "FP64", {3, 7, 7}, recorded_.Text("for_logits"));
  AddRaw(request, "grad_probabilities", "FP64", {3, 7, 7}, recorded_.Text("for_probabilities"));
  const auto backward = Must(Infer(request));
  ExpectRecorded(backward.raw_output_contents(0), "for_attention");
  ExpectRecorded(backward.raw_output_contents(1), "for_weight");
  ExpectRecorded(backward.raw_output_contents(2), "for_bias");
  EXPECT_THAT(backward.outputs(2).shape(), testing::IsEmpty());
}

TEST_F(Tensors, OperationsRefuseMixedTypesAndUnknownInputs) {
  ModelInferRequest request = Contacts();
  request.mutable_inputs(4)->set_datatype("FP32");
  EXPECT_THAT(Infer(request), FailsWith("the same for all float inputs"));
  request = Contacts();
  request.mutable_inputs(4)->add_shape(1);
  EXPECT_THAT(Infer(request), FailsWith("'bias'"));
  request = Contacts();
  AddRaw(request, "epsilon", "FP64", {}, "12345678");
  EXPECT_THAT(Infer(request), FailsWith("no input 'epsilon'"));
}

TEST_F(Tensors, AnyChangeOfShapeOrSizeIsRefused) {
  constexpr int64_t kLengths[] = {-1,       0, 1, 4, 8, int64_t{1} << 32, (int64_t{1} << 61) + 3,
                                  INT64_MAX};
  std::mt19937 random(11);
  for (int trial = 0; trial < 300; ++trial) {
    ModelInferRequest request = Contacts();
    const int index = random() % 4;
    auto& input = *request.mutable_inputs(index);
    if (trial % 3 == 0) {
      std::string& raw = *request.mutable_raw_input_contents(index);
      raw.resize(random() % raw.size());
    } else {
      input.set_shape(random() % input.shape_size(), kLengths[random() % std::size(kLengths)]);
    }
    ASSERT_TRUE(absl::IsInvalidArgument(Infer(request).status())) << input.DebugString();
  }
}

TEST_F(Tensors, MetadataHasTheRealShapes) {
  grpc::ClientContext context;
  inference::ModelMetadataRequest request;
  request.set_name(kTinyModel);
  inference::ModelMetadataResponse metadata;
  ASSERT_TRUE(stub_->ModelMetadata(&context, request, &metadata).ok());
  EXPECT_THAT(metadata.outputs(0).shape(), ElementsAre(-1, kTinyWidth));
  EXPECT_THAT(metadata.outputs(2).shape(), ElementsAre(-1, -1, 33));
  EXPECT_EQ(metadata.properties().at("optional_inputs"), "sequences,input_ids,attention_mask");
}

TEST_F(Tensors, TheConfigSaysWhichInputsAreOptional) {
  grpc::ClientContext context;
  inference::ModelConfigRequest request;
  request.set_name(kTinyModel);
  inference::ModelConfigResponse reply;
  ASSERT_TRUE(stub_->ModelConfig(&context, request, &reply).ok());
  EXPECT_TRUE(reply.config().input(0).optional());
  EXPECT_EQ(reply.config().input(0).data_type(), inference::TYPE_STRING);
  EXPECT_EQ(reply.config().output(0).data_type(), inference::TYPE_FP32);
  EXPECT_THAT(reply.config().output(0).dims(), ElementsAre(-1, kTinyWidth));
}

}  // namespace
}  // namespace plume
