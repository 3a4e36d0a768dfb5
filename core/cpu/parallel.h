/* Splitting work among threads. Ranges depend on the problem alone, never on the thread count or
 * on who runs them, so results are the same bits on any number of threads. */
#pragma once
#include <stdint.h>

typedef struct {
  int64_t first, last; /* items [first, last) */
  int64_t index;       /* of this range: first / grain */
  int worker;          /* below hm_threads(); no two ranges run at once with the same one */
} hm_range;

typedef void hm_task(const void *context, hm_range range);

/* Runs `task` on ranges of `grain` items. `item_ns` is a rough cost, used only to decide whether
 * waking other threads is worth it. Tasks may not use the pool or record errors. */
void hm_parallel(int64_t items, int64_t grain, double item_ns, hm_task *task, const void *context);

/* Sums over rows are kept in at most this many partial results, added up in order. */
enum { HM_PARTIALS = 16 };

/* A grain that gives at most HM_PARTIALS ranges of at least `least` items. */
static inline int64_t hm_partial_grain(int64_t items, int64_t least) {
  int64_t grain = (items + HM_PARTIALS - 1) / HM_PARTIALS;
  return grain < least ? least : grain;
}

/* A grain for items of the given cost: about 10 microseconds of work. */
static inline int64_t hm_grain(double item_ns) { return (int64_t)(1e4 / (item_ns + 1e-3)) + 1; }
