/* The OpenMP team. Each thread starts on its own share of the ranges, which keeps rows in its cache
 * from op to op, and then takes what the others have left. */
#include "cpu/parallel.h"

#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <time.h>

#include "tensor/tensor.h"

enum { MAX_THREADS = 256 };
static const double WORTH_A_THREAD_NS = 6e3;

static int thread_limit;

void hm_set_threads(int threads) {
  thread_limit = (int)hm_min(threads > 0 ? threads : omp_get_num_procs(), MAX_THREADS);
}

int hm_threads(void) {
  if (thread_limit == 0) hm_set_threads(0);
  return thread_limit;
}

/* A team waits for its slowest member, so one that shares a core with another program can be slower
 * than a single thread. While the team loses time it is halved, for longer on each repeat. */
static struct {
  double credit; /* seconds the team has saved lately */
  double until, pause;
  int threads;
} backoff = {.credit = 0.01};

static int usable_threads(double now) {
  return now < backoff.until ? backoff.threads : hm_threads();
}

static void judge_team(int threads, double work, double elapsed, double now) {
  const double full_credit = 0.02, shortest = 0.02, longest = 2;
  backoff.credit += 0.9 * work - elapsed;
  if (backoff.credit > full_credit) {
    backoff.credit = full_credit;
    if (now >= backoff.until) backoff.pause = 0;
  }
  if (backoff.credit >= 0) return;
  backoff.pause = backoff.pause * 4 + shortest < longest ? backoff.pause * 4 + shortest : longest;
  backoff.until = now + backoff.pause;
  backoff.threads = threads / 2;
  /* A core that has slept is slow to wake, which must not look like another loss. */
  backoff.credit = fmin(0.002 + backoff.pause / 20, 0.4 * full_credit);
}

typedef struct {
  int64_t items, grain, ranges;
  hm_task *task;
  const void *context;
} job;

static void run_range(const job *work, int64_t index, int worker) {
  int64_t first = index * work->grain;
  work->task(work->context,
             (hm_range){first, hm_min(first + work->grain, work->items), index, worker});
}

static double thread_seconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* Returns the processor time spent on the ranges. */
static double run_team(const job *work, int threads) {
  static struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
  } shares[MAX_THREADS];
  for (int t = 0; t < threads; t++) {
    shares[t].next = work->ranges * t / threads;
    shares[t].end = work->ranges * (t + 1) / threads;
  }
  double busy = 0;
#pragma omp parallel num_threads(threads) reduction(+ : busy)
  {
    int worker = omp_get_thread_num();
    double start = thread_seconds();
    for (int t = 0; t < threads; t++) {
      int share = (worker + t) % threads;
      for (int64_t index; (index = shares[share].next++) < shares[share].end;)
        run_range(work, index, worker);
    }
    busy += thread_seconds() - start;
  }
  return busy;
}

void hm_parallel(int64_t items, int64_t grain, double item_ns, hm_task *task, const void *context) {
  job work = {items, grain, hm_ceil_div(items, grain), task, context};
  bool worthwhile = work.ranges > 1 && (double)items * item_ns >= 2 * WORTH_A_THREAD_NS;
  double start = worthwhile ? hm_seconds() : 0;
  /* The team keeps one size, since OpenMP ends and restarts threads when it changes. */
  int threads = worthwhile ? usable_threads(start) : 1;
  if (threads == 1) {
    for (int64_t index = 0; index < work.ranges; index++) run_range(&work, index, 0);
    return;
  }
  double busy = run_team(&work, threads), now = hm_seconds();
  judge_team(threads, busy, now - start, now);
}
