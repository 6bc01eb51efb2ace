#include "client/formats/pending_file.h"

#include <csignal>
#include <semaphore>
#include <thread>

#include "client/formats/array_writer.h"
#include "core/base/stop_signals.h"
#include "tests/support/support.h"

namespace plume {
namespace {

// The writer gets its first record just after the signal's clean-up has run.
void StopBeforeTheFirstRecord(const std::filesystem::path& path) {
  WatchStopSignals();
  const auto writer = Must(CreateHdf5Writer(path, ArrayLayout::kPerRecord));
  std::binary_semaphore cleaned(0), written(0);
  BeforeStopping([&] {
    cleaned.release();
    std::ignore = written.try_acquire_for(std::chrono::milliseconds(500));
  });
  kill(getpid(), SIGTERM);
  cleaned.acquire();
  writer->Add({"a"}, {ElementType::kFloat32, {1}, std::string_view("1234")}).IgnoreError();
  written.release();
  pause();
}

TEST(PendingFileDeathTest, IsNotCreatedAgainWhileASignalEndsTheProcess) {
  const std::filesystem::path folder = NewFolder();
  EXPECT_EXIT(StopBeforeTheFirstRecord(folder / "out.h5"), testing::KilledBySignal(SIGTERM), "");
  EXPECT_THAT(FilesIn(folder), testing::IsEmpty());
}

TEST(PendingFile, AFoldersLeftoversGoButNothingElse) {
  const std::filesystem::path folder = NewFolder();
  for (const char* name : {".a.png.plume-1f.partial", ".mine.partial", "a.png"})
    WriteFile(folder / name, "");
  const auto alive = Must(PendingFile::Create(folder / "b.png"));
  PendingFile::RemoveLeftoversIn(folder);
  EXPECT_THAT(FilesIn(folder),
              testing::ElementsAre(testing::StartsWith(".b.png"), ".mine.partial", "a.png"));
}

}  // namespace
}  // namespace plume
