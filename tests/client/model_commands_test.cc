// score, classify, fit-contacts and contacts --truth, run as a user would.

#include <cmath>
#include <numeric>

#include "absl/strings/str_split.h"
#include "tests/support/process.h"
#include "tests/support/structure_text.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

using Scoring = InFolder;
using Classifying = InFolder;
using FittingContacts = InFolder;

TEST_F(Scoring, KeepsTheTableAndNamesBadRows) {
  WriteFile(folder_ / "wt.fa", ">wt\nMKTAYIAKQR\n");
  WriteFile(folder_ / "in.csv",
            "note,Mutant,fitness\r\n\"a, b\",K12W,-0.5\r\n\r\n=x,T13del,1\r\nc,T13A:Y15F,2\r\n");
  const Process::Ended ended =
      Run("plume score wt.fa -m $TINY --variants in.csv --offset 11 -o out.csv --png map.png");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("in.csv:4: error: T13del: insertions and deletions"));
  EXPECT_THAT(ReadFile(folder_ / "out.csv"),
              testing::MatchesRegex("note,Mutant,fitness,plume_score\n\"a, b\",K12W,-0.5,[-.0-9]+\n"
                                    "'=x,T13del,1,\nc,T13A:Y15F,2,[-.0-9]+\n"));
  EXPECT_THAT(ReadFile(folder_ / "map.png"), testing::StartsWith("\x89PNG"));

  EXPECT_THAT(Run("plume score wt.fa -m $TINY --variants in.csv -o none.csv").err,
              HasSubstr("offset 11 (--offset)"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "none.csv"));
  EXPECT_EQ(std::ranges::count(Succeed("plume score wt.fa -m $TINY").out, '\n'), 191);
  EXPECT_THAT(Run("cat wt.fa wt.fa | plume score - -m $TINY").err,
              HasSubstr("more than one record"));
}

TEST_F(Scoring, TakesAMaveDbTableAndLeavesItsOtherCellsAlone) {
  WriteFile(folder_ / "wt.fa", ">wt\nMKTAYIAKQR\n");
  WriteFile(folder_ / "in.csv",
            "hgvs_nt;hgvs_pro;score;dose\nNA;p.Lys2Trp;-0,25;5 \xB5M\nNA;p.=;0;\n");
  const std::string plain =
      Succeed("printf 'mutant\\nK2W' | plume score wt.fa -m $TINY --variants -").out;
  EXPECT_EQ(
      Succeed("plume score wt.fa -m $TINY --variants in.csv").out,
      absl::StrCat("hgvs_nt\thgvs_pro\tscore\tdose\tplume_score\nNA\tp.Lys2Trp\t-0,25\t5 \xB5M",
                   plain.substr(plain.rfind('\t')), "NA\tp.=\t0\t\t0\n"));
}

TEST_F(Scoring, ALikelihoodIsTheSumOfWhatTransformersGivesEachMaskedResidue) {
  const auto last_cells = [&](const std::string& flags) {
    const std::string table =
        Succeed("printf '>a\\nKAWISQ' | plume likelihood - -m $TINY " + flags).out;
    std::vector<double> numbers;
    for (const std::string_view row :
         absl::StrSplit(table.substr(table.find('\n')), '\n', absl::SkipEmpty())) {
      numbers.push_back(std::stod(std::string(row.substr(row.rfind('\t')))));
    }
    return numbers;
  };
  const std::vector<float> all = Recorded("tiny_outputs").Values("masked/logits");
  const std::span<const float> logits = std::span(all).subspan(66, 33);  // Of KA<mask>ISQ's third.
  double total = 0;
  for (const float logit : logits) total += std::exp(logit);
  const std::vector<double> residues = last_cells("--per-residue");
  ASSERT_EQ(residues.size(), 6);
  EXPECT_NEAR(residues[2], logits[22] - std::log(total), 1e-4);
  EXPECT_NEAR(std::log(last_cells("").at(0)), -std::reduce(residues.begin(), residues.end()) / 6,
              1e-4);
  EXPECT_THAT(Run("printf '>a\\nK<mask>' | plume likelihood - -m $TINY").err,
              HasSubstr("<mask> at position 2"));
}

TEST_F(Classifying, GivesARowForEachProteinOrResidue) {
  const auto classify = [&](const std::string& rest) {
    return Succeed("printf '>a\\nMK' | plume classify - -m $TINY/../tiny_families/" + rest).out;
  };
  EXPECT_THAT(classify("esm_sequence"),
              ContainsRegex("probability\na\t\t\t(inside|membrane|outside)\t[^\n]+\n$"));
  EXPECT_EQ(std::ranges::count(classify("esm_token --all-classes"), '\n'), 7);
  EXPECT_THAT(classify("esmc_token"), ContainsRegex("\na\t2\tK\tLABEL_0\t[^\t]+\t\n$"));
}

TEST_F(FittingContacts, GivesAModelWithNoHeadContactsThatCanBeMeasured) {
  const std::vector<float> backbone = Recorded("structure_outputs").Values("long/coordinates");
  const std::string letters = RandomProtein(200, 1);
  const std::map<char, const char*> names = {
      {'A', "ALA"}, {'G', "GLY"}, {'W', "TRP"}, {'K', "LYS"}};
  std::string sequence, text;
  for (size_t i = 0; i < 200; ++i) {
    sequence += "AGWK"[letters[i] % 4];
    if (i >= 20)
      text += PdbResidue(names.at(sequence[i]), 'B', absl::StrCat(i),
                         std::span(backbone).subspan(9 * i));
  }
  WriteFile(folder_ / "known.pdb", text);
  WriteFile(folder_ / "in.fa", ">p\n" + sequence);
  const std::string model = " -m $TINY/../tiny_families/esmc";
  EXPECT_THAT(Run("plume contacts in.fa" + model).err, HasSubstr("plume fit-contacts"));
  Succeed("plume fit-contacts known.pdb:B --l1 0.01 -o head" + model);

  const std::string local =
      Succeed("plume contacts in.fa --head head --truth known.pdb --png maps").out;
  EXPECT_THAT(local, HasSubstr("chain 'B' covers L = 180 of 200 residues (90%)"));
  EXPECT_THAT(local, ContainsRegex("long \\(24\\+\\)( +[01]\\.[0-9]{4}){3}\n"));
  const Process server(folder_, "plume-server --head head --listen 127.0.0.1:0 -m $TINY" + model);
  const std::string remote = "plume contacts in.fa --truth known.pdb --server " + server.Address();
  EXPECT_EQ(Succeed(remote + model).out, local);
  EXPECT_EQ(Succeed(remote + " --head head").out, local);

  WriteFile(folder_ / "other.fa", ">p\n" + letters);
  EXPECT_THAT(Run("plume contacts other.fa --head head --truth known.pdb").err,
              HasSubstr("poor match"));
  EXPECT_THAT(Run("plume contacts in.fa --head head -m $TINY").err, HasSubstr("another encoder"));
  EXPECT_THAT(Run("plume annotate in.fa --head head").err, HasSubstr("with the contacts head"));
}

}  // namespace
}  // namespace plume
