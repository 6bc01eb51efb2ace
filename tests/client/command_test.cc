// The programs themselves, run as a user would.

#include <cairo/cairo.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "tests/support/process.h"
#include "tests/support/result_files.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Command : public InFolder {
 protected:
  Command() {
    Input(">ubi/1-76 Cbp/p300\n" + recorded_.Text("ubiquitin/sequence") + "\n>b\nMKT\n");
  }

  void Input(const std::string& content) const { WriteFile(folder_ / "in.fa", content); }

  HighFive::File Hdf5(const std::string& name) const { return HighFive::File(folder_ / name); }

  Recorded recorded_{"tiny_outputs"};
};

TEST_F(Command, Hdf5HasAnArrayPerRecordAndSaysHowItWasMade) {
  Succeed("gzip -c in.fa | plume embed - -m $TINY -o out.h5 --pooling none --layers 0,1,2,-1");
  const HighFive::File file = Hdf5("out.h5");
  EXPECT_THAT(file.listObjectNames(), ElementsAre("b", "ubi_1-76"));
  const HighFive::DataSet array = file.getDataSet("ubi_1-76");
  EXPECT_THAT(array.getDimensions(), ElementsAre(4, 76, kTinyWidth));
  EXPECT_EQ(array.getDataType(), HighFive::create_datatype<float>());
  EXPECT_LT(RelativeError(Values(file, "ubi_1-76"), recorded_.Values("ubiquitin/layers")),
            kStateTolerance);
  EXPECT_EQ(Attribute<std::string>(array, "original_id"), "ubi/1-76 Cbp/p300");
  EXPECT_FALSE(Attribute<bool>(array, "windowed"));
  EXPECT_EQ(Attribute<int>(file, "format_version"), 1);
  EXPECT_THAT(Attribute<std::vector<int>>(file, "layers"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(Attribute<std::string>(file, "model"), HasSubstr(kTinyModel));
  EXPECT_EQ(Attribute<std::string>(file, "pooling"), "none");
  EXPECT_EQ(Attribute<std::string>(file, "precision"), "float32");
  EXPECT_EQ(Attribute<std::string>(file, "long_policy"), "window");
}

TEST_F(Command, TheOriginalIdCanBeTheFirstWordAsBiotrainerHasIt) {
  Succeed("plume embed in.fa -m $TINY -o out.h5 --original-id first-word");
  const HighFive::DataSet array = Hdf5("out.h5").getDataSet("ubi_1-76");
  EXPECT_EQ(Attribute<std::string>(array, "original_id"), "ubi/1-76");
  EXPECT_EQ(Attribute<std::string>(array, "header"), "ubi/1-76 Cbp/p300");
}

TEST_F(Command, NpzHasItsMetadataBesideIt) {
  Succeed("plume embed in.fa -m $TINY -o out.npz --logits");
  const auto arrays = ReadNpz(folder_ / "out.npz");
  ASSERT_EQ(arrays.size(), 2);
  const Npy& logits = arrays.at("ubi_1-76.npy");
  EXPECT_THAT(logits.header, AllOf(HasSubstr("'<f4'"), HasSubstr("(76, 33,)")));
  EXPECT_LT(RelativeError(FromBytes<float>(logits.data), recorded_.Values("ubiquitin/logits")),
            kStateTolerance);
  const auto about = nlohmann::json::parse(ReadFile(folder_ / "out.npz.json"));
  EXPECT_EQ(about["columns"][32], "<mask>");
  EXPECT_EQ(about["records"]["ubi_1-76"]["original_id"], "ubi/1-76 Cbp/p300");
  EXPECT_THAT(FilesIn(folder_), ElementsAre("in.fa", "out.npz", "out.npz.json"));
}

TEST_F(Command, AMatrixStacksTheRecordsInOrder) {
  Succeed("plume embed in.fa -m $TINY -o each.h5");
  Succeed("plume embed in.fa -m $TINY -o all.npz --matrix");
  Succeed("plume embed in.fa -m $TINY -o half.h5 --matrix --dtype float16");
  std::vector<float> expected = Values(Hdf5("each.h5"), "ubi_1-76");
  for (const float value : Values(Hdf5("each.h5"), "b")) expected.push_back(value);

  const auto arrays = ReadNpz(folder_ / "all.npz");
  EXPECT_EQ(FromBytes<float>(arrays.at("embeddings.npy").data), expected);
  EXPECT_THAT(arrays.at("embeddings.npy").header, HasSubstr("(2, 48,)"));
  EXPECT_EQ(FromBytes<char32_t>(arrays.at("ids.npy").data)[8], U'b');

  const HighFive::File half = Hdf5("half.h5");
  EXPECT_THAT(half.listObjectNames(), ElementsAre("embeddings", "ids"));
  EXPECT_THAT(half.getDataSet("ids").read<std::vector<std::string>>(),
              ElementsAre("ubi_1-76", "b"));
  EXPECT_EQ(half.getDataSet("embeddings").getDataType().getSize(), 2);
  EXPECT_LT(RelativeError(Values(half, "embeddings"), expected), 0x1p-11);
}

TEST_F(Command, LongProteinsAreFlagged) {
  Input(">long\n" + RandomProtein(1100, 1));
  EXPECT_THAT(Succeed("plume contacts in.fa -m $TINY -o map.h5").err, HasSubstr("2 windows"));
  EXPECT_TRUE(Attribute<bool>(Hdf5("map.h5").getDataSet("long"), "windowed"));
  EXPECT_TRUE(std::isnan(Values(Hdf5("map.h5"), "long")[1099]));

  Succeed("plume embed in.fa -m $TINY -o cut.h5 --pooling none --long truncate");
  const HighFive::DataSet cut = Hdf5("cut.h5").getDataSet("long");
  EXPECT_THAT(cut.getDimensions(), ElementsAre(1022, kTinyWidth));
  EXPECT_TRUE(Attribute<bool>(cut, "truncated"));
  EXPECT_EQ(Attribute<int>(cut, "length"), 1100);
}

TEST_F(Command, ContactsHoldAFewMapsAndNotOneForEachHead) {
  const std::string contacts = "plume contacts in.fa -m $TINY --long full --top 1";
  const size_t idle = Succeed(contacts).peak_bytes;
  constexpr size_t kLength = 3000;
  constexpr size_t kMap = kLength * kLength * sizeof(float);
  Input(">long\n" + RandomProtein(kLength, 1));
  EXPECT_THAT(Succeed(contacts).peak_bytes,
              AllOf(testing::Gt(idle + kMap), testing::Lt(idle + 4 * kMap)))
      << "the model has 12 heads";
}

TEST_F(Command, TheFileIsTheSameForAnyThreadsWorkersAndBatches) {
  std::string many;
  for (unsigned i = 0; i < 60; ++i)
    absl::StrAppend(&many, ">r", i, "\n", RandomProtein(i == 7 ? 1200 : 1 + 5 * i, i), "\n");
  Input(many);
  for (const std::string command : {"embed", "contacts", "embed --precision int8"}) {
    const std::string plume = "plume " + command + " in.fa -m $TINY -o ";
    Succeed(plume + "one.h5 --threads 1");
    Succeed(plume + "three.h5 --threads 5 --workers 3 --batch-tokens 200 && cmp one.h5 three.h5");
  }
}

TEST_F(Command, PairsAreListedFromOneWithTheirResidues) {
  Succeed("plume contacts in.fa -m $TINY -o pairs.tsv --top L/5 --min-separation 24");
  const std::string table = ReadFile(folder_ / "pairs.tsv");
  EXPECT_EQ(Succeed("plume contacts in.fa -m $TINY --top 15 --min-separation 24").out, table);
  const std::vector<std::string> lines = absl::StrSplit(table, '\n', absl::SkipEmpty());
  ASSERT_EQ(lines.size(), 16);
  EXPECT_EQ(lines[0], "id\ti\tj\tresidue_i\tresidue_j\tprobability");
  const std::string sequence = recorded_.Text("ubiquitin/sequence");
  for (const std::string& line : std::span(lines).subspan(1)) {
    const std::vector<std::string> cells = absl::StrSplit(line, '\t');
    const size_t i = std::stoi(cells[1]) - 1;
    const size_t j = std::stoi(cells[2]) - 1;
    EXPECT_GE(j, i + 24);
    EXPECT_EQ(cells[3] + cells[4], std::string({sequence[i], sequence[j]}));
    EXPECT_NEAR(std::stod(cells[5]), recorded_.Values("ubiquitin/contacts")[i * 76 + j],
                kContactTolerance);
  }
}

TEST_F(Command, APictureIsDarkWhereTheMapIsStrong) {
  EXPECT_THAT(Succeed("plume contacts in.fa -m $TINY --png maps/new").out,
              StartsWith("ubi_1-76: 76 residues, strongest pairs"));
  EXPECT_THAT(FilesIn(folder_ / "maps/new"), ElementsAre("b.png", "ubi_1-76.png"));
  cairo_surface_t* picture =
      cairo_image_surface_create_from_png((folder_ / "maps/new/ubi_1-76.png").c_str());
  ASSERT_EQ(cairo_surface_status(picture), CAIRO_STATUS_SUCCESS);
  const std::vector<float> map = recorded_.Values("ubiquitin/contacts");
  const auto green_at = [&](std::vector<float>::const_iterator pair) {
    const auto centre = [](size_t position) { return (2 * position + 1) * 400 / 76; };
    const size_t y = 60 + centre((pair - map.begin()) / 76);
    const size_t x = 90 + centre((pair - map.begin()) % 76);
    return cairo_image_surface_get_data(
        picture)[y * cairo_image_surface_get_stride(picture) + 4 * x + 1];
  };
  EXPECT_LT(green_at(std::ranges::max_element(map)), 60);
  EXPECT_GT(green_at(std::ranges::min_element(map)), 220);
  cairo_surface_destroy(picture);
}

TEST_F(Command, FailedRecordsAreListedAndTheGoodOnesWritten) {
  Input(">a\nMK-T\n>empty\n>a\nMKJL-\n>stop\nMK*T\n>../up\nmkt\n");
  const auto [status, out, err, peak] = Run("plume embed in.fa -m $TINY -o out.h5");
  EXPECT_EQ(status, 1);
  EXPECT_THAT(err, AllOf(HasSubstr("in.fa:3: error: empty: the sequence has no residues"),
                         HasSubstr("in.fa:6: error: stop: stop '*' at position 3"),
                         HasSubstr("lines 1 and 4"), HasSubstr("a_2: J at position 3"),
                         HasSubstr("2 of 5 records failed")));
  EXPECT_NE(err.find("gaps dropped"), std::string::npos);
  EXPECT_EQ(err.find("gaps dropped"), err.rfind("gaps dropped"));
  EXPECT_THAT(Hdf5("out.h5").listObjectNames(), ElementsAre("_._up", "a", "a_2"));
  EXPECT_EQ(Values(Hdf5("out.h5"), "a"), Values(Hdf5("out.h5"), "_._up"));
}

TEST_F(Command, MistakesAreNamedAndLeaveNoFile) {
  const std::pair<const char*, const char*> cases[] = {
      {"embed in.fa -m $TINY -o out.csv", ".h5 or .npz"},
      {"embed in.fa -m $TINY -o absent/out.h5", "cannot write absent/out.h5"},
      {"embed in.fa -m $TINY -o out.h5 --matrix --pooling none", "--matrix"},
      {"embed in.fa -m $TINY -o out.h5 --logits --layers 1", "--logits"},
      {"embed in.fa -m $TINY -o out.npz --layers 9", "0 to 3"},
      {"embed in.fa -m $TINY -o out.h5 --max-residues 2", "nothing was written"},
      {"embed in.fa -m $TINY --threads 0", "--threads"},
      {"embed in.fa -m $TINY --threads 2 --workers 3", "there are 2 (--workers, --threads)"},
      {"embed in.fa --server 127.0.0.1:1 --threads 2", "excludes"},
      {"embed in.fa -o out.h5", "plume download facebook/esm2_t33_650M_UR50D"},
      {"embed absent.fa -o out.h5", "cannot open absent.fa"},
      {"contacts in.fa -m $TINY -o out.h5 --top L", "OUT.tsv"},
      {"contacts in.fa -m $TINY -o out.tsv --top 2L", "L/5"},
  };
  for (const auto& [arguments, message] : cases) {
    const Process::Ended ended = Run(absl::StrCat("plume ", arguments));
    EXPECT_THAT(ended.status, testing::AnyOf(1, 2)) << arguments;
    EXPECT_THAT(ended.err, HasSubstr(message));
    EXPECT_THAT(FilesIn(folder_), ElementsAre("in.fa")) << arguments;
  }
}

TEST_F(Command, ARunThatBreaksOffKeepsTheOldFile) {
  std::string many = ">first\nMKJ\n";
  for (int i = 0; i < 3000; ++i) many += absl::StrCat(">r", i, "\n", RandomProtein(100, i), "\n");
  Input(many);
  for (const std::string name : {"out.h5", "out.npz", "out.tsv"}) {
    SCOPED_TRACE(name);
    WriteFile(folder_ / name, "old");
    const std::string plume = "exec plume contacts --no-journal -m $TINY -o " + name;

    Process stopped(folder_, plume + " <(cat in.fa -)");
    stopped.AwaitMessage("J at position 3");
    stopped.Signal(SIGTERM);
    EXPECT_EQ(stopped.Wait().status, 128 + SIGTERM);

    EXPECT_THAT(Run(plume + " <(gzip -c in.fa | head -c 100000)").err, HasSubstr("cut short"));

    const Process::Ended full_disk = Run("trap '' XFSZ; ulimit -f 100; " + plume + " in.fa");
    EXPECT_EQ(full_disk.status, 1);
    EXPECT_THAT(full_disk.err, HasSubstr("cannot write"));

    EXPECT_EQ(ReadFile(folder_ / name), "old");
    remove(folder_ / name);
    EXPECT_THAT(FilesIn(folder_), ElementsAre("in.fa"));
  }
}

TEST_F(Command, RemovesWhatAKilledRunLeftAndNothingOfALiveOne) {
  std::string many = ">first\nMKJ\n";
  for (int i = 0; i < 1000; ++i) many += absl::StrCat(">r", i, "\n", RandomProtein(100, i), "\n");
  Input(many);
  const std::string plume = "exec plume embed --no-journal -m $TINY -o out.h5 ";
  Process live(folder_, plume + "<(cat in.fa -)");
  Process killed(folder_, plume + "<(cat in.fa -)");
  live.AwaitMessage("J at position 3");
  killed.AwaitMessage("J at position 3");
  killed.Signal(SIGKILL);
  killed.Wait();
  ASSERT_EQ(FilesIn(folder_).size(), 3);
  Succeed(plume + "in.fa");
  EXPECT_THAT(FilesIn(folder_), ElementsAre(StartsWith(".out.h5."), "in.fa", "out.h5"));
  EXPECT_EQ(live.Wait().status, 0);
  EXPECT_THAT(FilesIn(folder_), ElementsAre("in.fa", "out.h5"));
}

TEST_F(Command, AServerGivesTheSameFileAndStopsCleanly) {
  Succeed("plume contacts in.fa -m $TINY -o local.npz --threads 1");
  for (const std::string program : {"plume-server", "plume serve"}) {
    Process server(folder_, "exec " + program + " --model $TINY --listen 127.0.0.1:0");
    const std::string address = server.Address();
    Succeed("plume contacts in.fa -o remote.npz --server " + address);
    EXPECT_TRUE(ReadFile(folder_ / "remote.npz") == ReadFile(folder_ / "local.npz"));
    EXPECT_THAT(Succeed("plume models --server " + address).out, HasSubstr("tiny\t3\t48"));
    EXPECT_THAT(Succeed("embed_sample " + address + " MKT 'M*K'").out,
                AllOf(HasSubstr("0: 48 values"), HasSubstr("1: stop")));

    server.Signal(SIGTERM);
    EXPECT_EQ(server.Wait().status, 0);
    EXPECT_THAT(Run("plume embed in.fa --server " + address).err, HasSubstr("no Plume server"));
  }
}

}  // namespace
}  // namespace plume
