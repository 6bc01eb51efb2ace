#include <random>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/record_keys.h"
#include "core/base/status.h"
#include "core/sequences/protein.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using std::string_literals::operator""s;
using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

absl::StatusOr<FastaReader> Open(std::string_view content) {
  return FastaReader::Open(WriteFile(NewFolder() / "in.fasta", content));
}

absl::StatusOr<std::vector<Record>> Read(std::string_view content) {
  PLUME_ASSIGN_OR_RETURN(FastaReader reader, Open(content));
  std::vector<Record> records;
  while (true) {
    PLUME_ASSIGN_OR_RETURN(const std::optional<Record> record, reader.Next());
    if (!record) return records;
    records.push_back(*record);
  }
}

auto Is(const std::string& header, const std::string& sequence) {
  return FieldsAre(header, sequence, _, IsOk(), "", _, _, _, _);
}

auto Fails(const std::string& message) {
  return FieldsAre(_, _, _, FailsWith(message), _, _, _, _, _);
}

TEST(Fasta, HowAFileWasSavedDoesNotMatter) {
  const std::string clean = ">a one\nMKT\nVRQ\n>b\nGG\n";
  const std::string forms[] = {
      clean,
      ">a one\nMKT\nVRQ\n>b\nGG",
      absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
      absl::StrReplaceAll(clean, {{"\n", "\r"}}),
      absl::StrReplaceAll(clean, {{"\n", " \t\n\n  "}}),
      absl::StrReplaceAll(clean, {{"\n", "\n;note\n# note\n"}}),
      absl::StrReplaceAll(clean, {{">", "\xEF\xBB\xBF> "}}),
      clean + "\x1A",
      ">a one\nMKT\nVRQ\n\0\0>b\nGG\n\0"s,
      Gzipped(clean),
      Gzipped(clean.substr(0, 9)) + Gzipped(clean.substr(9)),
  };
  for (const std::string& form : forms) {
    EXPECT_THAT(Must(Read(form)), ElementsAre(Is("a one", "MKTVRQ"), Is("b", "GG"))) << form;
  }
}

TEST(Fasta, CountsLinesAcrossItsBuffer) {
  std::mt19937 random(5);
  std::string content;
  std::vector<std::string> sequences;
  for (int i = 0; i < 30'000; ++i) {
    sequences.push_back(RandomProtein(1 + random() % 9, i));
    content += ">r\r\n" + sequences.back() + "\r\n";
  }
  const auto records = Must(Read(content));
  ASSERT_EQ(records.size(), sequences.size());
  for (size_t i = 0; i < records.size(); ++i) {
    ASSERT_THAT(records[i], FieldsAre("r", sequences[i], 2 * i + 1, IsOk(), "", _, _, _, _));
  }
}

TEST(Fasta, TextBeforeTheFirstHeaderIsSkippedAloud) {
  EXPECT_THAT(Must(Open("My proteins\n\n>a\nMKT\n")).TakeNotes(), HasSubstr("skipped 1 line"));
  EXPECT_EQ(Must(Open("\n;note\n>a\nMKT\n")).TakeNotes(), "");
}

TEST(Fasta, WhatIsNotFastaIsRefusedWithTheCause) {
  EXPECT_THAT(Read("\">a, quoted\"\nMKT\n>b\nGG\n"), FailsWith("line 1 has a '>'"));
  EXPECT_THAT(Read(""), FailsWith("no FASTA record"));
  EXPECT_THAT(Read("MKTVRQ\n"), FailsWith("'>name'"));
  EXPECT_THAT(Read(std::string("\xFF\xFE>\0a\0\n\0M\0", 10)), FailsWith("UTF-16"));
  const std::string gzipped = Gzipped(">a\n" + RandomProtein(200'000, 1));
  EXPECT_THAT(Read(gzipped.substr(0, gzipped.size() - 20)), FailsWith("cut short"));
  EXPECT_THAT(FastaReader::Open("absent.fasta"), FailsWith("cannot open absent.fasta"));
  EXPECT_THAT(FastaReader::Open(NewFolder()), FailsWith("directory"));
}

TEST(Fasta, OtherFormatsAreNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"BZh91AY&SY\x10\0>"s, "bzip2"},
      {"\xFD"
       "7zXZ\0\0"s,
       "xz"},
      {"PK\3\4\x14\0"s, "zip"},
      {"\x28\xB5\x2F\xFD\0"s, "zstd"},
      {Gzipped(Gzipped(">a\nM")), "gzipped twice"},
      {Gzipped(std::string(257, '\0') + "ustar\0"s), "tar archive"},
      {"{\\rtf1\n>a\\\nM}", "rich text"}};
  for (const auto& [content, cause] : cases) EXPECT_THAT(Read(content), FailsWith(cause));
}

TEST(Fasta, AHoleOfZerosIsNoSeparator) {
  EXPECT_THAT(Must(Read(">a\nMKT\n" + std::string(512, '\0') + "\n")),
              ElementsAre(Fails("line 3")));
}

TEST(Fasta, AnnotationsOfAnAlignmentAreSkippedWithOneNote) {
  FastaReader reader =
      Must(Open(">ss_pred PSIPRED\nCHH\n>ss_conf\n987\n>ss_predator\nMKT\n>1A:A:secstr\nHH\n"));
  EXPECT_THAT(Must(reader.Next()), testing::Optional(Is("ss_predator", "MKT")));
  EXPECT_EQ(Must(reader.Next()), std::nullopt);
  EXPECT_THAT(reader.TakeNotes(), testing::MatchesRegex("[^\n]*such as 'ss_pred PSIPRED'\n"));
}

TEST(Fasta, WordsAreNoResidues) {
  EXPECT_THAT(
      Must(Read(">a\nSequence unavailable\n>b wrapped\nhypothetical protein\nMKT\n"
                ">c\nmktayiakqu mktayiakqr mk\n>d\nM U K\n>e\nMK TAYI A\n")),
      ElementsAre(Fails("line 2 has words"), Fails("line 4 has words"),
                  Is("c", "mktayiakqu mktayiakqr mk"), Is("d", "M U K"), Is("e", "MK TAYI A")));
}

TEST(Fasta, PirLosesItsDescriptionAndNoResidue) {
  const std::string line = RandomProtein(60, 1);
  for (const char* description : {"lysin - phage", "LYSIN", "sequence:x:::::::0.00: 0.00", ""}) {
    EXPECT_THAT(
        Must(Read(absl::StrCat(">P1;x\n", description, "\n", line, "\nMKT*\nC;Species: phage\n"))),
        ElementsAre(Is("P1;x", line + "MKT*")))
        << description;
  }
  EXPECT_THAT(Must(Read(">P1;x\n\nMKTAYIAKQR MKTAYIAKQR\nGG*\n")),
              ElementsAre(Is("P1;x", "MKTAYIAKQR MKTAYIAKQRGG*")));
}

TEST(Fasta, PositionsThatCountTheResiduesAreDropped) {
  for (const char* lines : {"ORIGIN\n  1 MKTAYIAKQR QISFVKSHFS\n 21 RQL\n//\n",
                            "SQ   SEQUENCE   23 AA;\n MKTAYIAKQR QISFVKSHFS  20\n RQL   23\n//\n",
                            "  10  20\nMKTAYIAKQR QISFVKSHFS\nRQL\n"}) {
    const Record record = Must(Read(absl::StrCat(">a\n", lines))).at(0);
    EXPECT_EQ(Letters(Must(ParseProtein(record.sequence, 99)).residues), "MKTAYIAKQRQISFVKSHFSRQL")
        << lines;
  }
  const Record gap = Must(Read(">a\n1 MKTAYIAKQR\n21 RQL\n")).at(0);
  EXPECT_THAT(ParseProtein(gap.sequence, 99), FailsWith("'2' at position 11"));
}

TEST(Fasta, ADotIsAStopUnlessTheFileIsAnAlignment) {
  EXPECT_THAT(Must(Read(">a\nMK.T\n>b\nMKTVR.\n>c\nGG.GGGG.\n")),
              ElementsAre(Fails("'.' at position 3 is a stop"), Is("b", "MKTVR."), Fails("stop")));
  EXPECT_THAT(Must(Read(">a\nMK.T\n>b\nM-aT\n>c\nGG.G\n")),
              ElementsAre(Is("a", "MK.T"), Is("b", "M-aT"), Is("c", "GG.G")));
  EXPECT_THAT(Must(Read(">alone\nMK.T\n")), ElementsAre(Is("alone", "MK.T")));
}

TEST(Fasta, ARowOfAComplexFailsIfItHasSeveralChains) {
  EXPECT_THAT(Must(Read("#3,2\t1,2\n>pair\nMKTGG\n>first\nMaaKT--\n>second\n---GG\n>last\nM--G-\n"
                        "#5\t2\n>copies\nMKTGG\n")),
              ElementsAre(Fails("lengths 3, 2"), Is("first", "MaaKT--"), Is("second", "---GG"),
                          Fails("several chains"), Is("copies", "MKTGG")));
}

TEST(Text, IsRefusedJustPastItsLimitPlainOrGzipped) {
  const std::string text = std::string(199'999, 'x') + "\n";
  for (const std::string& content : {text, Gzipped(text)}) {
    const std::string path = WriteFile(NewFolder() / "text", content);
    EXPECT_TRUE(Must(ReadText(path, text.size())) == text);
    EXPECT_THAT(ReadText(path, text.size() - 1), FailsWith("over the limit"));
  }
}

TEST(Fasta, ABadRecordLeavesTheOthers) {
  EXPECT_THAT(Must(Read(">a\n>b\nMK\xE9T\n>c\nMKT>d\nGG\n>e\nK<mask>\n")),
              ElementsAre(Is("a", ""), Fails("line 3 is not UTF-8"), Fails("line 5 has a '>'"),
                          Is("e", "K<mask>")));
}

TEST(Fasta, LimitsHoldOnBothSides) {
  const std::string sequence(FastaReader::kMaxSequenceBytes, 'A');
  const std::string header(FastaReader::kMaxHeaderBytes, 'h');
  const auto records =
      Must(Read(absl::StrCat(">", header, "\n", sequence, "\n>", header, "h\nA\n>c\n", sequence,
                             "\nA\n>d\n  ", sequence, "\n>e\nM")));
  ASSERT_EQ(records.size(), 5);
  EXPECT_TRUE(records[0].status.ok() && records[0].sequence == sequence);
  EXPECT_THAT(records[1].status, FailsWith("header is over the limit"));
  EXPECT_THAT(records[2].status, FailsWith("sequence is over the limit"));
  EXPECT_THAT(records[3].status, FailsWith("sequence is over the limit"));
  EXPECT_THAT(records[4], Is("e", "M"));
}

TEST(Fasta, AHeaderInAnotherEncodingLosesNothing) {
  EXPECT_THAT(Must(Read(">prot\xE9in\nM\n>prot\u00e9in\nM\n")),
              ElementsAre(FieldsAre("prot\\xe9in", "M", 1, IsOk(), HasSubstr("UTF-8"), _, _, _, _),
                          Is("prot\u00e9in", "M")));
}

TEST(RecordKeys, AreTheFirstWordMadeSafe) {
  const std::pair<const char*, const char*> cases[] = {
      {"NP_000001.1 some protein", "NP_000001.1"},
      {"sp|P0AA25|THIO_ECOLI\tTrx", "sp_P0AA25_THIO_ECOLI"},
      {"x/1-20 Cbp/p300", "x_1-20"},
      {"M07480:75:1", "M07480_75_1"},
      {"a\u00a0b", "a"},
      {"../up", "_._up"},
      {".", "_"},
      {"=1+1", "_1_1"},
      {"-rf", "_rf"},
      {"nul.txt", "_nul.txt"},
      {"Com1", "_Com1"},
      {"end.", "end_"},
      {"a.npy", "a_npy"},
      {"\u03b1-toxin", "_-toxin"},
      {"", "record"}};
  for (const auto& [header, key] : cases) EXPECT_EQ(RecordKeys().Assign(header, 1).key, key);
  EXPECT_EQ(RecordKeys().Assign(std::string(500, 'a'), 1).key.size(), 120);
}

TEST(RecordKeys, AClashGetsANumberAndNamesTheFirstLine) {
  RecordKeys keys;
  EXPECT_THAT(keys.Assign("a", 1), FieldsAre("a", 0));
  EXPECT_THAT(keys.Assign("a_2", 3), FieldsAre("a_2", 0));
  EXPECT_THAT(keys.Assign("A x", 5), FieldsAre("A_3", 1));
}

TEST(RecordKeys, AreAlwaysSafeAndDistinct) {
  std::mt19937 random(9);
  RecordKeys keys;
  std::set<std::string> seen;
  for (size_t line = 1; line < 5000; ++line) {
    std::string header(random() % 5, ' ');
    for (char& c : header) c = "aA_2./-: \\"[random() % 10];
    const std::string key = keys.Assign(header, line).key;
    ASSERT_THAT(key, testing::MatchesRegex("[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9_-])?"));
    ASSERT_TRUE(seen.insert(absl::AsciiStrToLower(key)).second) << key;
  }
}

TEST(Fasta, EstimatesItsResiduesFromTheFirstRecordsAndKnowsThemAtTheEnd) {
  std::string text;
  for (unsigned i = 0; i < 5000; ++i) absl::StrAppend(&text, ">r\n", RandomProtein(100, i), "\n");
  for (const std::string& content : {text, Gzipped(text)}) {
    FastaReader reader = Must(FastaReader::Open(WriteFile(NewFolder() / "in.fa", content)));
    std::vector<double> estimates;
    while (const std::optional<Record> record = Must(reader.Next()))
      estimates.push_back(record->expected_work);
    EXPECT_NEAR(estimates.at(100), 500'000, 50'000);
    EXPECT_DOUBLE_EQ(estimates.back(), 500'000);
  }
}

}  // namespace
}  // namespace plume
