#include <random>

#include "core/checkpoints/pickle.h"
#include "core/checkpoints/torch_archive.h"
#include "core/checkpoints/weight_reader.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;

absl::StatusOr<WeightFiles> Open(const std::string& name) {
  return OpenWeightFiles({"tests/data/torch/" + name + ".pth"});
}

absl::Status ReadAll(std::string_view file) {
  const auto tensors = ParseTorchArchive(file);
  if (!tensors.ok()) return tensors.status();
  absl::Status status;
  std::string buffer;
  for (const auto& [name, tensor] : *tensors) status.Update(tensor.read(buffer).status());
  return status;
}

// {"w": a view into a storage of 6 floats}. `view` is the offset, the shape and the strides.
std::string PickleOf(const std::string& view) {
  return "\x80\x02}\x8c\x01wctorch._utils\n_rebuild_tensor_v2\n((\x8c\x07storage"
         "ctorch\nFloatStorage\n\x8c\x01k\x8c\x03xpuK\x06tQ" +
         view + "\x89}tRs.";
}

TEST(TorchArchive, ReadsViewsAndSixteenBitTypesInBothProtocols) {
  for (const char* name : {"views", "protocol4"}) {
    const WeightFiles files = Must(Open(name));
    WeightReader reader(files);
    EXPECT_EQ(reader.ReadValues("whole", {4, 6}).back(), 23);
    EXPECT_THAT(reader.ReadValues("transposed", {3, 2}), ElementsAre(0, 6, 1, 7, 2, 8));
    EXPECT_THAT(reader.ReadValues("offset", {6}), ElementsAre(18, 19, 20, 21, 22, 23));
    EXPECT_THAT(reader.ReadValues("stepped", {2, 2}), ElementsAre(6, 9, 18, 21));
    EXPECT_THAT(reader.ReadValues("scalar", {}), ElementsAre(7));
    EXPECT_THAT(reader.ReadValues("half", {2}), ElementsAre(0.5, -3));
    EXPECT_THAT(reader.ReadValues("brain", {2}), ElementsAre(0.5, -3));
    EXPECT_THAT(reader.ReadValues("parameter", {2}), ElementsAre(1, 1));
    reader.ReadValues("integers", {3});
    EXPECT_THAT(reader.Finish([](auto) { return true; }), FailsWith("'integers' is I64"));
  }
}

TEST(TorchArchive, SaysWhyOtherFilesAreRefused) {
  EXPECT_THAT(Open("object"), FailsWith("object.pth: it refers to 'argparse.Namespace'"));
  EXPECT_THAT(Open("nested"), FailsWith("entry 'model': it is not a tensor"));
  EXPECT_THAT(Open("legacy"), FailsWith("before 1.6"));
  const std::string pointer =
      WriteFile(NewFolder() / "w.bin", "version https://git-lfs.github.com");
  EXPECT_THAT(OpenWeightFiles({pointer}), FailsWith("Git LFS"));
}

TEST(TorchArchive, AFileThatIsCutOrDamagedIsRefused) {
  std::string file = ReadFile("tests/data/torch/views.pth");
  ASSERT_THAT(ReadAll(file), IsOk());
  for (size_t size = 0; size < file.size(); size += 7) {
    ASSERT_THAT(ReadAll(file.substr(0, size)), FailsWith("cut short")) << size;
  }
  file[file.find("\0\0\xb8\x41"s)] = 1;  // 23.0
  EXPECT_THAT(ReadAll(file), FailsWith("data/0 is damaged"));
}

TEST(TorchArchive, NeedsNoChecksums) {
  std::string file = ReadFile("tests/data/torch/views.pth");
  for (size_t at = 0; (at = file.find("PK\1\2", at + 1)) != std::string::npos;)
    file.replace(at + 16, 4, 4, '\0');
  EXPECT_THAT(ReadAll(file), IsOk());
}

TEST(Pickle, ChecksEverySizeAndStride) {
  const std::string huge = "\x8a\x08\0\0\0\0\0\0\0\x40"s;
  const std::string long_stride = "K\0K\5\x85"s + huge + "\x85";
  const std::string many = "K\0"s + huge + huge + "\x86K\0K\0\x86"s;
  EXPECT_EQ(Must(ParsePickledTensors(PickleOf("K\1K\3\x85K\2\x85"))).at("w").extent, 5);
  for (const std::string& view :
       {"K\2K\3\x85K\2\x85"s, "K\7K\0\x85K\1\x85"s, "K\0K\7\x85K\0\x85"s, long_stride, many}) {
    EXPECT_THAT(ParsePickledTensors(PickleOf(view)), FailsWith("does not fit in its storage"));
  }
  EXPECT_THAT(ParsePickledTensors(PickleOf("K\1K\2\x85J\xff\xff\xff\xff\x85")),
              FailsWith("negative"));
  EXPECT_THAT(ParsePickledTensors(PickleOf("K\1K\2\x85)")), FailsWith("1 axes but 0 strides"));
}

TEST(Pickle, NamesAnyOtherGlobalAndBoundsItsMemory) {
  EXPECT_THAT(ParsePickledTensors("cos\nsystem\n\x8c\x02ls\x85R."), FailsWith("'os.system'"));
  EXPECT_THAT(ParsePickledTensors("\x8c\x02os\x8c\x06system\x93."), FailsWith("'os.system'"));
  EXPECT_THAT(ParsePickledTensors(")" + std::string(2'000'000, '\x85')), FailsWith("values"));
}

TEST(Pickle, AChangedByteNeverYieldsAViewOutsideItsStorage) {
  const std::string original = PickleOf("K\1K\2K\2\x86K\2K\1\x86");
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string pickle = original;
    pickle[random() % pickle.size()] = static_cast<char>(random());
    const auto tensors = ParsePickledTensors(pickle);
    if (!tensors.ok()) continue;
    for (const auto& [name, tensor] : *tensors) {
      if (tensor.elements == 0) continue;
      ++accepted;
      size_t last = tensor.offset;
      for (size_t i = 0; i < tensor.shape.size(); ++i)
        last += (tensor.shape[i] - 1) * tensor.strides[i];
      ASSERT_LT(last, tensor.storage_elements);
    }
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace plume
