// Today's programs against what the first release had and wrote.

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "core/contacts/attention_contact_prediction.h"
#include "tests/support/process.h"
#include "tests/support/result_files.h"

namespace plume {
namespace {

using testing::HasSubstr;

// The documented header keeps its path and its functions.
static_assert(
    std::is_same_v<decltype(&AttentionContactPrediction<float>),
                   absl::StatusOr<ContactOutputs<float>> (*)(const ContactInputs<float>&, bool)>);
static_assert(
    std::is_same_v<decltype(&AttentionContactPredictionBackward<double>),
                   absl::StatusOr<ContactInputGradients<double>> (*)(
                       const ContactInputs<double>&, const ContactOutputGradients<double>&)>);

// These two say what computed a file, and not how it is laid out.
bool MayDiffer(const std::string& name) {
  return name == "instruction_set" || name == "plume_version";
}

template <typename Object>
void ExpectAttributes(const Object& old, const Object& fresh) {
  for (const std::string& name : old.listAttributeNames()) {
    SCOPED_TRACE(name);
    const HighFive::Attribute before = old.getAttribute(name);
    const HighFive::Attribute after = fresh.getAttribute(name);
    ASSERT_EQ(before.getDataType(), after.getDataType());
    ASSERT_EQ(before.getSpace().getDimensions(), after.getSpace().getDimensions());
    const auto content = [](const HighFive::Attribute& attribute) {
      const HighFive::DataType type = attribute.getDataType();
      std::vector<std::string> texts(attribute.getSpace().getElementCount());
      if (!type.isVariableStr()) {
        texts = {std::string(attribute.getStorageSize(), '\0')};
        attribute.read_raw(texts[0].data(), type);
      } else if (attribute.getSpace().getNumberDimensions() == 0) {
        attribute.read(texts[0]);
      } else {
        attribute.read(texts);
      }
      return texts;
    };
    EXPECT_TRUE(MayDiffer(name) || content(before) == content(after));
  }
}

// Runs in a copy of the release's folder, with the tiny model where it was then.
class Release1 : public InFolder {
 protected:
  Release1() {
    Succeed("cp -rL $TINY tiny && cp -rL $TINY/../release_1 old && chmod -R u+w . && mkdir new");
  }

  Process::Ended Plume(const std::string& arguments) const {
    return Succeed("cd new && plume " + arguments + " --model ../tiny");
  }

  void ExpectTheSameHdf5(const std::string& name) const {
    const HighFive::File old(folder_ / "old" / name), fresh(folder_ / "new" / name);
    ExpectAttributes(old, fresh);
    ASSERT_EQ(old.listObjectNames(), fresh.listObjectNames());
    for (const std::string& key : old.listObjectNames()) {
      const HighFive::DataSet before = old.getDataSet(key), after = fresh.getDataSet(key);
      ExpectAttributes(before, after);
      EXPECT_EQ(before.getDataType(), after.getDataType());
      EXPECT_EQ(before.getDimensions(), after.getDimensions());
      if (key == "ids") {
        EXPECT_EQ(before.read<std::vector<std::string>>(), after.read<std::vector<std::string>>());
      } else {
        EXPECT_LT(RelativeError(Values(fresh, key), Values(old, key)), kStateTolerance);
      }
    }
  }

  void ExpectTheSameNpz(const std::string& old_name, const std::string& name) const {
    const auto old = ReadNpz(folder_ / "old" / old_name), fresh = ReadNpz(folder_ / "new" / name);
    ASSERT_EQ(old.size(), fresh.size());
    for (const auto& [key, array] : old) {
      EXPECT_EQ(fresh.at(key).header, array.header);
      if (key == "ids.npy") {
        EXPECT_EQ(fresh.at(key).data, array.data);
      } else {
        EXPECT_LT(RelativeError(FromBytes<float>(fresh.at(key).data), FromBytes<float>(array.data)),
                  kStateTolerance);
      }
    }
    const auto before = nlohmann::json::parse(ReadFile(folder_ / "old" / (old_name + ".json")));
    const auto after = nlohmann::json::parse(ReadFile(folder_ / "new" / (name + ".json")));
    for (const auto& [field, value] : before.items()) {
      EXPECT_TRUE(after.contains(field) && (MayDiffer(field) || after[field] == value)) << field;
    }
  }
};

TEST_F(Release1, EveryFlagIsStillThere) {
  const std::string flags = ReadFile(folder_ / "old/flags.txt");
  std::map<std::string, std::string> helps;
  for (const std::string_view line : absl::StrSplit(flags, '\n', absl::SkipEmpty())) {
    const auto [command, flag] = std::pair<std::string, std::string>(absl::StrSplit(line, ' '));
    if (!helps.contains(command)) helps[command] = Succeed("plume " + command + " --help").out;
    EXPECT_THAT(helps[command], testing::ContainsRegex(flag + "[ {,\n]")) << command;
  }
  EXPECT_EQ(helps.size(), 13);
}

TEST_F(Release1, ResultFilesHaveTheSameLayoutAndValues) {
  Plume("embed ../old/proteins.fasta -o embeddings.h5");
  Plume("embed ../old/proteins.fasta -o matrix.h5 --matrix --layers 1,-1");
  Plume("embed ../old/proteins.fasta -o matrix.npz --matrix");
  Plume("contacts ../old/proteins.fasta -o contacts.npz");
  for (const char* name : {"embeddings.h5", "matrix.h5"}) ExpectTheSameHdf5(name);
  for (const char* name : {"matrix.npz", "contacts.npz"}) ExpectTheSameNpz(name, name);
}

TEST_F(Release1, ItsJournalIsResumedWholeOrTorn) {
  for (const int torn : {0, 1}) {
    Succeed(absl::StrCat("head -c -", torn, " old/resumed.npz.resume >new/resumed.npz.resume"));
    EXPECT_THAT(Plume("contacts ../old/proteins.fasta -o resumed.npz --png maps --resume").err,
                HasSubstr(absl::StrCat("after ", 3 - torn, " records")));
    ExpectTheSameNpz("contacts.npz", "resumed.npz");
  }
}

TEST_F(Release1, ItsHeadsGiveTheSamePredictions) {
  Plume("contacts ../old/proteins.fasta --head ../old/contact_head -o fitted_contacts.h5");
  ExpectTheSameHdf5("fitted_contacts.h5");

  const auto cells = [](const std::string& table) -> std::vector<std::string> {
    return absl::StrSplit(table, absl::ByAnyChar("\t\n"));
  };
  const auto before = cells(ReadFile(folder_ / "old/annotations.tsv"));
  const auto after =
      cells(Plume("annotate ../old/proteins.fasta --head ../old/label_head --top 2").out);
  ASSERT_EQ(before.size(), after.size());
  for (size_t i = 0; i < before.size(); ++i) {
    if (i > 4 && i % 4 == 2) {
      EXPECT_NEAR(std::stod(after[i]), std::stod(before[i]), 1e-5);
    } else {
      EXPECT_EQ(after[i], before[i]);
    }
  }
}

TEST_F(Release1, ItsCacheOfStatesIsReused) {
  EXPECT_THAT(
      Plume("fit-labels ../old/labels.csv -o head --cache ../old/labels.cache --epochs 1").err,
      HasSubstr("Embedding 0 proteins"));
}

}  // namespace
}  // namespace plume
