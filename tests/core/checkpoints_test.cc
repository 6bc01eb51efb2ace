#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/model/transformer_config.h"
#include "core/sequences/vocabulary.h"
#include "tests/support/checkpoint.h"
#include "tests/support/support.h"

namespace plume {
namespace {

absl::StatusOr<EncoderOutput> Compute(const std::string& folder, bool logits = false) {
  const EncoderInput input = {{0, 20, 15, 11, 7, 10, 16, 6, 2}, {kTinyLayers}, logits};
  return RunBatch(Must(LoadFolder(folder)), {input})[0];
}

bool EmbedsAsTheOriginal(const std::string& folder) {
  return Must(Compute(folder)).layers == Must(Compute(kTinyModel)).layers;
}

TEST(Safetensors, RefusesEntriesThatDoNotDescribeTheData) {
  const auto parse = [](const std::string& entry, size_t bytes) {
    return ParseSafetensors(SafetensorsFile(R"({"t":{)" + entry + "}}", std::string(bytes, 0)))
        .status();
  };
  const auto floats = [&](const std::string& shape, const std::string& offsets, size_t bytes) {
    return parse(R"("dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets, bytes);
  };
  EXPECT_THAT(floats("[2]", "[0,8]", 8), IsOk());
  EXPECT_THAT(floats("[2]", "[0,8]", 7), FailsWith("cut short"));
  EXPECT_THAT(floats("[2]", "[0,8]", 9), FailsWith("in no tensor"));
  EXPECT_THAT(floats("[2]", "[4,12]", 12), FailsWith("'t' does not start"));
  EXPECT_THAT(floats("[2]", "[8,0]", 8), FailsWith("data_offsets"));
  EXPECT_THAT(floats("[3]", "[0,8]", 8), FailsWith("shape [3]"));
  EXPECT_THAT(floats("[-2]", "[0,8]", 8), FailsWith("'shape'"));
  EXPECT_THAT(floats("[4611686018427387906]", "[0,8]", 8), FailsWith("do not make"));
  EXPECT_THAT(parse(R"("dtype":"F3","shape":[],"data_offsets":[0,0])", 0), FailsWith("'F3'"));
  EXPECT_THAT(parse("", 0), FailsWith("tensor 't'"));
  EXPECT_THAT(ParseSafetensors(""), FailsWith("empty"));
  EXPECT_THAT(ParseSafetensors("<html>Not found</html>"), FailsWith("not safetensors"));
}

TEST(Safetensors, ADamagedHeaderNeverYieldsATensorOutsideTheFile) {
  const std::string original = ReadFile("tests/data/contact_gradients.safetensors");
  std::mt19937 random(3);
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string file = original;
    file[random() % 900] = "0123456789[]{},:\"-e."[random() % 20];
    const auto tensors = ParseSafetensors(file);
    if (!tensors.ok()) continue;
    ++accepted;
    for (const auto& [name, tensor] : *tensors) {
      ASSERT_GE(tensor.bytes.data(), file.data());
      ASSERT_LE(tensor.bytes.data() + tensor.bytes.size(), file.data() + file.size());
    }
  }
  EXPECT_GT(accepted, 0);
}

TEST(Checkpoint, AnyRenamedTensorIsRefusedByName) {
  const Checkpoint original;
  for (const auto& [name, tensor] : original.tensors) {
    Checkpoint renamed = original;
    renamed.tensors[name + "_old"] = tensor;
    renamed.tensors.erase(name);
    // Up to the last part, since a norm's tensors have two spellings.
    EXPECT_THAT(LoadFolder(renamed.Save()), FailsWith(name.substr(0, name.rfind('.'))));
  }
}

TEST(Checkpoint, AShortFileIsRefusedByName) {
  const std::string folder = Checkpoint().Save();
  std::filesystem::resize_file(folder + "/model.safetensors", 100'000);
  EXPECT_THAT(LoadFolder(folder),
              testing::AllOf(FailsWith("model.safetensors"), FailsWith("cut short")));
}

TEST(Checkpoint, AConfigThatDoesNotFitIsRefused) {
  const std::tuple<const char*, nlohmann::json, const char*> cases[] = {
      {"num_hidden_layers", 2, "contact_head.regression.weight"},
      {"num_hidden_layers", 4, "layer.3"},
      {"intermediate_size", 80, "F32 [76, 48], but the model needs [80, 48]"},
      {"hidden_size", -48, "hidden_size"},
      {"num_attention_heads", 5, "5 heads"},
      {"token_dropout", "yes", "token_dropout"},
      {"model_type", "bert", "bert"},
      {"position_embedding_type", nullptr, "position_embeddings.weight"},
      {"position_embedding_type", "relative_key", "relative_key"},
      {"architectures", {"EsmForTokenClassification"}, "classifier.weight"},
      {"vocab_size", 446, "446"},
      {"tie_word_embeddings", false, "lm_head.decoder.weight"},
      {"is_decoder", true, "'is_decoder' is true"},
      {"is_causal", true, "is_causal"},
      {"add_cross_attention", true, "add_cross_attention"},
      {"head_dim", 6, "head_dim"},
      {"partial_rotary_factor", 0.5, "partial_rotary_factor"},
      {"rope_scaling", {{"type", "linear"}, {"factor", 2}}, "in 'rope_scaling'"},
      {"rope_parameters", {{"rope_theta", 500}}, "rope_theta"},
      {"quantization_config", {{"load_in_8bit", true}}, "quantization_config"},
      {"auto_map", {{"AutoModel", "own.Model"}}, "auto_map"},
      {"transformers_weights", "other.safetensors", "transformers_weights"},
  };
  for (const auto& [field, value, message] : cases) {
    Checkpoint checkpoint;
    checkpoint.config[field] = value;
    EXPECT_THAT(LoadFolder(checkpoint.Save()), FailsWith(message));
  }
}

TEST(Checkpoint, OtherSpellingsAndAlignmentsGiveTheSameModel) {
  Checkpoint checkpoint;
  EXPECT_TRUE(EmbedsAsTheOriginal(checkpoint.Save(/*misalignment=*/1)));
  checkpoint.Rename("LayerNorm.gamma", "LayerNorm.weight");
  checkpoint.Rename("LayerNorm.beta", "LayerNorm.bias");
  checkpoint.Rename("layer.*.", "layer.1.");
  EXPECT_TRUE(EmbedsAsTheOriginal(checkpoint.Save()));
  checkpoint.Rename("encoder.layer.1.attention.self.rotary", "rotary");
  EXPECT_TRUE(EmbedsAsTheOriginal(checkpoint.Save()));
  checkpoint.Rename("rotary_embeddings", "rotary_emb");
  EXPECT_TRUE(EmbedsAsTheOriginal(checkpoint.Save()));
}

std::string SavedWithPrefix(const std::string& prefix) {
  Checkpoint checkpoint;
  for (const auto& [name, tensor] : std::exchange(checkpoint.tensors, {}))
    checkpoint.tensors[prefix + name] = tensor;
  return checkpoint.Save();
}

TEST(Checkpoint, AWrappersPrefixIsRemovedOrNamed) {
  EXPECT_TRUE(EmbedsAsTheOriginal(SavedWithPrefix("_orig_mod.module.")));
  EXPECT_THAT(LoadFolder(SavedWithPrefix("trunk.")), FailsWith("the prefix 'trunk.'"));
}

TEST(Checkpoint, AnotherTokenizerIsRefused) {
  const auto with = [](const char* file, const std::string& text) {
    const std::filesystem::path folder = Checkpoint().Save();
    WriteFile(folder / file, text);
    return LoadFolder(folder);
  };
  const std::string list = absl::StrJoin(kVocabulary, "\r\n");
  EXPECT_THAT(with("vocab.txt", list), IsOk());
  EXPECT_THAT(with("vocab.txt", absl::StrReplaceAll(list, {{"W", "C"}, {"C", "W"}})),
              FailsWith("vocab.txt: the vocabulary gives 'W' the id 23"));
  nlohmann::json tokenizer;
  for (size_t id = 0; id < kVocabulary.size(); ++id)
    tokenizer["model"]["vocab"][kVocabulary[id]] = id;
  EXPECT_THAT(with("tokenizer.json", tokenizer.dump()), IsOk());
  tokenizer["model"]["vocab"].erase("<mask>");
  EXPECT_THAT(with("tokenizer.json", tokenizer.dump()), FailsWith("'<mask>' no id"));
  EXPECT_THAT(with("tokenizer_config.json", R"({"cls_token": {"content": "<cls>"}})"), IsOk());
  EXPECT_THAT(with("tokenizer_config.json", R"({"cls_token": "<eos>"})"), FailsWith("cls_token"));
}

TEST(Checkpoint, AnAdapterIsRefusedWithTheWayToMergeIt) {
  const std::filesystem::path beside = Checkpoint().Save(), alone = NewFolder();
  for (const auto& folder : {beside, alone}) WriteFile(folder / "adapter_config.json", "{}");
  Checkpoint unmerged;
  unmerged.tensors["esm.encoder.layer.0.attention.self.query.lora_A.default.weight"] = {{1}, {0}};
  for (const std::string& model : {beside.string(), alone.string(),
                                   (beside / "model.safetensors").string(), unmerged.Save()}) {
    EXPECT_THAT(LoadFolder(model), FailsWith("merge_and_unload")) << model;
  }
}

TEST(Checkpoint, OneOfFairEsmIsNamed) {
  Checkpoint checkpoint;
  checkpoint.Rename("attention.LayerNorm", "self_attn_layer_norm");
  EXPECT_THAT(LoadFolder(checkpoint.Save()), FailsWith("fair-esm"));
}

TEST(Checkpoint, EsmcsOtherArithmeticIsRefused) {
  for (const auto& [fields, name] :
       {std::pair(R"("rope_scaling": {"rope_type": "yarn"})", "rope_scaling"),
        {R"("attention_bias": true)", "attention_bias"},
        {R"("n_heads": 2, "hidden_size": 16, "head_dim": 4)", "head_dim"}}) {
    EXPECT_THAT(ParseEsmcConfig(absl::StrCat("{", fields, "}")), FailsWith(name));
  }
  EXPECT_EQ(
      Must(ParseEsmcConfig(R"({"rope_theta": 500, "rope_scaling": null, "rope_parameters": {}})"))
          .rope_theta,
      500);
}

TEST(Checkpoint, RotaryFrequenciesAreComputedOnlyIfNoneAreStored) {
  Checkpoint checkpoint;
  EXPECT_EQ(Must(LoadFolder(checkpoint.Save())).rotary_frequencies[1], 0.2154541015625F);
  checkpoint.Remove("inv_freq");
  EXPECT_FLOAT_EQ(Must(LoadFolder(checkpoint.Save())).rotary_frequencies[1], 0.21544347F);
}

TEST(Checkpoint, AStoredDecoderIsUsedWhateverTheConfigSays) {
  Checkpoint checkpoint;
  checkpoint.tensors["lm_head.decoder.weight"] = {{33, 48}, std::vector<float>(size_t{33} * 48)};
  for (const bool tied : {true, false}) {
    checkpoint.config["tie_word_embeddings"] = tied;
    EXPECT_EQ(Must(Compute(checkpoint.Save(), true)).logits(2, 7),
              checkpoint.tensors["lm_head.bias"].values[7]);
  }
  checkpoint.tensors["lm_head.decoder.weight"] =
      checkpoint.tensors["esm.embeddings.word_embeddings.weight"];
  EXPECT_TRUE(Must(Compute(checkpoint.Save(), true)).logits ==
              Must(Compute(kTinyModel, true)).logits);
}

TEST(Checkpoint, WithoutAFittedContactHeadItStillEmbeds) {
  Checkpoint absent;
  absent.Remove("contact_head");
  Checkpoint fresh;
  fresh.tensors["esm.contact_head.regression.bias"].values = {0};
  Checkpoint fine_tuned;
  fine_tuned.config["architectures"] = {"EsmForTokenClassification"};
  fine_tuned.Remove("lm_head");
  fine_tuned.tensors["classifier.weight"] = {{1, 48}, std::vector<float>(48)};
  fine_tuned.tensors["classifier.bias"] = {{1}, {0}};
  for (const Checkpoint& checkpoint : {absent, fresh, fine_tuned}) {
    const std::string folder = checkpoint.Save();
    EXPECT_THAT(Must(LoadFolder(folder)).info.contacts, FailsWith("no fitted contact head"));
    EXPECT_TRUE(EmbedsAsTheOriginal(folder));
  }
}

TEST(Checkpoint, ABareEncoderEmbedsButHasNoLogits) {
  Checkpoint bare;
  bare.Remove("lm_head");
  bare.Rename("esm.", "");
  EXPECT_TRUE(EmbedsAsTheOriginal(bare.Save()));
  EXPECT_THAT(Must(LoadFolder(bare.Save())).info.logits, FailsWith("no logits"));
}

TEST(Checkpoint, WeightsThatOverflowGiveAnErrorAndNotNumbers) {
  for (const char* name : {"attention.self.value", "intermediate.dense", "output.dense"}) {
    for (const float factor : {1e25F, 3e38F, NAN}) {
      Checkpoint checkpoint;
      auto& weight = checkpoint.tensors.at(absl::StrCat("esm.encoder.layer.0.", name, ".weight"));
      for (float& value : weight.values) value *= factor;
      EXPECT_THAT(Compute(checkpoint.Save()), FailsWith("not finite")) << name << " " << factor;
    }
  }
}

}  // namespace
}  // namespace plume
