// From a table to a served head, as a user would go.

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "tests/support/checkpoint.h"
#include "tests/support/process.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::HasSubstr;

// Every second protein has a run of W, and every third a run of C.
class Labelling : public InFolder {
 protected:
  Labelling() {
    std::string table = "id,sequence,labels,split\n";
    for (unsigned i = 0; i < 240; ++i) {
      std::string sequence = RandomProtein(30, i);
      if (i % 2 == 0) sequence.insert(i % 29, "WWWWWW");
      if (i % 3 == 0) sequence.insert(i % 2 == 0 ? 0 : i % 29, "CCCCCC");
      absl::StrAppend(&table, "p", i, ",", sequence, ",", i % 2 == 0 ? "=W;" : "",
                      i % 3 == 0 ? "C" : "", i < 180 ? ",train\n" : ",test\n");
    }
    WriteFile(folder_ / "table.csv", table);
    WriteFile(folder_ / "in.fa",
              ">new\nMKTAYIAKQRWWWWWWQISFVKSHFSRQ\n>long\n" + RandomProtein(1100, 1));
  }

  void Fit(const std::string& flags) const {
    Succeed(
        "plume fit-labels table.csv -m $TINY --batch 8 --learning-rate 0.02 --l2 1 --attention-l2 "
        "0.1 "
        "--dropout 0.1 --residue-dropout 0.5 --epochs 8 --patience 8 " +
        flags);
  }
};

TEST_F(Labelling, EachKindLearnsAMotif) {
  for (const std::string kind : {"linear", "planted", "differentiable"}) {
    Fit("-o head --cache cache --attention " + kind);
    const std::vector<std::string> figures = absl::StrSplit(
        Succeed("plume evaluate table.csv --head head").out, absl::ByAnyChar("\t\n"));
    EXPECT_EQ(figures.at(1), "60");
    EXPECT_GT(std::stod(figures.at(5)), 0.9) << kind << ": micro AUPR, which is 0.42 by chance";
    // A random encoder spreads the motif over all states, so linear attention may read it anywhere.
    const std::string residue = kind == "linear" ? "[0-9]+" : "1[1-6]";
    EXPECT_THAT(Succeed("plume annotate in.fa --head head --top 1 --residues 1").out,
                testing::ContainsRegex("^id\tlabel\tprobability\tresidues\nnew\t'=W\t[0-9.]+\t" +
                                       residue + "\nlong\t"))
        << kind;
  }
}

TEST_F(Labelling, TheHeadDependsOnTheSeedAndNotOnThreadsOrTestRows) {
  Fit("-o a --threads 1");
  Succeed("grep -v ,test table.csv > less.csv && mv less.csv table.csv");
  Fit("-o b --threads 3");
  Fit("-o c --seed 1");
  EXPECT_EQ(ReadFile(folder_ / "a/head.safetensors"), ReadFile(folder_ / "b/head.safetensors"));
  EXPECT_NE(ReadFile(folder_ / "a/head.safetensors"), ReadFile(folder_ / "c/head.safetensors"));
  EXPECT_EQ(nlohmann::json::parse(ReadFile(folder_ / "a/head.json"))["training"]["valid_rows"], 18);
  EXPECT_THAT(FilesIn(folder_), testing::UnorderedElementsAre("a", "b", "c", "in.fa", "table.csv"));
}

TEST_F(Labelling, AServedHeadAnswersAsALocalOneAndOnlyOnItsEncoder) {
  Fit("-o head");
  const std::string local = Succeed("plume annotate in.fa --head head --top 2 --png pictures").out;
  EXPECT_THAT(FilesIn(folder_ / "pictures"), testing::UnorderedElementsAre("new.png", "long.png"));
  const Process server(folder_, "plume-server --head head --listen 127.0.0.1:0 --batch-tokens 8");
  const std::string remote = "plume annotate in.fa --top 2 --server " + server.Address();
  EXPECT_EQ(Succeed(remote).out, local);
  EXPECT_THAT(Run(remote + " --head other").err, HasSubstr("labels head 'head'"));

  Succeed("cp -rL $TINY copy && plume annotate in.fa --head head -m copy");
  Checkpoint other;
  other.tensors["lm_head.bias"].values[0] += 1;
  EXPECT_THAT(Run("plume annotate in.fa --head head -m " + other.Save()).err,
              HasSubstr("another encoder"));
}

TEST_F(Labelling, ABadRowStopsTheFitAndIsNamed) {
  const Process::Ended ended =
      Run("echo 'odd,MK1T,C,train' >> table.csv; plume fit-labels table.csv -m $TINY -o head");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("table.csv:242: odd: "));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "head"));
}

}  // namespace
}  // namespace plume
