// --device as a user meets it, on the emulated GPU.

#include "absl/strings/str_split.h"
#include "tests/support/emulated_gpu.h"
#include "tests/support/process.h"
#include "tests/support/result_files.h"
#include "tests/support/service.h"

namespace plume {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const Device kCuda = {Device::Kind::kCuda};

class OnGpu : public InFolder {
 protected:
  OnGpu() {
    WriteFile(folder_ / "in.fa", ">a\nMKTAYIAKQRQISFVKSHFSRQ\n>b\n" + RandomProtein(70, 1));
    WriteFile(folder_ / "one.fa", ">a\nMKTAYIAKQR\n");
    std::filesystem::create_directory_symlink(std::filesystem::absolute("tests/data"),
                                              folder_ / "data");
  }

  std::string Precision(const std::string& flags) const {
    Succeed("plume embed in.fa -m $TINY -o out.h5 " + flags);
    return Attribute<std::string>(HighFive::File(folder_ / "out.h5"), "precision");
  }

  std::string Refusal(const std::string& flags, const std::string& variables = "") const {
    const Process::Ended ended = Run(variables + " plume embed in.fa -m $TINY -o none.h5 " + flags);
    EXPECT_NE(ended.status, 0) << flags << variables;
    EXPECT_FALSE(std::filesystem::exists(folder_ / "none.h5"));
    return ended.err;
  }

  // The last column of the table that the command prints.
  std::vector<float> Numbers(const std::string& command) const {
    std::vector<float> numbers;
    const std::vector<std::string> rows =
        absl::StrSplit(Succeed(command).out, '\n', absl::SkipEmpty());
    for (size_t i = 1; i < rows.size(); ++i) {
      numbers.push_back(std::stof(rows[i].substr(rows[i].find_last_of(",\t") + 1)));
    }
    EXPECT_FALSE(numbers.empty()) << command;
    return numbers;
  }

  EmulatedGpu gpu_{{{"EMULATED_MIB", "256"}}};
};

TEST_F(OnGpu, EachFamilyMatchesItsOriginalImplementation) {
  const Recorded recorded("family_outputs");
  const auto reply = [&](const std::string& name, const auto& request) {
    return TestService({.models = {"tests/data/tiny_families/" + name}, .device = kCuda})
        .One(request, recorded.Text("sequence"));
  };
  for (const std::string name : {"esm1b", "esm1v", "esmc"}) {
    const Reply all = reply(name, EmbedRequest("pooling: POOLING_NONE logits: true"));
    EXPECT_EQ(all.provenance->model().precision(), "float16");
    EXPECT_EQ(all.provenance->instruction_set(), "sm_90, Emulated 90");
    EXPECT_LT(RelativeError(Floats(all, "embeddings"), recorded.Values(name + "/states")),
              kHalfStateTolerance);
    EXPECT_LT(RelativeError(Floats(all, "logits"), recorded.Values(name + "/logits")),
              kHalfStateTolerance);
  }
  for (const std::string name : {"esm_sequence", "esm_token", "esmc_sequence", "esmc_token"}) {
    EXPECT_LT(RelativeError(Floats(reply(name, v1::ClassifyRequest()), "class_logits"),
                            recorded.Values(name + "/logits")),
              kHalfStateTolerance)
        << name;
  }
}

TEST_F(OnGpu, PoolingsAndWindowsMatchTheCpu) {
  const std::string model = "tests/data/tiny_families/esm1b";  // Its window has 60 residues.
  const TestService cpu({.models = {model}});
  const TestService gpu({.models = {model}, .device = kCuda, .batch_tokens = 200, .warm_up = true});
  const std::string protein = RandomProtein(170, 1);
  for (const std::string pooling : {"MEAN", "CLS", "NONE"}) {
    const auto request = EmbedRequest("layers: [0, -1] pooling: POOLING_" + pooling);
    EXPECT_LT(RelativeError(Floats(gpu.One(request, protein), "embeddings"),
                            Floats(cpu.One(request, protein), "embeddings")),
              kHalfStateTolerance)
        << pooling;
  }
  EXPECT_LT(LargestDifference(Floats(gpu.One(ContactsRequest(), protein), "contacts"),
                              Floats(cpu.One(ContactsRequest(), protein), "contacts")),
            kHalfContactTolerance);
}

TEST_F(OnGpu, CommandsAndFittedHeadsMatchTheCpu) {
  Succeed(
      "plume fit-contacts data/release_1/hairpin.pdb -m $TINY --l1 0.001 -o on_gpu --device cuda");
  Succeed("plume fit-labels data/release_1/labels.csv -m $TINY --epochs 3 -o labels --device cuda");
  const auto difference = [&](const std::string& command, const std::string& on_gpu = "",
                              const std::string& on_cpu = "") {
    return LargestDifference(
        Numbers(absl::StrCat("plume ", command, " -m $TINY --device cuda ", on_gpu)),
        Numbers(absl::StrCat("plume ", command, " -m $TINY --device cpu ", on_cpu)));
  };
  EXPECT_LT(difference("contacts in.fa --top L"), kHalfContactTolerance);
  EXPECT_LT(
      difference("contacts in.fa --top L", "--head on_gpu", "--head data/release_1/contact_head"),
      kHalfContactTolerance);
  EXPECT_LT(difference("annotate in.fa --top 2 --head labels"), kHalfContactTolerance);
  // Differences of logits of about 5.
  EXPECT_LT(difference("score one.fa"), 5 * kHalfStateTolerance);
  EXPECT_LT(difference("likelihood one.fa --per-residue"), 5 * kHalfStateTolerance);
  EXPECT_THAT(
      Succeed("plume tokenize data/release_1/hairpin.pdb -m data/tiny_structure --device cuda").err,
      HasSubstr("runs only on the CPU"));
}

TEST_F(OnGpu, TheDefaultIsTheCpuAndSaysSoOnce) {
  const std::string said = Succeed("plume embed in.fa -m $TINY").err;
  EXPECT_THAT(said, testing::StartsWith("Computing on the CPU. To use cuda:0 (Emulated 90)"));
  EXPECT_EQ(said.find("cuda:0"), said.rfind("cuda:0"));
  EXPECT_THAT(Succeed("plume embed in.fa -m $TINY --device cpu").err, Not(HasSubstr("cuda")));
  EXPECT_THAT(Succeed("EMULATED_GPUS=75 plume embed in.fa -m $TINY").err, Not(HasSubstr("cuda")));
  EXPECT_EQ(Precision(""), "float32");
  EXPECT_EQ(Precision("--device CUDA:0"), "float16");
}

TEST_F(OnGpu, AutoTakesAGpuIfItCan) {
  EXPECT_EQ(Precision("--device auto"), "float16");
  EXPECT_EQ(Precision("--device auto --precision int8"), "int8");
  gpu_.Set("EMULATED_GPUS", "75 86");
  EXPECT_THAT(Succeed("plume embed in.fa -m $TINY --device auto").err, HasSubstr("GPU (sm_86"));
  gpu_.Set("EMULATED_GPUS", "75");
  EXPECT_EQ(Precision("--device auto"), "float32");
  EXPECT_THAT(Refusal("--device auto --precision float16"), HasSubstr("needs 8.0"));
}

TEST_F(OnGpu, EachObstacleSaysWhatToDo) {
  const auto on = [&](const std::string& variables) { return Refusal("--device cuda", variables); };
  // This machine may have a real driver, whose GPUs the tests are not shown.
  EXPECT_THAT(on("LD_LIBRARY_PATH="), AllOf(HasSubstr("NVIDIA driver"), HasSubstr("choose cpu")));
  EXPECT_THAT(on("EMULATED_GPUS="), HasSubstr("check nvidia-smi and CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(on("EMULATED_DRIVER=11080"),
              HasSubstr("CUDA 11.8, and the plug-in needs 12; update"));
  EXPECT_THAT(on("EMULATED_GPUS=75"), HasSubstr("compute capability 7.5, and Plume needs 8.0"));
  EXPECT_THAT(on("EMULATED_MIB=40"),
              AllOf(HasSubstr("too little memory"), HasSubstr("smaller model")));
  EXPECT_THAT(on("PLUME_CUDA_PLUGIN=/nowhere.so"), HasSubstr("build it with deploy/cuda/build.sh"));
  EXPECT_THAT(on("PLUME_CUDA_PLUGIN=libm.so.6"), HasSubstr("not of this version"));
  EXPECT_THAT(on("EMULATED_FAULT=product"), HasSubstr("failed its self-check"));
  EXPECT_THAT(Refusal("--device auto", "EMULATED_FAULT=product"),
              HasSubstr("failed its self-check"));
  EXPECT_THAT(Refusal("--device cuda:1"), HasSubstr("no cuda:1, only cuda:0 (Emulated 90)"));
  EXPECT_THAT(Refusal("--device cuda:0,1", "EMULATED_GPUS='80 90'"), HasSubstr("of one kind"));
  EXPECT_THAT(Refusal("--device cuda:0,0"), HasSubstr("twice"));
  for (const std::string text : {"gpu", "cuda:", "cuda:-1", "cuda:0,", "cuda:x"}) {
    EXPECT_THAT(Refusal("--device " + text), HasSubstr("is no device"));
  }
  for (const std::string flags : {"--device cuda --precision int8", "--precision float16"}) {
    EXPECT_THAT(Refusal(flags), HasSubstr("a GPU computes in float16"));
  }
}

TEST_F(OnGpu, AFailedBatchFailsItsCallAndALostContextEndsReadiness) {
  const TestService service({.models = {kTinyModel}, .device = kCuda});
  const std::string health = "plume health --server " + service.server().addresses().service;
  const std::vector<float> first = Floats(service.One(EmbedRequest(), "MKT"), "embeddings");

  gpu_.Set("EMULATED_FAULT", "launch");
  EXPECT_TRUE(absl::IsAborted(service.Call(EmbedRequest(), {"MKT"}).status()));
  gpu_.Set("EMULATED_FAULT", "");
  EXPECT_EQ(Floats(service.One(EmbedRequest(), "MKT"), "embeddings"), first);
  EXPECT_EQ(Run(health).status, 0);

  gpu_.Set("EMULATED_FAULT", "context");
  const absl::Status lost = service.Call(EmbedRequest(), {"MKT"}).status();
  EXPECT_TRUE(absl::IsUnavailable(lost));
  EXPECT_THAT(lost, FailsWith("has stopped working"));
  EXPECT_THAT(Run(health).err, HasSubstr("not ready"));
}

}  // namespace
}  // namespace plume
