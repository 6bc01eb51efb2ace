#include <set>

#include "core/checkpoints/model_files.h"
#include "core/tasks/labels/label_head.h"
#include "server/tensors/operations.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using testing::ElementsAre;

TEST(Annotate, ManyLabelsArriveInPartsAndDoNotDependOnBatchMates) {
  constexpr size_t kLabels = 6000;
  Random random(1);
  const auto noise = [&](size_t columns) {
    return Embedding::TruncatedNormal(kLabels, columns, random, 0.3);
  };
  LabelHead head = {.thresholds = std::vector<float>(kLabels, 0.5),
                    .input_norm = BatchNorm(kTinyWidth)};
  head.classifier = {{LinearAttention{noise(kTinyWidth)}}, {noise(kTinyWidth).weight}, noise(1)};
  for (size_t i = 0; i < kLabels; ++i)
    head.labels.push_back(absl::StrCat(i, std::string(900, '.')));
  StoredHead stored = head.ToStored();
  stored.encoder = {kTinyModel, "", Must(Must(FindModelFiles(kTinyModel, {})).Checksum())};
  const std::string folder = NewFolder();
  ASSERT_THAT(SaveHead(stored, folder), IsOk());

  const TestService service({.heads = {folder}, .limits = {.max_result_mib = 1}});
  v1::AnnotateRequest request;
  request.set_top(kLabels + 1);
  request.set_attention(true);
  const auto replies = Must(service.Call(request, {RandomProtein(90, 1), "MKT", "MK1"}));
  EXPECT_THAT(replies[0].result.error().message(), testing::HasSubstr("--max-result-mib"));
  EXPECT_TRUE(replies[2].result.has_error());
  v1::Result result = replies[1].result;
  ASSERT_EQ(result.annotations_size(), kLabels);
  EXPECT_THAT(result.annotations(0).residues(), testing::UnorderedElementsAre(1, 2, 3));
  EXPECT_TRUE(result.annotations(0).predicted() && !result.annotations(kLabels - 1).predicted());
  EXPECT_THAT(ShapeOf(replies[1], "attention"), ElementsAre(kLabels, 3));
  result.clear_index();
  EXPECT_TRUE(result.SerializeAsString() == service.One(request, "MKT").result.SerializeAsString());
  EXPECT_THAT(TestService().Call(request, {"MKT"}), FailsWith("no label head"));
}

class LabelOperations : public testing::Test {
 protected:
  absl::StatusOr<std::vector<float>> Select(const std::string& operation,
                                            const std::string& parameters) const {
    auto request = InferRequest(operation, parameters);
    AddRaw(request, "x", "FP32", {2, 7, 5}, recorded_.Text("selectors/x"));
    const auto reply = service_.Infer(request);
    if (!reply.ok()) return reply.status();
    EXPECT_THAT(reply->outputs(0).shape(), ElementsAre(2, 7, 5));
    return FromBytes<float>(reply->raw_output_contents(0));
  }

  static std::string Integer(const std::string& name, int value) {
    return absl::StrCat("parameters { key: '", name, "' value { int64_param: ", value, " } } ");
  }

  void Expect(const std::vector<float>& actual, const std::string& name) const {
    EXPECT_LT(RelativeError(actual, recorded_.Values(name)), 2e-6) << name;
  }

  void AddDoubles(inference::ModelInferRequest& request, const std::string& input,
                  const std::vector<int64_t>& shape, const std::string& name) const {
    const std::vector<float> values = recorded_.Values(name);
    AddRaw(request, input, "FP64", shape,
           ToBytes(std::vector<double>(values.begin(), values.end())));
  }

  void ExpectDoubles(const inference::ModelInferResponse& reply, int output,
                     const std::string& name) const {
    EXPECT_EQ(reply.outputs(output).datatype(), "FP64");
    const auto values = FromBytes<double>(reply.raw_output_contents(output));
    Expect({values.begin(), values.end()}, name);
  }

  Recorded recorded_{"label_outputs"};
  TestService service_;
};

TEST_F(LabelOperations, SelectorsTakeTheirParameters) {
  Expect(Must(Select("topkmax", Integer("k", 2))), "selectors/topkmax_2");
  Expect(Must(Select("inattention", Integer("k", 2) + Integer("sort_dim", 1))),
         "selectors/inattention_2_along_1");
  Expect(Must(Select("split_sort",
                     Integer("sort_dim", 2) + Integer("sp_dim", 1) + Integer("sp_sz", 3))),
         "selectors/sort_2");
  EXPECT_THAT(Select("inattention", Integer("k", -1)), FailsWith("negative"));
  EXPECT_THAT(Select("split_sort", Integer("sp_sz", 0)), FailsWith("at least 1"));
  Expect(
      Must(Select("topkmax", Integer("dim", 1) + Integer("triton_enable_empty_final_response", 0))),
      "selectors/topkmax");
  EXPECT_THAT(Select("topkmax", Integer("dim", 2)), FailsWith("not along axis 2"));
  EXPECT_THAT(Select("topkmax", Integer("axis", 1)), FailsWith("[k, dim, sort_dim]"));
}

TEST_F(LabelOperations, AttentionAndLincombMatchXcube) {
  auto sum = InferRequest("lincomb");
  AddRaw(sum, "x", "FP32", {1, 45, 6}, recorded_.Text("states"));
  Expect(FromBytes<float>(Must(service_.Infer(sum)).raw_output_contents(0)), "sum");

  auto request = InferRequest("xml_attention");
  AddRaw(request, "states", "FP32", {1, 45, 6}, recorded_.Text("states"));
  AddRaw(request, "mask", "BOOL", {1, 45}, recorded_.Text("mask"));
  AddRaw(request, "table", "FP32", {30, 9}, recorded_.Text("table"));
  EXPECT_THAT(service_.Infer(request), FailsWith("tokens and table"));
  AddRaw(request, "tokens", "INT64", {1, 45}, recorded_.Text("tokens"));
  const auto reply = Must(service_.Infer(request));
  for (int i = 0; i < 3; ++i) {
    Expect(FromBytes<float>(reply.raw_output_contents(i)), "planted/" + reply.outputs(i).name());
  }
  request.mutable_raw_input_contents(3)->front() = 30;
  EXPECT_THAT(service_.Infer(request), FailsWith("there are 30 ids"));
}

TEST_F(LabelOperations, AttentionAndLincombComputeInDoubles) {
  auto sum = InferRequest("lincomb");
  AddRaw(sum, "x", "FP64", {1, 2, 1}, ToBytes(std::vector{1.0, 1e-12}));
  EXPECT_THAT(FromBytes<double>(Must(service_.Infer(sum)).raw_output_contents(0)),
              ElementsAre(1 + 1e-12));

  auto request = InferRequest("xml_attention");
  AddDoubles(request, "states", {1, 45, 6}, "states");
  AddDoubles(request, "label_embeddings", {9, 6}, "label_embeddings");
  AddRaw(request, "mask", "BOOL", {1, 45}, recorded_.Text("mask"));
  const auto reply = Must(service_.Infer(request));
  ExpectDoubles(reply, 0, "linear/output");
  ExpectDoubles(reply, 1, "linear/weights");
}

TEST_F(LabelOperations, LinBnDropMatchesXcube) {
  const std::string tanh = "parameters { key: 'act' value { string_param: 'tanh' } } ";
  const std::tuple<std::string, std::string, std::vector<int64_t>, int64_t> cases[] = {
      {"norm_first", tanh, {5, 4}, 4},
      {"lin_first", tanh + Integer("lin_first", 1), {5, 4}, 3},
      {"no_linear", "", {5, 4}, 4},
      {"flat", Integer("flat", 1), {2, 4, 4}, 4}};
  for (const auto& [name, parameters, shape, channels] : cases) {
    for (const int training : {0, 1}) {
      auto request = InferRequest("lin_bn_drop", parameters + Integer("training", training));
      AddDoubles(request, "x", shape, name + "/x");
      if (name != "no_linear") AddDoubles(request, "weight", {3, 4}, name + "/linear.weight");
      AddDoubles(request, "norm_weight", {channels}, name + "/norm.weight");
      AddDoubles(request, "norm_bias", {channels}, name + "/norm.bias");
      AddDoubles(request, "running_mean", {channels}, name + "/norm.running_mean");
      EXPECT_THAT(service_.Infer(request), FailsWith("give all of"));
      AddDoubles(request, "running_var", {channels}, name + "/norm.running_var");
      const auto reply = Must(service_.Infer(request));
      ExpectDoubles(reply, 0, name + (training == 1 ? "/train" : "/eval"));
      ExpectDoubles(reply, 2, name + (training == 1 ? "/variance_after" : "/norm.running_var"));
    }
  }
  auto request =
      InferRequest("lin_bn_drop",
                   Integer("training", 1) + "parameters { key: 'p' value { double_param: 0.5 } }");
  AddRaw(request, "x", "FP32", {50, 1}, ToBytes(std::vector<float>(50, 1)));
  const auto dropped = FromBytes<float>(Must(service_.Infer(request)).raw_output_contents(0));
  EXPECT_THAT(std::set(dropped.begin(), dropped.end()), ElementsAre(0, 2));
}

TEST(Operations, StopWhenTheCallerHasGone) {
  const std::string one = ToBytes(std::vector<float>{1});
  for (const TensorOperation& operation : TensorOperations()) {
    if (operation.name == "relative_position_embedding") continue;  // It only copies rows.
    auto request = InferRequest(operation.name);
    for (const TensorSpec& input : operation.signature.inputs) {
      const std::set<std::string> needed = {"label_embeddings", "grad_logits", "weight", "bias"};
      if (input.optional && !needed.contains(input.name)) continue;
      const std::vector<int64_t> shape(input.axes == kAnyAxes ? 2 : input.axes.size(), 1);
      if (input.datatype == kAnyFloat) AddRaw(request, input.name, "FP32", shape, one);
      if (input.datatype != kAnyFloat)
        AddRaw(request, input.name, input.datatype, shape,
               std::string(input.datatype == "BOOL" ? 1 : 8, '\1'));
    }
    inference::ModelInferResponse response;
    TensorCall call = Must(TensorCall::Parse(request, operation.signature, 1, response));
    call.still_waiting = [] { return UnlessCancelled(true); };
    EXPECT_THAT(operation.in_float(call), FailsWith("cancelled")) << operation.name;
  }
}

}  // namespace
}  // namespace plume
