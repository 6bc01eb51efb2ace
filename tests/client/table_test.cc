#include "client/formats/label_table.h"
#include "client/formats/table_reader.h"
#include "client/formats/table_writer.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;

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
  EXPECT_THAT(Read("id,seq,labels\na,MK,x\n"), FailsWith("the first line is 'id,seq,labels'"));
  EXPECT_THAT(Read("id,sequence,labels,Labels\na,MK,x,y\n"), FailsWith("two columns"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\"x\nb,GG,y\n"),
              FailsWith("line 2: a quote is never closed"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\"x\nb,GG,\"y\n"), FailsWith("swallow"));
  EXPECT_THAT(Read("id,sequence,labels\na,MK,\xE9\n"), FailsWith("UTF-8"));
  EXPECT_THAT(Read(std::string("i\0d\0", 4)), FailsWith("UTF-16"));
  EXPECT_THAT(Read("id,sequence,labels\n"), FailsWith("no row"));
}

TEST(Table, AQuoteIsSpecialOnlyAtTheStartOfACell) {
  const std::string path = WriteFile(NewFolder() / "table", R"(a,b,c,d,e
5" disk,"x"y"z", "q","","""")");
  EXPECT_THAT(Must(ReadTable(path, {"a", "b"})).rows.at(0).cells,
              ElementsAre("5\" disk", "xy\"z\"", " \"q\"", "", "\""));
}

TEST(TableWriter, KeepsTextAsTextAndNumbersAsNumbers) {
  for (const char* name : {"out.tsv", "out.csv"}) {
    const std::string path = NewFolder() / name;
    TableWriter writer = Must(TableWriter::Create(path, {"a", "b", "c", "d", "e"}));
    ASSERT_THAT(writer.Add({"=1+1", "-2.5e-3", "-3A", "say \"hi\",\tplease", " @x"}), IsOk());
    ASSERT_THAT(writer.Commit(), IsOk());
    EXPECT_THAT(Must(ReadTable(path, {"a", "b"})).rows.at(0).cells,
                ElementsAre("'=1+1", "-2.5e-3", "'-3A", "say \"hi\",\tplease", "' @x"));
  }
}

}  // namespace
}  // namespace plume
