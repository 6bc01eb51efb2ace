#include "tests/cuda/emulator/threads.h"

#include <ucontext.h>

#include <cstdint>
#include <memory>

#include "tests/cuda/emulator/machine.h"

namespace emulator {
namespace {

// For __builtin_setjmp. swapcontext would make a system call at each of millions of switches.
using Context = std::array<void*, 5>;

enum class State : uint8_t { kWaitsForWarp, kWaitsForBlock, kDone };

struct Fibre {
  Context context;
  std::unique_ptr<char[]> stack;
  dim3 place;
  int index;
  State state;
  bool odd_meeting;
};

Context scheduler;
Fibre* running;
const std::function<void()>* body;

// Without noipa the compiler would see that a jump changes no memory.
[[gnu::noipa, gnu::no_sanitize_address]] void Jump(Context& to) { __builtin_longjmp(to.data(), 1); }

[[gnu::noipa, gnu::no_sanitize_address]] void Switch(Context& from, Context& to) {
  if (__builtin_setjmp(from.data()) == 0) Jump(to);
}

void Yield(State state) {
  running->state = state;
  Switch(running->context, scheduler);
}

[[gnu::no_sanitize_address]] void RunForEver() {
  while (true) {
    Yield(State::kDone);
    (*body)();
  }
}

[[gnu::noipa, gnu::no_sanitize_address]] void Enter(const ucontext_t& start) {
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&start);
}

void Start(Fibre& fibre) {
  constexpr size_t kStackBytes = size_t{256} << 10U;
  fibre.stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {.ss_sp = fibre.stack.get(), .ss_size = kStackBytes};
  makecontext(&start, RunForEver, 0);
  running = &fibre;
  Enter(start);
}

// Until the warp ends or waits for its block. Returns whether it waits.
bool RunWarp(Fibre* lanes) {
  while (true) {
    int meeting = 0;
    bool waits = false;
    for (running = lanes; running < lanes + 32; ++running) {
      if (running->state == State::kDone) continue;
      threadIdx = running->place;
      Switch(scheduler, running->context);
      meeting += running->state == State::kWaitsForWarp ? 1 : 0;
      waits |= running->state == State::kWaitsForBlock;
    }
    if (meeting == 0) return waits;
    Require(meeting == 32, "only some lanes reached a warp's instruction");
  }
}

void RunBlock(dim3 block) {
  static std::array<Fibre, 1024> fibres;
  static bool backwards = false;
  backwards = !backwards;
  const int threads = block.x * block.y * block.z;
  for (int i = 0; i < threads; ++i) {
    Fibre& fibre = fibres[i];
    if (fibre.stack == nullptr) Start(fibre);
    fibre.place = {i % block.x, i / block.x % block.y, i / block.x / block.y};
    fibre.index = i;
    fibre.state = State::kWaitsForBlock;
    fibre.odd_meeting = false;
  }
  for (bool waiting = true; waiting;) {
    waiting = false;
    for (int first = 0; first < threads; first += 32) {
      waiting |= RunWarp(&fibres[backwards ? threads - 32 - first : first]);
    }
  }
}

}  // namespace

void RunGrid(dim3 grid, dim3 block, const std::function<void()>& thread) {
  body = &thread;
  for (unsigned i = grid.x * grid.y * grid.z; i-- > 0;) {
    blockIdx = {i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y};
    RunBlock(block);
  }
}

int ThreadIndex() { return running->index; }

bool IsOddMeeting() { return running->odd_meeting; }

void MeetWarp() {
  running->odd_meeting = !running->odd_meeting;
  Yield(State::kWaitsForWarp);
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names.
void __syncthreads() { emulator::Yield(emulator::State::kWaitsForBlock); }

float __shfl_xor_sync(unsigned lanes, float value, int partner) {
  emulator::Require(lanes == 0xffffffff, "only whole warps shuffle here");
  return emulator::Exchange(value)[emulator::Lane() ^ partner];
}
// NOLINTEND(bugprone-reserved-identifier)
