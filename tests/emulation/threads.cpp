/* A grid's threads, as coroutines. Blocks run one at a time, and each warp runs as far as the next
 * barrier before another starts. Every order is reversed in about half of the launches, so that a
 * missing barrier changes the result. */
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "machine.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {
namespace {

enum { MOST_THREADS = 1024, STACK_BYTES = 256 << 10 };
enum thread_state { READY, AT_WARP, AT_BLOCK, ENDED };

struct coroutine {
  void *place[5];
  coroutine *next_idle;
};

struct thread {
  thread_state state;
  coroutine *runner;
};

coroutine scheduler, coroutines[MOST_THREADS], *idle;
thread threads[MOST_THREADS], *current;
const work *body;
int votes, counted_votes;
/* Two sets, since one lane may give its next value before another has read the last. */
slot slots[2][LANES];
int slots_in_use;
alignas(128) char shared[SHARED_BYTES + 1024];

[[gnu::noinline]] void jump(coroutine *to) { __builtin_longjmp(to->place, 1); }

/* Many times faster than swapcontext, which makes a system call. */
[[gnu::noinline]] void transfer(coroutine *from, coroutine *to) {
  if (!__builtin_setjmp(from->place)) jump(to);
}

void pause(thread_state state) {
  current->state = state;
  transfer(current->runner, &scheduler);
}

void run_threads() {
  for (;;) {
    body->run();
    pause(ENDED);
  }
}

[[gnu::noinline]] void start_coroutine() {
  static int started;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = STACK_BYTES - started % 64 * 320; /* spread over the cache's sets */
  context.uc_stack.ss_sp =
      mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(context.uc_stack.ss_sp, 4096, PROT_NONE);
  makecontext(&context, run_threads, 0);
  current->runner = &coroutines[started++];
  if (!__builtin_setjmp(scheduler.place)) setcontext(&context);
}

void resume(int index) {
  current = &threads[index];
  threadIdx = dim3(index, 0, 0);
  if (!current->runner && idle) {
    current->runner = idle;
    idle = idle->next_idle;
  }
  if (current->runner) transfer(&scheduler, current->runner);
  else start_coroutine();
  if (current->state != ENDED) return;
  current->runner->next_idle = idle;
  idle = current->runner;
}

/* Returns whether the warp stopped at a block's barrier. */
bool run_warp(int first, int lanes, bool reversed) {
  for (;;) {
    int in_state[ENDED + 1] = {};
    slots_in_use ^= 1;
    for (int i = 0; i < lanes; i++) {
      int lane = reversed ? lanes - 1 - i : i;
      if (threads[first + lane].state != ENDED) resume(first + lane);
      if (threads[first + lane].state == ENDED) slots[slots_in_use][lane] = {};
      in_state[threads[first + lane].state]++;
    }
    require(!in_state[AT_WARP] || !in_state[AT_BLOCK], "a warp's lanes wait at different barriers");
    if (!in_state[AT_WARP]) return in_state[AT_BLOCK];
  }
}

void run_block(int count, bool reversed) {
  int warps = (count + LANES - 1) / LANES;
  for (int i = 0; i < count; i++) threads[i] = {READY, nullptr};
  for (bool waiting = true; waiting; counted_votes = votes) {
    waiting = false;
    votes = 0;
    for (int i = 0; i < warps; i++) {
      int first = LANES * (reversed ? warps - 1 - i : i);
      waiting |= run_warp(first, min(+LANES, count - first), reversed);
    }
  }
}

} // namespace

void run_grid(dim3 blocks, dim3 block, size_t shared_bytes, const work &thread) {
  static uint32_t launches;
  bool reversed = ++launches * 2654435761u >> 31;
  require(block.y == 1 && block.z == 1, "only blocks of one dimension are emulated");
  gridDim = blocks, blockDim = block, body = &thread;
  size_t guard_bytes = min(sizeof shared - shared_bytes, 16384u);
  set_poisoned(shared + shared_bytes, guard_bytes, true);
  for (uint64_t i = 0, count = (uint64_t)blocks.x * blocks.y * blocks.z; i < count; i++) {
    uint64_t at = reversed ? count - 1 - i : i;
    blockIdx = dim3(at % blocks.x, at / blocks.x % blocks.y, at / blocks.x / blocks.y);
    memset(shared, 0xff, shared_bytes); /* NaN */
    run_block((int)block.x, reversed);
  }
  set_poisoned(shared + shared_bytes, guard_bytes, false);
}

char *dynamic_shared() { return shared; }

int lane() { return (int)threadIdx.x % LANES; }

int block_barrier(bool vote) {
  votes += vote;
  pause(AT_BLOCK);
  return counted_votes;
}

const slot *exchange(const void *value, size_t bytes) {
  slot *given = slots[slots_in_use];
  memcpy(given + lane(), value, bytes);
  pause(AT_WARP);
  return given;
}

} // namespace emulation
