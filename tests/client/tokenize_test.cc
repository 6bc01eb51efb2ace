#include <highfive/highfive.hpp>

#include "absl/strings/str_split.h"
#include "tests/support/process.h"
#include "tests/support/structure_text.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::HasSubstr;

class Tokenizing : public testing::Test {
 protected:
  Tokenizing() {
    const std::vector<float> backbone = recorded_.Values("numbered/coordinates");
    const auto numbers = recorded_.Values<int64_t>("numbered/numbers");
    std::string text;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const bool repeated = i > 0 && numbers[i] == numbers[i - 1];
      const std::string insertion(repeated ? 1 : 0, static_cast<char>('A' + i % 26));
      text += PdbResidue("ALA", 'A', absl::StrCat(numbers[i], insertion),
                         std::span(backbone).subspan(9 * i));
    }
    std::filesystem::create_directory(folder_ / "in");
    WriteFile(folder_ / "in/=a b.pdb.gz", Gzipped(text));
  }

  Process::Ended Run(const std::string& arguments) const {
    return Process(folder_, "plume tokenize -m $TINY/../tiny_structure " + arguments).Wait();
  }

  Recorded recorded_{"structure_outputs"};
  std::filesystem::path folder_ = NewFolder();
};

TEST_F(Tokenizing, PrintsARowPerResidueThatStaysTextInASpreadsheet) {
  std::filesystem::rename(folder_ / "in/=a b.pdb.gz", folder_ / "=a.pdb.gz");
  const Process::Ended ended = Run("=a.pdb.gz --numbering author");
  EXPECT_EQ(ended.status, 0) << ended.err;
  const std::vector<std::string> rows = absl::StrSplit(ended.out, '\n', absl::SkipEmpty());
  ASSERT_EQ(rows.size(), 31);
  EXPECT_EQ(rows[0], "file\tchain\tresidue\tamino_acid\ttoken");
  EXPECT_EQ(rows[1],
            absl::StrCat("'=a.pdb.gz\tA\t", recorded_.Values<int64_t>("numbered/numbers")[0],
                         "\tA\t", recorded_.Values<int32_t>("numbered/tokens")[0]));
  EXPECT_NE(Run("=a.pdb.gz").out, ended.out);
}

TEST_F(Tokenizing, AFileWithNoProteinFailsAlone) {
  WriteFile(folder_ / "in/water.PDB",
            PdbAtom("O", "HOH", 'A', "1", std::vector<float>(3), "HETATM"));
  WriteFile(folder_ / "in/notes.txt", "not a structure");
  const Process::Ended ended = Run("in --numbering author -o out.h5");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, HasSubstr("water.PDB has no protein chain"));
  EXPECT_THAT(ended.err, HasSubstr("1 of 2 records failed"));
  const HighFive::DataSet tokens = HighFive::File(folder_ / "out.h5").getDataSet("_a_b_A");
  EXPECT_EQ(tokens.read<std::vector<int32_t>>(), recorded_.Values<int32_t>("numbered/tokens"));
  EXPECT_EQ(tokens.getAttribute("amino_acids").read<std::string>(), std::string(30, 'A'));
}

TEST_F(Tokenizing, RefusesWhatItCannotDo) {
  EXPECT_THAT(Run("in --chain B").err, HasSubstr("no protein chain 'B'; it has 'A'"));
  EXPECT_THAT(Run("in --latents").err, HasSubstr("-o OUT.h5"));
  EXPECT_THAT(Run("absent.pdb").err, HasSubstr("no file absent.pdb"));
  EXPECT_THAT(Process(folder_, "plume tokenize in -m $TINY").Wait().err,
              HasSubstr("does not take structures"));
}

}  // namespace
}  // namespace plume
