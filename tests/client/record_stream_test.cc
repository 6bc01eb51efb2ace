#include "client/rpc/record_stream.h"

#include <atomic>
#include <thread>

#include "absl/strings/str_join.h"
#include "client/formats/fasta_reader.h"
#include "tests/support/support.h"

namespace plume {
namespace {

// Streams sequences through a stand-in for the service, which echoes them and fails on "FAIL".
class RecordStream : public testing::Test, public ReplySink {
 protected:
  absl::Status Stream(const std::vector<std::string>& sequences, size_t batch_bytes) {
    std::string content;
    for (const std::string& sequence : sequences) content += ">r\n" + sequence + "\n";
    FastaReader reader = Must(FastaReader::Open(WriteFile(NewFolder() / "in.fa", content)));
    const BatchCall echo = [&](std::span<const std::string> batch, OnReply on_reply,
                               const std::stop_token&) {
      for (const std::string& sequence : batch) {
        if (sequence == "FAIL") return absl::UnavailableError("the server went away");
        ++sent_;
        Reply reply;
        reply.result.set_residues(sequence);
        on_reply(reply);
      }
      return absl::OkStatus();
    };
    return StreamRecords(reader, echo, batch_bytes, 2, *this);
  }

  absl::Status Consume(const Record& /*record*/, Reply& reply) override {
    while (sent_ < hold_until_sent_) std::this_thread::yield();
    answers_.push_back(reply.result.has_error() ? "error" : reply.result.residues());
    most_ahead_ = std::max(most_ahead_, sent_ - static_cast<int>(answers_.size()));
    return answers_.back() == "FULL" ? absl::DataLossError("the disk is full") : absl::OkStatus();
  }

  absl::Status Flush() override {
    flushed_ = answers_.size();
    return absl::OkStatus();
  }

  int hold_until_sent_ = 0;
  size_t flushed_ = 0;
  std::atomic<int> sent_ = 0;
  int most_ahead_ = 0;
  std::vector<std::string> answers_;
};

TEST_F(RecordStream, KeepsTheOrderAndComputesExactlyTwoBatchesBeyondTheOneBeingWritten) {
  hold_until_sent_ = 30;
  std::vector<std::string> sequences(1000);
  for (size_t i = 0; i < sequences.size(); ++i) sequences[i] = RandomProtein(10, i);
  ASSERT_THAT(Stream(sequences, 100), IsOk());
  EXPECT_EQ(answers_, sequences);
  EXPECT_EQ(most_ahead_, 29);
  EXPECT_EQ(flushed_, 1000);
}

TEST_F(RecordStream, AFailingSinkEndsTheStream) {
  std::vector<std::string> sequences(1000);
  for (size_t i = 0; i < sequences.size(); ++i)
    sequences[i] = i == 5 ? "FULL" : RandomProtein(10, i);
  EXPECT_THAT(Stream(sequences, 100), FailsWith("disk is full"));
  EXPECT_EQ(answers_.size(), 6);
  EXPECT_LT(sent_, 40);
}

TEST_F(RecordStream, SendsANearbyRepeatOnceEvenAcrossBatches) {
  const std::vector<std::string> sequences = {"MKT", "MKT", "GGG", "MKT", "GGG", "AAA"};
  ASSERT_THAT(Stream(sequences, 6), IsOk());
  EXPECT_EQ(answers_, sequences);
  EXPECT_EQ(sent_, 3);
}

TEST_F(RecordStream, AnUnreadableRecordIsNotSentAndAFailedCallEndsTheStream) {
  EXPECT_THAT(Stream({"MK\xE9", "MKT", "FAIL", "GGG"}, 100), FailsWith("went away"));
  EXPECT_THAT(answers_, testing::ElementsAre("error", "MKT"));
  EXPECT_EQ(sent_, 1);
}

// Answers a few sequences per call and then ends as the script says.
std::vector<std::string> Retry(std::vector<std::pair<size_t, absl::Status>> script,
                               absl::Duration patience = absl::Hours(1)) {
  std::vector<std::string> log;
  const BatchCall call = [&](std::span<const std::string> batch, OnReply on_reply,
                             const std::stop_token&) {
    log.push_back(absl::StrJoin(batch, ""));
    const auto [answers, status] = script.at(log.size() - 1);
    for (size_t i = 0; i < answers; ++i) on_reply({});
    return status;
  };
  std::string outcome;
  const auto note = [&](const Reply& reply) { outcome += reply.result.has_error() ? "-" : "+"; };
  const absl::Status status =
      WithRetries(call, patience)(std::vector<std::string>{"A", "C", "D", "E"}, note, {});
  log.push_back(absl::StrCat(outcome, status.message()));
  return log;
}

TEST(Retries, SendOnlyWhatIsUnanswered) {
  EXPECT_THAT(Retry({{1, absl::UnavailableError("")},
                     {0, absl::ResourceExhaustedError("")},
                     {3, absl::UnavailableError("")}}),
              testing::ElementsAre("ACDE", "CDE", "CDE", "++++"));
}

TEST(Retries, StopAtOtherErrorsAndWhenPatienceEnds) {
  EXPECT_THAT(Retry({{1, absl::UnauthenticatedError("token")}}),
              testing::ElementsAre("ACDE", "+token"));
  EXPECT_THAT(Retry({{0, absl::UnavailableError("gone")}}, absl::ZeroDuration()),
              testing::ElementsAre("ACDE", "gone"));
}

TEST(Retries, SplitACallThatIsTooLarge) {
  const absl::Status large = absl::OutOfRangeError("");
  EXPECT_THAT(Retry({{0, large}, {2, {}}, {0, large}, {0, large}, {1, {}}}),
              testing::ElementsAre("ACDE", "AC", "DE", "D", "E", "++-+"));
}

}  // namespace
}  // namespace plume
