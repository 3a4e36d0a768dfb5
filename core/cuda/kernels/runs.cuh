/* Offsets that cut 1..total into runs. */
#pragma once
#include "cuda/kernels/kernels.cuh"

struct span {
  int first, end; /* counted from 0 */
};

struct runs {
  const int32_t *offsets;
  int count, total;

  runs() = default;
  runs(const hm_tensor *tensor, int64_t entries)
      : offsets(integers(tensor)), count((int)hm_count(tensor) - 1), total((int)entries) {}

  /* Stays inside 0..total, whatever the offsets hold. */
  __device__ int start(int64_t run) const { return min(max(offsets[run], 1) - 1, total); }
  __device__ span operator[](int64_t run) const { return {start(run), start(run + 1)}; }

  /* The run that holds an entry; there must be one run at least. */
  __device__ int find(int64_t entry) const {
    int low = 0, high = count - 1;
    while (low < high) {
      int middle = (low + high + 1) / 2;
      if (start(middle) <= entry) low = middle;
      else high = middle - 1;
    }
    return low;
  }
};

bool check_runs(runs r, objection bad_ends, objection bad_entry);

#define CHECK_RUNS(name, call, r)                                                                  \
  check_runs(r, objection(call, "'" name "' must run from 1 to %.0f, got %.0f to %.0f"),           \
             objection(call, "entry %.0f of '" name "' is %.0f, outside %.0f..%.0f"))
