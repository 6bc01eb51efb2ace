#include "core/inference/scheduler.h"

#include <semaphore>

#include "core/base/status.h"
#include "core/inference/admission.h"
#include "core/inference/pipeline.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;
using Lengths = std::vector<size_t>;

MATCHER_P(Concerns, setting, "") {
  return SettingsOf(arg.status()) == std::vector<std::string>{setting};
}

// Holds each batch until the test lets it go, so that no test depends on timing.
class FakeEncoder : public Encoder {
 public:
  const ModelInfo& info() const override { return info_; }

  Results Run(std::span<const EncoderInput* const> batch, absl::FunctionRef<bool()> stop) override {
    Results results;
    running_.clear();
    for (const EncoderInput* input : batch) {
      running_.push_back(input->tokens.size());
      results.emplace_back(EncoderOutput{.layers = {Matrix::Ones(input->tokens.size(), 1)}});
      tokens_run += input->tokens.size();
    }
    if (!held) return results;
    started_.release();
    released_.acquire();
    stops += stop() ? 1 : 0;
    return results;
  }

  // Waits for a batch to start, and returns its lengths.
  Lengths Started() {
    started_.acquire();
    return running_;
  }

  void Release() { released_.release(); }

  Lengths Next() {
    Lengths lengths = Started();
    Release();
    return lengths;
  }

  bool held = true;
  std::atomic<int> stops = 0;
  std::atomic<size_t> tokens_run = 0;

 private:
  ModelInfo info_ = {.layers = 1, .width = 1, .classifier = absl::NotFoundError("none")};
  Lengths running_;
  std::counting_semaphore<> started_{0};
  std::counting_semaphore<> released_{0};
};

void Push(Scheduler::Queue& queue, const Lengths& lengths) {
  std::vector<EncoderInput> inputs;
  for (const size_t length : lengths) inputs.push_back({.tokens = std::vector<Token>(length)});
  queue.Push(std::move(inputs));
}

size_t PopLength(Scheduler::Queue& queue) { return queue.Pop()->layers[0].rows(); }

class Scheduling : public testing::Test {
 protected:
  FakeEncoder encoder_;
  FakeEncoder other_encoder_;
  Scheduler scheduler_{100};
  Scheduler::Queue first_{scheduler_, encoder_};
  Scheduler::Queue second_{scheduler_, encoder_};
};

TEST_F(Scheduling, PacksUpToTheBudgetAndReturnsResultsInOrder) {
  Push(first_, {60, 40, 30, 250, 10});
  int checks = 0;
  const auto give_up_later = [&] {
    return ++checks < 3 ? absl::OkStatus() : absl::CancelledError("gave up");
  };
  EXPECT_THAT(first_.Await(give_up_later), FailsWith("gave up"));
  EXPECT_THAT(encoder_.Next(), ElementsAre(60, 40));
  EXPECT_THAT(encoder_.Next(), ElementsAre(30));
  EXPECT_THAT(encoder_.Next(), ElementsAre(250));
  EXPECT_THAT(encoder_.Next(), ElementsAre(10));
  for (const size_t length : {60, 40, 30, 250, 10}) EXPECT_EQ(PopLength(first_), length);
}

TEST_F(Scheduling, ASmallCallJoinsTheNextBatchOfABulkJob) {
  Push(first_, {80, 80, 80});
  encoder_.Started();
  Push(second_, {15});
  encoder_.Release();
  EXPECT_THAT(encoder_.Next(), ElementsAre(15, 80));
  EXPECT_THAT(encoder_.Next(), ElementsAre(80));
}

TEST_F(Scheduling, SmallSequencesDoNotStarveALargeOne) {
  Push(first_, Lengths(8, 50));
  encoder_.Started();
  Push(second_, {120});
  encoder_.Release();
  EXPECT_THAT(encoder_.Next(), ElementsAre(50, 50));
  EXPECT_THAT(encoder_.Next(), ElementsAre(120));
  EXPECT_THAT(encoder_.Next(), ElementsAre(50, 50));
  EXPECT_THAT(encoder_.Next(), ElementsAre(50, 50));
}

TEST_F(Scheduling, ModelsDoNotShareABatch) {
  Scheduler::Queue other(scheduler_, other_encoder_);
  Push(first_, {100, 10});
  encoder_.Started();
  Push(other, {20});
  encoder_.Release();
  EXPECT_THAT(encoder_.Next(), ElementsAre(10));
  EXPECT_THAT(other_encoder_.Next(), ElementsAre(20));
}

TEST_F(Scheduling, ATaskRunsOnlyBetweenBatches) {
  Push(first_, {100});
  encoder_.Started();
  std::atomic<bool> released = false;
  std::jthread caller([&] { scheduler_.RunAlone(10, [&] { EXPECT_TRUE(released); }); });
  Push(first_, {50});
  released = true;
  encoder_.Release();
  EXPECT_THAT(encoder_.Next(), ElementsAre(50));
}

TEST_F(Scheduling, AbandonedWorkIsStoppedOrNeverRun) {
  {
    Scheduler::Queue leaving(scheduler_, encoder_);
    Push(leaving, {100, 10, 10});
    encoder_.Started();
  }
  Push(first_, {30});
  encoder_.Release();
  EXPECT_THAT(encoder_.Next(), ElementsAre(30));
  EXPECT_EQ(PopLength(first_), 30);
  EXPECT_EQ(encoder_.stops, 1);
}

TEST_F(Scheduling, ABatchGoesOnWhileOneCallStillWaitsForIt) {
  Push(first_, {100, 20});
  encoder_.Started();
  {
    Scheduler::Queue leaving(scheduler_, encoder_);
    Push(leaving, {30});
    encoder_.Release();
    EXPECT_THAT(encoder_.Started(), ElementsAre(20, 30));
  }
  encoder_.Release();
  EXPECT_EQ(PopLength(first_), 100);
  EXPECT_EQ(PopLength(first_), 20);
  EXPECT_EQ(encoder_.stops, 0);
}

TEST_F(Scheduling, APipelineRunsOnlyALittleAheadOfItsReceiver) {
  encoder_.held = false;
  const std::string protein = RandomProtein(98, 1);
  const std::vector<std::string_view> sequences(500, protein);
  size_t delivered = 0;
  const auto deliver = [&](const absl::StatusOr<ProteinResult>& result) {
    EXPECT_LE(encoder_.tokens_run, ++delivered * 100 + 1400);
    return delivered < 200 ? result.status() : absl::AbortedError("enough");
  };
  EXPECT_THAT(RunPipeline(sequences, {.layers = {1}}, {}, encoder_, scheduler_,
                          {deliver, [] { return absl::OkStatus(); }}),
              FailsWith("enough"));
  EXPECT_EQ(delivered, 200);
}

TEST(Admission, BoundsCallsAndTokensAndKeepsRoomForSmallCalls) {
  Admission admission({.max_calls = 4, .max_queue_tokens = 400}, /*small_tokens=*/100);
  EXPECT_THAT(admission.Admit(10'000), IsOk()) << "an idle server takes any call";
  const auto bulk = Must(admission.Admit(199));
  EXPECT_THAT(admission.Admit(102), Concerns("max_queue_tokens"));
  auto second = Must(admission.Admit(101));
  const auto small = Must(admission.Admit(100));
  EXPECT_TRUE(absl::IsResourceExhausted(admission.Admit(1).status()));
  const auto empty = Must(admission.Admit(0));
  EXPECT_THAT(admission.Admit(0), Concerns("max_calls"));
  second.reset();
  EXPECT_THAT(admission.Admit(101), Concerns("max_calls"));
  EXPECT_THAT(admission.Admit(100), IsOk());
}

TEST(Admission, DrainingRefusesNewCallsAndWaitsForTheOld) {
  Admission admission({}, 100);
  auto ticket = Must(admission.Admit(1));
  std::atomic<bool> drained = false;
  std::jthread drainer([&] {
    admission.Drain();
    drained = true;
  });
  while (!absl::IsUnavailable(admission.Admit(1).status())) std::this_thread::yield();
  EXPECT_FALSE(drained);
  ticket.reset();
  drainer.join();
  EXPECT_TRUE(drained);
}

}  // namespace
}  // namespace plume
