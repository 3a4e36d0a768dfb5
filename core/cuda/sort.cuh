/* Sorting, by CUB. */
#pragma once
#include "cuda/kernels/kernels.cuh"

/* Keys in rising order, and where each came from. Equal keys keep their order. */
struct sorted {
  const uint64_t *keys;
  const int32_t *origins;
  int64_t count;

  /* The first place whose key is at least `key`. */
  __device__ int64_t find(uint64_t key) const {
    int64_t low = 0, high = count;
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
};

sorted sort_pairs(const hm_call *call, sorted pairs, uint64_t largest);

/* Sorts key_of(0), ..., key_of(count - 1), none of which is above `largest`. */
template <class Key>
sorted sort_by(const hm_call *call, int64_t count, uint64_t largest, Key key_of) {
  if (count > INT32_MAX) hm_record_error("the GPU sorts at most 2^31 - 1 elements at once");
  uint64_t *keys = scratch<uint64_t>(call, count);
  int32_t *origins = scratch<int32_t>(call, count);
  for_each(count, [=] __device__(int64_t i) {
    keys[i] = key_of(i);
    origins[i] = (int32_t)i;
  });
  return sort_pairs(call, {keys, origins, count}, largest);
}
