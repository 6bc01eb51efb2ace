#include "absl/strings/str_join.h"
#include "client/formats/label_table.h"
#include "client/formats/table_reader.h"
#include "client/formats/table_writer.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

absl::StatusOr<LabelTable> Read(std::string_view text) {
  return ReadLabelTable(WriteFile(NewFolder() / "table", text));
}

TEST(LabelTable, HowItWasSavedDoesNotMatter) {
  const std::string clean = "id\tsequence\tlabels\tsplit\na\tMK\tx;y\ttrain\nb\tGG\t\t\n";
  const std::string excel =
      "\xEF\xBB\xBFID,Sequence , Labels,SPLIT,,\r\na,MK, x; y;,Train,,\r\n,,,\r\nb,GG";
  const std::string titled =
      "sep=;\rMy \"proteins\r\rsplit;labels;id;sequence\rtrain;\"x;y\";a;MK\r;;b;GG\r";
  const std::string joined =
      "\"id\",\"sequence\",\"labels\",split,note\na,MK,x;y\u00a0,train,\"two\nlines, "
      "\"\"quoted\"\"\"\n"
      "id,sequence,labels,split,note\nb,GG,,\n";
  for (const std::string& text : {clean, Gzipped(clean), excel, titled, joined}) {
    EXPECT_THAT(Must(Read(text)).rows,
                ElementsAre(FieldsAre(_, "a", "MK", ElementsAre("x", "y"), "train"),
                            FieldsAre(_, "b", "GG", ElementsAre(), "")))
        << text;
  }
}

TEST(LabelTable, NamesTheCauseOfWhatIsAmbiguous) {
  EXPECT_THAT(Read("id;sequence;labels\n\na;MK;x;y\n"),
              FailsWith("line 3: it has 4 cells but there are 3"));
  EXPECT_THAT(Read("id,aa,labels\na,MK,x\n"), FailsWith("the first line is 'id,aa,labels'"));
  EXPECT_THAT(Read("id,sequence,labels,Labels\na,MK,x,y\n"), FailsWith("two columns"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\"x\nb,GG,y\n"),
              FailsWith("line 2: a quote is never closed"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\"x\nb,GG,\"y\n"), FailsWith("swallow"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\xE9\n"), FailsWith("UTF-8"));
  EXPECT_THAT(Read(std::string("i\0d\0", 4)), FailsWith("UTF-16"));
  EXPECT_THAT(Read("id,sequence,labels\n"), FailsWith("no row"));
}

// Such as "a=x+y/train b=".
std::string Described(const LabelTable& table) {
  return absl::StrJoin(table.rows, " ", [](std::string* out, const LabelRow& row) {
    absl::StrAppend(out, row.id, "=", absl::StrJoin(row.labels, "+"), row.split.empty() ? "" : "/",
                    row.split);
  });
}

std::string LabelsIn(const std::vector<std::string>& cells) {
  std::string text = "id\tsequence\tlabels\n";
  for (size_t i = 0; i < cells.size(); ++i) absl::StrAppend(&text, i, "\tMK\t", cells[i], "\n");
  const absl::StatusOr<LabelTable> table = Read(text);
  return table.ok() ? Described(*table) : std::string(table.status().message());
}

TEST(LabelTable, ListsAreReadInEachSpelling) {
  for (const char* cell : {"x, y", "x,y", "x|y", "x | y", "['x', 'y']", R"(["x","y"])", "['x' 'y']",
                           "{'x', 'y'}", R"(c("x", "y"))", "[x, y]"}) {
    EXPECT_EQ(LabelsIn({cell, "NA", "[]", "nan"}), "0=x+y 1= 2= 3=") << cell;
  }
  EXPECT_EQ(LabelsIn({"GO:0000001 GO:0000002", "1.1.1.1,2.7.-.-;z"}),
            "0=GO:0000001+GO:0000002 1=1.1.1.1+2.7.-.-+z");
  EXPECT_EQ(LabelsIn({"cell wall, nucleus", "nucleus"}), "0=cell wall+nucleus 1=nucleus");
  EXPECT_EQ(LabelsIn({"x;y", "y, x"}), "0=x+y 1=y+x");
}

TEST(LabelTable, ANameKeepsItsCommasAndBrackets) {
  EXPECT_EQ(LabelsIn({"repair, DNA;NA", "[2Fe-2S]"}), "0=repair, DNA+NA 1=[2Fe-2S]");
  EXPECT_EQ(LabelsIn({R"(['a, b', "5' end"])"}), "0=a, b+5' end");
  EXPECT_EQ(LabelsIn({"repair, DNA|x"}), "0=repair, DNA+x");
  EXPECT_THAT(LabelsIn({"x", "1,4-glucan synthesis"}),
              HasSubstr("line 3: '1,4-glucan synthesis' may be one label or several"));
}

TEST(LabelTable, TheRowsOfOneProteinAreJoined) {
  const LabelTable table = Must(Read("id,sequence,label\na,MK,x\nb,MK,x\na,MK,y\na,GG,z\n"));
  EXPECT_EQ(Described(table), "a=x+y b=x a=z");
  EXPECT_THAT(table.notes, HasSubstr("4 rows are 3 proteins"));
  EXPECT_EQ(Described(Must(Read("sequence,label\nMK,x\nGG,x\nMK,y\n"))), "line_2=x+y line_3=x");
  EXPECT_THAT(Read("id,sequence,label,split\na,MK,x,train\na,MK,y,test\n"),
              FailsWith("a is in 'train' on line 2 but in 'test' on line 3"));
}

TEST(LabelTable, ASplitIsFoundUnderAnyTitleAndName) {
  const auto with = [](const char* titles, const char* a, const char* b, const char* c) {
    return Read(
        absl::StrCat("id,sequence,labels,", titles, "\na,M,x,", a, "\nb,K,x,", b, "\nc,T,x,", c));
  };
  for (const auto& table :
       {with("set", "train", "val", "test"), with("Subset", "Training", "DEV", "testing"),
        with("set,split", "test,train", "test,validation", "train,test"),
        with("set,validation", "train,", "train,True", "test,"),
        with("train,is_val", "1,0", "0,1", "0,0")}) {
    EXPECT_EQ(Described(Must(table)), "a=x/train b=x/valid c=x/test");
  }
  EXPECT_FALSE(Must(with("set,test", "kinases,a", "kinases,b", "test,c")).has_split);
  EXPECT_THAT(with("random,homology", "train,test", "test,train", "train,train"),
              FailsWith("'random' and 'homology'"));
}

TEST(LabelTable, OtherProgramsTablesAreRead) {
  for (const char* text : {"#id\tSequence\tlabel\na\tMKTAYIAKQR\tx\n",
                           "\"id\" \"sequence\" \"labels\"\n\"1\" \"a\" \"MKTAYIAKQR\" \"x\"\n",
                           "id\tsequence\tlabels\nfirst\ta\tMKTAYIAKQR\tx\n",
                           ",id,sequence,labels\n0,a,MKTAYIAKQR,x\n",
                           "Entry,Sequence,Labels,dose (\xB5M)\na,MKTAYIAKQR,x,5 \xB5M\n"}) {
    EXPECT_THAT(Must(Read(text)).rows,
                ElementsAre(FieldsAre(_, "a", "MKTAYIAKQR", ElementsAre("x"), "")))
        << text;
  }
  EXPECT_THAT(Read("id,sequence,labels\na,MKTAYIAKQR,vesicle,y\n"), FailsWith("4 cells"));
}

// tests/data/record_workbooks.py wrote them.
TEST(Workbook, GivesItsCellsAsText) {
  for (const char* name : {"openpyxl", "inline_strings"}) {
    const Table table =
        Must(ReadTable(absl::StrCat("tests/data/workbooks/", name, ".xlsx"), {{{"mutant"}}}));
    EXPECT_THAT(table.titles, ElementsAre("mutant", "fitness", "day", "note"));
    EXPECT_THAT(
        table.rows,
        ElementsAre(FieldsAre(4, ElementsAre("K2A", "1.1", "2024-03-01", "5 \u00b5M & more")),
                    FieldsAre(6, ElementsAre("T3G", "-2", "", "TRUE")),
                    FieldsAre(7, ElementsAre("A4C", "", "", "TRUE"))))
        << name;
  }
}

TEST(Workbook, NamesWhatStandsInTheWay) {
  EXPECT_THAT(ReadTable("tests/data/workbooks/openpyxl.xlsx", {{{"day"}}}),
              FailsWith("'Notes' and 'Scan' both"));
  EXPECT_THAT(ReadLabelTable("tests/data/workbooks/openpyxl.xlsx"), FailsWith("no sheet has"));
  EXPECT_THAT(ReadTable("tests/data/workbooks/uncomputed.xlsx", {{{"mutant"}}}),
              FailsWith("formula in A2"));
  EXPECT_THAT(ReadLabelTable(WriteFile(NewFolder() / "text.XLSX", "sequence,labels\nM,x\n")),
              FailsWith("no Excel workbook"));
}

TEST(TableWriter, LeavesANumberOfAnyCountryAsItIs) {
  const std::string path = NewFolder() / "out.tsv";
  TableWriter writer = Must(TableWriter::Create(path, {}));
  ASSERT_THAT(writer.Add({"-0,25", "-1.234,5", "+1 234", "-1,2E-05", "-5%", "-Inf", "-1-2", "-1+A1",
                          "--1", "-e1"}),
              IsOk());
  ASSERT_THAT(writer.Commit(), IsOk());
  EXPECT_EQ(ReadFile(path),
            "-0,25\t-1.234,5\t+1 234\t-1,2E-05\t-5%\t-Inf\t'-1-2\t'-1+A1\t'--1\t'-e1\n");
}

TEST(Table, AQuoteIsSpecialOnlyAtTheStartOfACell) {
  const std::string path = WriteFile(NewFolder() / "table", R"(a,b,c,d,e
5" disk,"x"y"z", "q","","""")");
  EXPECT_THAT(Must(ReadTable(path, {{{"a"}}, {{"b"}}})).rows.at(0).cells,
              ElementsAre("5\" disk", "xy\"z\"", " \"q\"", "", "\""));
}

TEST(TableWriter, KeepsTextAsTextAndNumbersAsNumbers) {
  for (const char* name : {"out.tsv", "out.csv"}) {
    const std::string path = NewFolder() / name;
    TableWriter writer = Must(TableWriter::Create(path, {"a", "b", "c", "d", "e"}));
    ASSERT_THAT(writer.Add({"=1+1", "-2.5e-3", "-3A", "say \"hi\",\tplease", " @x"}), IsOk());
    ASSERT_THAT(writer.Commit(), IsOk());
    EXPECT_THAT(Must(ReadTable(path, {{{"a"}}, {{"b"}}})).rows.at(0).cells,
                ElementsAre("'=1+1", "-2.5e-3", "'-3A", "say \"hi\",\tplease", "' @x"));
  }
}

}  // namespace
}  // namespace plume
