#include <numeric>
#include "tests/support/service.h"

namespace plume {
namespace {

class StructureService : public testing::Test {
 protected:
  std::vector<Reply> Tokenize(const std::vector<std::string>& cases) const {
    v1::TokenizeStructureRequest request;
    request.set_latents(true);
    for (const std::string& name : cases) {
      const std::vector<float> values = recorded_.Values(name + "/coordinates");
      request.add_backbones()->mutable_coordinates()->Add(values.begin(), values.end());
    }
    return Must(service_.Call(request));
  }

  Recorded recorded_{"structure_outputs"};
  TestService service_{{.models = {kTinyStructureModel, kTinyModel},
                        .warm_up = true,
                        .limits = {.max_residues = 40}}};
};

TEST_F(StructureService, AChainsResultIsItsOwn) {
  const std::vector<Reply> replies = Tokenize({"few", "long", "gaps"});
  EXPECT_THAT(replies[1].result.error().message(), testing::HasSubstr("over the limit of 40"));
  EXPECT_EQ(ValuesOf<int32_t>(*Must(replies[2].Find("tokens"))),
            recorded_.Values<int32_t>("gaps/tokens"));
  EXPECT_EQ(replies[2].result.notices(0).kind(), v1::NOTICE_KIND_ATOMS_MISSING);
  EXPECT_EQ(Floats(replies[2], "latents"), Floats(Tokenize({"gaps"})[0], "latents"));
}

TEST_F(StructureService, SequencesGoToTheFirstModelThatTakesThem) {
  EXPECT_EQ(service_.One(EmbedRequest(), "MKT").provenance->model().name(), kTinyModel);
  EXPECT_THAT(
      service_.Call(EmbedRequest(absl::StrCat("model: '", kTinyStructureModel, "'")), {"M"}),
      FailsWith("does not take sequences"));
}

TEST_F(StructureService, TheTensorModelTakesNanAsPadding) {
  std::vector<float> padded = recorded_.Values("few/coordinates");
  padded.resize(size_t{40} * 9, NAN);
  auto request = InferRequest(kTinyStructureModel);
  AddRaw(request, "coordinates", "FP32", {2, 40, 3, 3},
         ToBytes(padded) + recorded_.Text("gaps/coordinates"));
  const auto tokens = FromBytes<int64_t>(Must(service_.Infer(request)).raw_output_contents(0));
  EXPECT_THAT(std::span(tokens).first(18),
              testing::ElementsAreArray(recorded_.Values<int32_t>("few/tokens")));
  EXPECT_THAT(std::span(tokens).last(40),
              testing::ElementsAreArray(recorded_.Values<int32_t>("gaps/tokens")));
}

TEST_F(StructureService, RelativePositionsAreAnOperation) {
  const auto embed = [&](int64_t rows) {
    std::vector<float> table(rows);
    std::iota(table.begin(), table.end(), 0);
    auto request = InferRequest("relative_position_embedding");
    AddRaw(request, "query", "INT64", {1}, ToBytes<int64_t>({5}));
    AddRaw(request, "key", "INT64", {1, 3}, ToBytes<int64_t>({5, 4, 99}));
    AddRaw(request, "weight", "FP32", {rows, 1}, ToBytes(table));
    return service_.Infer(request);
  };
  EXPECT_THAT(FromBytes<float>(Must(embed(66)).raw_output_contents(0)),
              testing::ElementsAre(33, 32, 65));
  EXPECT_THAT(embed(65), FailsWith("65 rows"));
}

}  // namespace
}  // namespace plume
