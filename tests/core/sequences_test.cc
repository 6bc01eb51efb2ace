
#include "core/sequences/protein.h"
#include "core/sequences/windows.h"
#include "core/tasks/contacts/contact_map.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Protein Read(std::string_view text) { return Must(ParseProtein(text, 1000)); }

TEST(Tokenizer, UsesTheIdsOfEsm) {
  EXPECT_THAT(Read("MKTVRQG").residues, ElementsAre(20, 15, 11, 7, 10, 16, 6));
  EXPECT_THAT(Read("KA<mask>ISQ").residues, ElementsAre(15, 5, 32, 12, 8, 16));
  EXPECT_THAT(Read("XBUZO<unk>").residues, ElementsAre(24, 25, 26, 27, 28, 3));
}

TEST(Tokenizer, IgnoresCaseSpaceAndAFinalStopWithoutComment) {
  for (const char* text : {"mehqll", " MEH\tQll\r\n", "MEH\u00a0QLL", "MEHQLL*", "MEHQLL* \n"}) {
    EXPECT_EQ(Letters(Read(text).residues), "MEHQLL") << text;
    EXPECT_THAT(Read(text).notices, IsEmpty());
  }
  EXPECT_EQ(Letters(Read("a<MASK><unk>").residues), "A_?");
}

TEST(Tokenizer, ReadsEachJAsOneX) {
  const Protein protein = Read("MKJjL");
  EXPECT_EQ(Letters(protein.residues), "MKXXL");
  EXPECT_THAT(protein.notices,
              ElementsAre(FieldsAre(Notice::Kind::kLetterReplaced, HasSubstr("position 3 and 1"))));
}

TEST(Tokenizer, DropsGapsAndKeepsInsertions) {
  const Protein protein = Read("--MK.tv-R*--");
  EXPECT_EQ(Letters(protein.residues), "MKTVR");
  EXPECT_THAT(protein.notices, ElementsAre(FieldsAre(Notice::Kind::kGapsDropped, testing::_)));
}

TEST(Tokenizer, WarnsOfADotThatMayBeAStop) {
  EXPECT_THAT(Read("MK.TV.").notices,
              testing::Contains(FieldsAre(Notice::Kind::kMayHaveStop, testing::_)));
  for (const char* text : {"MKTV.", "MK...TV", "M-K.TV"})
    EXPECT_EQ(Read(text).notices.size(), 1) << text;
}

TEST(Tokenizer, RefusesTextThatOnlyHasAProteinsLetters) {
  EXPECT_THAT(ParseProtein("Sequenceunavailable", 99), FailsWith("BioMart"));
  for (const char* text : {"MetLysThr", "Met-Lys-Thr", "MET LYS THR "}) {
    EXPECT_THAT(ParseProtein(text, 99), FailsWith("three-letter")) << text;
  }
  EXPECT_EQ(Read("METLYSTHR").residues.size(), 9);
  EXPECT_EQ(Read("MET LYS TAA").residues.size(), 9);
}

TEST(Tokenizer, WarnsOfDnaOnlyWhenItIsUnlikelyToBeChance) {
  EXPECT_THAT(Read("atggctagcaagNNtcgatcgtagctagctagcta").notices,
              ElementsAre(FieldsAre(Notice::Kind::kLooksLikeDna, testing::_)));
  EXPECT_THAT(Read("GATTACA").notices, IsEmpty());
  EXPECT_THAT(Read(std::string(255, 'A')).notices, IsEmpty());
}

TEST(Tokenizer, SaysWhatItCannotReadAndWhere) {
  EXPECT_THAT(ParseProtein("MK*T", 10), FailsWith("'*' at position 3"));
  EXPECT_THAT(ParseProtein("M-K 1T", 10), FailsWith("'1' at position 3"));
  EXPECT_THAT(ParseProtein("M\u00e9", 10), FailsWith("'\\xc3\\xa9' at position 2"));
  EXPECT_THAT(ParseProtein("M<eos>K", 10), FailsWith("'<' at position 2"));
  for (const char* empty : {"", " ", "*", "--"}) {
    EXPECT_THAT(ParseProtein(empty, 10), FailsWith("no residues"));
  }
}

TEST(Tokenizer, HoldsItsLimitOnBothSides) {
  EXPECT_THAT(ParseProtein("MK-T*", 3), IsOk());
  EXPECT_THAT(ParseProtein("MKTV", 3), FailsWith("limit of 3"));
}

std::vector<size_t> Starts(size_t residues) {
  const Windows windows(residues, kWindowResidues);
  std::vector<size_t> starts(windows.count());
  for (size_t i = 0; i < starts.size(); ++i) starts[i] = windows.start(i);
  return starts;
}

TEST(Windows, StepByHalfAndEndFlush) {
  EXPECT_THAT(Starts(1), ElementsAre(0));
  EXPECT_THAT(Starts(1022), ElementsAre(0));
  EXPECT_THAT(Starts(1023), ElementsAre(0, 1));
  EXPECT_THAT(Starts(1533), ElementsAre(0, 511));
  EXPECT_THAT(Starts(1534), ElementsAre(0, 511, 512));
}

TEST(Windows, SharesOfAResidueAddUpToOne) {
  for (size_t residues = 1; residues < 60; ++residues) {
    const Windows windows(residues, 10);
    std::vector<float> totals(residues);
    for (size_t window = 0; window < windows.count(); ++window) {
      size_t position = windows.start(window);
      for (const float share : windows.ResidueShares(window)) totals[position++] += share;
    }
    EXPECT_THAT(totals, testing::Each(testing::FloatNear(1, 1e-6))) << residues;
  }
}

TEST(ContactMap, WindowsThatAgreeGiveTheirValueAndOtherPairsNan) {
  for (size_t residues = 1; residues < 40; ++residues) {
    const Matrix half = Matrix::Random(residues, residues).cwiseAbs() / 2;
    const Matrix truth = half + half.transpose();
    const Windows windows(residues, 10);
    const size_t width = windows.width();
    ContactMap map(windows);
    Matrix expected = Matrix::Constant(residues, residues, NAN);
    for (size_t window = 0; window < windows.count(); ++window) {
      const size_t start = windows.start(window);
      map.AddWindow(window, truth.block(start, start, width, width));
      expected.block(start, start, width, width) = truth.block(start, start, width, width);
    }
    const Matrix dense = map.Dense();
    const size_t size = residues * residues;
    EXPECT_LT(LargestDifference({dense.data(), size}, {expected.data(), size}), 1e-6);
    EXPECT_EQ(2 * map.Strongest(size, 0).size() - residues, expected.array().isFinite().count());
  }
}

TEST(ContactMap, RanksPairsThatAreFarEnoughApartAndBreaksTiesByPosition) {
  Matrix probabilities = Matrix::Constant(6, 6, 0.25);
  probabilities(0, 2) = 1;
  probabilities(2, 5) = 0.75;
  ContactMap map(Windows(6, 10));
  map.AddWindow(0, probabilities);
  EXPECT_THAT(map.Strongest(3, 3),
              ElementsAre(FieldsAre(2, 5, 0.75), FieldsAre(0, 3, 0.25), FieldsAre(0, 4, 0.25)));
  EXPECT_THAT(map.Strongest(1, 2), ElementsAre(FieldsAre(0, 2, 1)));
  EXPECT_THAT(map.Strongest(3, 6), IsEmpty());
}

}  // namespace
}  // namespace plume
