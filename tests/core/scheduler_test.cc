#include "core/engine/scheduler.h"

#include <thread>

#include "core/base/status.h"
#include "core/engine/admission.h"
#include "core/engine/pipeline.h"
#include "tests/support/support.h"

namespace plume {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Lengths = std::vector<size_t>;

MATCHER_P(Concerns, setting, "") {
  return SettingsOf(arg.status()) == std::vector<std::string>{setting};
}

// Holds each batch until the test finishes it, so that no test depends on timing.
class FakeBackend final : public Backend {
 public:
  explicit FakeBackend(Capacity capacity) : capacity_(capacity), held_(capacity.workers) {}

  Capacity capacity() const override { return capacity_; }
  std::string instruction_set() const override { return "none"; }
  absl::StatusOr<std::unique_ptr<Encoder>> Load(const Transformer& /*model*/) override {
    return std::make_unique<Encoder>();
  }

  void Submit(size_t worker, Batch batch) override {
    const std::scoped_lock lock(mutex_);
    held_[worker].push_back(std::move(batch));
  }

  // The lengths in each batch that the worker has.
  std::vector<Lengths> Held(size_t worker = 0) {
    const std::scoped_lock lock(mutex_);
    std::vector<Lengths> batches;
    for (const Batch& batch : held_[worker]) {
      batches.emplace_back();
      for (const EncoderInput* input : batch.inputs) batches.back().push_back(input->tokens.size());
    }
    return batches;
  }

  // Ends the worker's oldest batch, and returns its lengths.
  Lengths Finish(size_t worker = 0) {
    const Lengths lengths = Held(worker).at(0);
    std::unique_lock lock(mutex_);
    const Batch batch = std::move(held_[worker].front());
    held_[worker].pop_front();
    lock.unlock();
    abandoned += batch.abandoned() ? 1 : 0;
    EncoderResults results;
    for (const size_t length : lengths)
      results.emplace_back(EncoderOutput{.logits = Matrix(length, 0)});
    batch.done(std::move(results));
    return lengths;
  }

  int abandoned = 0;

 private:
  Capacity capacity_;
  std::mutex mutex_;
  std::vector<std::deque<Batch>> held_;
};

// Lets a test wait until a task of another thread is queued.
struct ChangeCounter final : Scheduler::Observer {
  void QueueChanged(size_t /*tokens*/) override { ++changes; }
  void Dequeued(absl::Duration /*waited*/) override {}
  void Computed(size_t /*sequences*/, size_t /*residues*/, absl::Duration /*took*/) override {}

  std::atomic<int> changes = 0;
};

void Push(Scheduler::Queue& queue, const Lengths& lengths) {
  std::vector<EncoderInput> inputs;
  for (const size_t length : lengths) inputs.push_back({.tokens = std::vector<Token>(length)});
  queue.Push(std::move(inputs));
}

size_t PopLength(Scheduler::Queue& queue) { return queue.Pop()->logits.rows(); }

class Scheduling : public testing::Test {
 protected:
  explicit Scheduling(Capacity capacity = {.batch_tokens = 100}) : backend_(capacity) {}

  void TearDown() override {
    for (size_t worker = 0; worker < backend_.capacity().workers; ++worker) {
      while (!backend_.Held(worker).empty()) backend_.Finish(worker);
    }
  }

  Encoder encoder_;
  FakeBackend backend_;
  ChangeCounter observer_;
  Scheduler scheduler_{backend_, &observer_};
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
  EXPECT_THAT(backend_.Finish(), ElementsAre(60, 40));
  EXPECT_THAT(backend_.Finish(), ElementsAre(30));
  EXPECT_THAT(backend_.Finish(), ElementsAre(250));
  EXPECT_THAT(backend_.Finish(), ElementsAre(10));
  for (const size_t length : {60, 40, 30, 250, 10}) EXPECT_EQ(PopLength(first_), length);
}

TEST_F(Scheduling, ASmallCallJoinsTheNextBatchOfABulkJob) {
  Push(first_, {80, 80, 80});
  Push(second_, {15});
  EXPECT_THAT(backend_.Finish(), ElementsAre(80));
  EXPECT_THAT(backend_.Finish(), ElementsAre(15, 80));
  EXPECT_THAT(backend_.Finish(), ElementsAre(80));
}

TEST_F(Scheduling, SmallSequencesDoNotStarveALargeOne) {
  Push(first_, Lengths(8, 50));
  Push(second_, {120});
  backend_.Finish();
  EXPECT_THAT(backend_.Finish(), ElementsAre(50, 50));
  EXPECT_THAT(backend_.Finish(), ElementsAre(120));
  EXPECT_THAT(backend_.Finish(), ElementsAre(50, 50));
  EXPECT_THAT(backend_.Finish(), ElementsAre(50, 50));
}

TEST_F(Scheduling, ModelsDoNotShareABatch) {
  const Encoder other_model;
  Scheduler::Queue other(scheduler_, other_model);
  Push(first_, {100, 10});
  Push(other, {20});
  backend_.Finish();
  EXPECT_THAT(backend_.Finish(), ElementsAre(10));
  EXPECT_THAT(backend_.Finish(), ElementsAre(20));
}

TEST_F(Scheduling, ATaskWaitsForItsTurnAndHasTheWorkerToItself) {
  Push(first_, {100, 5, 50});
  const int changes = observer_.changes;
  std::jthread caller([&] {
    scheduler_.WithWorker(10, [&](size_t worker) {
      EXPECT_THAT(backend_.Held(worker), IsEmpty());
      Push(second_, {1});
      EXPECT_THAT(backend_.Held(worker), IsEmpty());
    });
  });
  while (observer_.changes == changes) std::this_thread::yield();
  EXPECT_THAT(backend_.Finish(), ElementsAre(100));
  EXPECT_THAT(backend_.Finish(), ElementsAre(5));
  caller.join();
  EXPECT_THAT(backend_.Finish(), ElementsAre(1, 50));
}

TEST_F(Scheduling, AbandonedWorkIsStoppedOrNeverRun) {
  {
    Scheduler::Queue leaving(scheduler_, encoder_);
    Push(leaving, {100, 10, 10});
  }
  Push(first_, {30});
  backend_.Finish();
  EXPECT_THAT(backend_.Finish(), ElementsAre(30));
  EXPECT_EQ(PopLength(first_), 30);
  EXPECT_EQ(backend_.abandoned, 1);
}

TEST_F(Scheduling, ABatchGoesOnWhileOneCallStillWaitsForIt) {
  Push(first_, {100, 20});
  {
    Scheduler::Queue leaving(scheduler_, encoder_);
    Push(leaving, {30});
    backend_.Finish();
  }
  EXPECT_THAT(backend_.Finish(), ElementsAre(20, 30));
  EXPECT_EQ(PopLength(first_), 100);
  EXPECT_EQ(PopLength(first_), 20);
  EXPECT_EQ(backend_.abandoned, 0);
}

class SchedulingWorkers : public Scheduling {
 protected:
  SchedulingWorkers() : Scheduling({.workers = 2, .depth = 2, .batch_tokens = 100}) {}
};

TEST_F(SchedulingWorkers, EachHoldsItsNextBatchAndResultsKeepTheirOrder) {
  Push(first_, {91, 92, 93, 94, 95});
  EXPECT_THAT(backend_.Held(0), ElementsAre(Lengths{91}, Lengths{93}));
  EXPECT_THAT(backend_.Finish(1), ElementsAre(92));
  EXPECT_THAT(backend_.Held(1), ElementsAre(Lengths{94}, Lengths{95}));
  TearDown();
  for (const size_t length : {91, 92, 93, 94, 95}) EXPECT_EQ(PopLength(first_), length);
}

struct CountedJob {
  static size_t pass_count() { return 2; }
  static EncoderInput Input(size_t /*pass*/) { return {.tokens = std::vector<Token>(50)}; }
  void Add(size_t pass, const EncoderOutput& /*output*/) { EXPECT_EQ(pass, added++); }

  size_t index;
  size_t added = 0;
};

TEST_F(SchedulingWorkers, APipelineKeepsThemFullAndRunsOnlyALittleAheadOfItsReceiver) {
  size_t planned = 0;
  size_t delivered = 0;
  const auto plan = [&](size_t index) -> absl::StatusOr<CountedJob> {
    if (++planned == 100) return InvalidArgument("a bad input");
    return CountedJob{index};
  };
  const auto deliver = [&](const absl::StatusOr<CountedJob>& job) {
    EXPECT_TRUE(job.ok() ? job->index == delivered && job->added == 2 : delivered == 99);
    EXPECT_LE(100 * (planned - ++delivered), scheduler_.lookahead_tokens() + 200);
    return delivered < 200 ? absl::OkStatus() : absl::AbortedError("enough");
  };
  const auto compute = [&] {
    for (const size_t worker : {0, 1}) EXPECT_EQ(backend_.Held(worker).size(), 2);
    for (const size_t worker : {0, 1}) backend_.Finish(worker);
    return absl::OkStatus();
  };
  EXPECT_THAT(Pipeline<CountedJob>(scheduler_, encoder_).Run(500, plan, deliver, compute),
              FailsWith("enough"));
  EXPECT_EQ(delivered, 200);
}

struct UnpooledJob : CountedJob {
  static EncoderInput Input(size_t /*pass*/) {
    return {.tokens = std::vector<Token>(4), .layers = std::vector<size_t>(kMostUnpooledRows / 12)};
  }
};

TEST_F(Scheduling, APipelineQueuesFewerPassesWhoseResultsAreLarge) {
  const auto plan = [](size_t index) { return absl::StatusOr<UnpooledJob>(UnpooledJob{{index}}); };
  const auto deliver = [](const absl::StatusOr<UnpooledJob>& job) { return job.status(); };
  const auto compute = [&] {
    EXPECT_LE(backend_.Finish().size(), 4);
    return absl::OkStatus();
  };
  EXPECT_THAT(Pipeline<UnpooledJob>(scheduler_, encoder_).Run(20, plan, deliver, compute), IsOk());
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
