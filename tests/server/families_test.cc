// Each family and file layout against its original implementation.

#include <cmath>

#include "absl/strings/str_replace.h"
#include "core/sequences/protein.h"
#include "tests/support/checkpoint.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string Folder(const std::string& name) { return "tests/data/tiny_families/" + name; }

class Families : public testing::Test {
 protected:
  void Expect(const std::vector<float>& actual, const std::string& name) const {
    EXPECT_LT(RelativeError(actual, recorded_.Values(name)), kStateTolerance) << name;
  }

  Recorded recorded_{"family_outputs"};
  std::string sequence_ = recorded_.Text("sequence");
};

TEST_F(Families, LanguageModelsMatch) {
  for (const std::string name : {"esm1b", "esm1v", "esmc", "esmc_2024"}) {
    const TestService service(
        {.models = {Folder(name) + (name == "esmc_2024" ? "/esmc.pth" : "")}, .warm_up = true});
    const Reply reply = service.One(EmbedRequest("pooling: POOLING_NONE logits: true"), sequence_);
    EXPECT_THAT(name, testing::StartsWith(reply.provenance->model().family()));
    Expect(Floats(reply, "embeddings"), name + "/states");
    Expect(Floats(reply, "logits"), name + "/logits");
    EXPECT_EQ(service.Call(ContactsRequest(), {"MKT"}).ok(), name == "esm1b");
    EXPECT_THAT(service.Call(v1::ClassifyRequest(), {"MKT"}), FailsWith("not fine-tuned"));
  }
}

TEST_F(Families, TheFusedEsmcLayoutIsTheFirstUnderOtherNames) {
  const ModelFiles model = Must(FindModelFiles(Folder("esmc_2024/esmc.pth"), {}));
  WeightFiles files = Must(OpenWeightFiles(model.weights));
  for (const auto& [name, tensor] : std::exchange(files.tensors, {})) {
    files.tensors[absl::StrReplaceAll(name, {{"embed.", "esmc.embed."},
                                             {"transformer.", "esmc.transformer."},
                                             {"qkv.0.", "qkv.layer_norm_"},
                                             {"qkv.1.", "qkv."},
                                             {"ffn.0.", "ffn.layer_norm_"},
                                             {"ffn.1.", "ffn.fc1_"},
                                             {"ffn.3.", "ffn.fc2_"},
                                             {"sequence_head", "lm_head"}})] = tensor;
  }
  files.tensors["esmc.transformer.blocks.0.ffn._extra_state"] = {"U8", {0}};
  const EncoderInput input = {.tokens = WithEnds(Must(ParseProtein(sequence_, 100)).residues),
                              .logits = true};
  const Matrix logits = Must(RunBatch(Must(LoadTransformer(model, files)), {input})[0]).logits;
  Expect({&logits(1, 0), &logits(logits.rows() - 1, 0)}, "esmc_2024/logits");
}

TEST_F(Families, ClassifiersMatchAndUseTheirLink) {
  for (const auto& [name, link] : std::map<std::string, std::string>{{"esm_sequence", "softmax"},
                                                                     {"esm_token", "softmax"},
                                                                     {"esmc_sequence", "sigmoid"},
                                                                     {"esmc_token", "none"}}) {
    const TestService service({.models = {Folder(name)}});
    const Reply reply = service.One(v1::ClassifyRequest(), sequence_);
    const std::vector<float> x = Floats(reply, "class_logits");
    Expect(x, name + "/logits");
    EXPECT_EQ(reply.provenance->model().class_link(), link);
    ASSERT_EQ(reply.Find("class_probabilities").ok(), link != "none");

    auto request = InferRequest(
        Folder(name), absl::StrCat("outputs { name: '", name.ends_with("token") ? "residue_" : "",
                                   "class_logits' } inputs { name: 'sequences' datatype: 'BYTES' "
                                   "shape: 1 contents { bytes_contents: '",
                                   sequence_, "' } }"));
    EXPECT_EQ(FromBytes<float>(Must(service.Infer(request)).raw_output_contents(0)), x);
    if (link == "none") continue;
    const double others = link == "softmax" ? std::exp(x[1]) + std::exp(x[2]) : 1;
    EXPECT_NEAR(Floats(reply, "class_probabilities")[0], std::exp(x[0]) / (std::exp(x[0]) + others),
                1e-6);
    EXPECT_EQ(reply.result.tensors(0).column_labels(1), link == "softmax" ? "membrane" : "LABEL_1");
  }
}

TEST_F(Families, LearnedPositionsBoundOnePassButNotWindows) {
  const TestService service({.models = {Folder("esm1b")}});
  EXPECT_FALSE(service.One(EmbedRequest(), RandomProtein(60, 1)).result.windowed());
  EXPECT_TRUE(service.One(EmbedRequest(), RandomProtein(61, 1)).result.windowed());
  EXPECT_THAT(service.One(EmbedRequest("long_policy: LONG_POLICY_FULL"), RandomProtein(61, 1))
                  .result.error()
                  .message(),
              HasSubstr("60 that this model has positions for"));
}

TEST_F(Families, AShardThatIsMissingOrElsewhereIsRefused) {
  const std::filesystem::path folder = NewFolder();
  WriteFile(folder / "config.json", "{}");
  WriteFile(folder / "model.safetensors.index.json", R"({"weight_map": {"a": "one.safetensors"}})");
  EXPECT_THAT(FindModelFiles(folder, {}), FailsWith("has no one.safetensors"));
  WriteFile(folder / "model.safetensors.index.json",
            R"({"weight_map": {"a": "../one.safetensors"}})");
  EXPECT_THAT(FindModelFiles(folder, {}), FailsWith("in its own folder"));
}

TEST_F(Families, Int8IsCloseReportedAndIndependentOfTheBatch) {
  for (const std::string& model : {std::string(kTinyModel), Folder("esmc")}) {
    const TestService service({.models = {model}, .threads = 3, .precision = Precision::kInt8});
    const auto request = EmbedRequest("pooling: POOLING_NONE");
    const Reply alone =
        TestService({.models = {model}, .threads = 1, .precision = Precision::kInt8})
            .One(request, sequence_);
    EXPECT_EQ(alone.provenance->model().precision(), "int8");
    EXPECT_EQ(Floats(Must(service.Call(request, {RandomProtein(333, 1), sequence_, "M"}))[1],
                     "embeddings"),
              Floats(alone, "embeddings"));
    // A cosine of 0.999 is a relative distance of 0.045.
    const double distance = RelativeError(
        Floats(alone, "embeddings"),
        Floats(TestService({.models = {model}}).One(request, sequence_), "embeddings"));
    EXPECT_THAT(distance, testing::AllOf(testing::Gt(1e-4), testing::Lt(0.045))) << model;
  }
}

class Variants : public Families {
 protected:
  v1::Result Score(const std::string& wild_type, const std::vector<std::string>& variants,
                   v1::ScoreVariantsRequest request = {}) const {
    request.set_wild_type(wild_type);
    request.mutable_variants()->Add(variants.begin(), variants.end());
    return Must(service_.Call(request)).at(0).result;
  }

  std::vector<std::string> Errors(const std::vector<std::string>& variants) const {
    std::vector<std::string> errors;
    const v1::Result result = Score("MKTAYIAKQR", variants);
    for (const auto& scored : result.variant_scores()) errors.push_back(scored.error().message());
    return errors;
  }

  TestService service_;
};

TEST_F(Variants, AFullScanMatchesTransformersByBothMethods) {
  const auto id = [](char letter) {
    return std::ranges::find(kVocabulary, std::string(1, letter)) - kVocabulary.begin();
  };
  for (const auto& [method, name] : {std::pair(v1::SCORING_METHOD_UNSPECIFIED, "variants/masked"),
                                     {v1::SCORING_METHOD_WT_MARGINALS, "variants/wild_type"}}) {
    v1::ScoreVariantsRequest request;
    request.set_method(method);
    request.set_offset(0);
    const v1::Result result = Score("MKTAYIAKQR", {}, request);
    ASSERT_EQ(result.variant_scores_size(), 190);
    for (const v1::VariantScore& scored : result.variant_scores()) {
      const std::string& text = scored.variant();
      const std::vector<float> all = recorded_.Values(name);
      const float* row = &all[size_t{33} * (text[1] - '0')];
      ASSERT_NEAR(scored.score(), row[id(text[2])] - row[id(text[0])], 5e-5) << text;
    }
  }
}

TEST_F(Variants, SeveralSubstitutionsAddUp) {
  const auto scores = Score("MKTAYIAKQR", {"K2W", "r10d", "K2W : R10D", "A4A"}).variant_scores();
  EXPECT_FLOAT_EQ(scores[2].score(), scores[0].score() + scores[1].score());
  EXPECT_FALSE(scores[3].has_error() || scores[3].score() != 0);
}

TEST_F(Variants, EachNotationGivesTheSameScore) {
  const std::pair<const char*, std::vector<std::string>> groups[] = {
      {"K2W", {"Lys2Trp", "LYS2TRP", "p.Lys2Trp", "p.(K2W)", "NP_000001.1:p.Lys2Trp", "K 2 W"}},
      {"K2W:R10D",
       {"K2W,R10D", "K2W; R10D", "K2W/R10D", "K2W+R10D", "K2W R10D", "K2W_R10D",
        "p.[Lys2Trp;Arg10Asp]", "p.K2W:p.R10D"}},
      {"A4A", {"WT", "wt", "_wt", "p.=", "p.(=)", "p.Ala4="}}};
  for (const auto& [plain, others] : groups) {
    const float expected = Score("MKTAYIAKQR", {plain}).variant_scores(0).score();
    for (const std::string& other : others) {
      const v1::VariantScore scored = Score("MKTAYIAKQR", {other}).variant_scores(0);
      EXPECT_TRUE(!scored.has_error() && scored.score() == expected)
          << other << scored.error().message();
    }
  }
  EXPECT_THAT(
      Errors({"p.Lys2Ter", "c.4A>G", "p.[K2W];[R10D]", "K2W/Y", "K2WR10D", "p.Trp2=", "p.Lys2fs"}),
      ElementsAre(HasSubstr("stop"), HasSubstr("nucleotides"), HasSubstr("alleles"),
                  HasSubstr("such as"), HasSubstr("such as"), HasSubstr("is K, not W"),
                  HasSubstr("deletions")));
}

TEST_F(Variants, ALongProteinsSiteIsScoredInAWindowCentredOnIt) {
  const std::string protein = RandomProtein(1600, 1);
  for (const auto& [site, start] : {std::pair(5, 0), {800, 289}, {1590, 578}}) {
    const auto variant = [&](int number) {
      return absl::StrCat(protein.substr(site, 1), number, protein[site] == 'W' ? "C" : "W");
    };
    const v1::Result whole = Score(protein, {variant(site + 1)});
    EXPECT_TRUE(whole.windowed());
    EXPECT_NE(whole.variant_scores(0).score(), 0);
    EXPECT_EQ(
        whole.variant_scores(0).score(),
        Score(protein.substr(start, 1022), {variant(site - start + 1)}).variant_scores(0).score());
  }
}

TEST_F(Variants, EachBadOneHasItsOwnError) {
  EXPECT_THAT(Errors({"K2W", "T3W", "W3A", "K2del", "K2_T3insA", "K2-", "K2*", "K2X", "K11A",
                      "K2A:K2C", "", "K2"}),
              ElementsAre("", "", HasSubstr("residue 3 of the wild type is T, not W"),
                          HasSubstr("deletions"), HasSubstr("insertions"), HasSubstr("deletions"),
                          HasSubstr("stop"), HasSubstr("standard"), HasSubstr("has 1 to 10"),
                          HasSubstr("twice"), HasSubstr("such as"), HasSubstr("such as")));
  // A7 matches with either offset.
  EXPECT_THAT(Errors({"M4A", "K5A", "A7C", "Y8C"}),
              testing::Each(HasSubstr("offset 4 (--offset)")));
}

}  // namespace
}  // namespace plume
