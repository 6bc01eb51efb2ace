#include "core/checkpoints/model_files.h"
#include "core/tasks/labels/label_head.h"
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
  EXPECT_THAT(Select("topkmax", Integer("dim", 1)), FailsWith("[k, sort_dim]"));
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

}  // namespace
}  // namespace plume
