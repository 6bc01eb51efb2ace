#include <csignal>

#include "tests/support/process.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;

struct Job {
  std::string command;
  std::string output;
};

class Resuming : public InFolder, public testing::WithParamInterface<Job> {
 protected:
  Resuming() {
    // Enough for several chunks of a matrix before the warning, and for a full read after it.
    std::string text = ">bad\nM*K\n";
    for (unsigned i = 2; i <= 3500; ++i) {
      absl::StrAppend(&text, ">r", i, "\n", RandomProtein(40, i), i == 1000 ? "J\n" : "\n");
    }
    WriteFile(folder_ / "in.fa", text);
  }

  static std::string Command(const std::string& flags) {
    return absl::StrCat("exec plume ", GetParam().command, " -m $TINY -o ", GetParam().output, " ",
                        flags);
  }

  // Its input never ends, so it cannot finish first.
  void BreakOff(int signal, const std::string& flags = "") const {
    Process job(folder_, Command(flags + " <(cat in.fa -)"));
    job.AwaitMessage("read as X");
    job.Signal(signal);
    EXPECT_EQ(job.Wait().status, 128 + signal);
  }

  // How many records it did not compute again.
  int ResumeToTheSameFile() const {
    const std::string said = Run(Command("--resume in.fa")).err;
    const std::string resumed = ReadFile(folder_ / GetParam().output);
    Run("rm -f out.npz.json");
    EXPECT_THAT(FilesIn(folder_), ElementsAre("in.fa", GetParam().output));
    Run(Command("--no-journal in.fa"));
    EXPECT_TRUE(resumed == ReadFile(folder_ / GetParam().output));
    return std::stoi(said.substr(said.find("Resuming after ") + 15));
  }
};

TEST_P(Resuming, KeepsEveryFinishedRecordThroughASignalAndAKill) {
  BreakOff(SIGTERM);
  BreakOff(SIGKILL, "--resume");
  EXPECT_GE(ResumeToTheSameFile(), 1000);
}

std::vector<Job> ArrayJobs() {
  return {{"embed", "out.h5"},
          {"embed --matrix", "out.h5"},
          {"contacts", "out.npz"},
          {"embed --matrix", "out.npz"}};
}

INSTANTIATE_TEST_SUITE_P(Arrays, Resuming, testing::ValuesIn(ArrayJobs()));
INSTANTIATE_TEST_SUITE_P(Tables, Resuming, testing::Values(Job{"contacts --top 2", "out.tsv"}));

class ResumingArrays : public Resuming {};

TEST_P(ResumingArrays, HoldsEachArrayOnceAndComputesAgainWhatWasLost) {
  BreakOff(SIGKILL);
  const std::filesystem::path data = folder_ / (GetParam().output + ".resume.data");
  const std::string journal = ReadFile(folder_ / (GetParam().output + ".resume"));
  EXPECT_LT(journal.size(), 3500 * 140) << "the smallest array alone has 192 bytes";
  std::string damaged = ReadFile(data);
  std::fill(damaged.begin() + 100'000, damaged.end(), 'x');
  WriteFile(data, damaged);
  EXPECT_THAT(ResumeToTheSameFile(), testing::AllOf(testing::Gt(1), testing::Lt(1000)));
}

INSTANTIATE_TEST_SUITE_P(Arrays, ResumingArrays, testing::ValuesIn(ArrayJobs()));

}  // namespace
}  // namespace plume
