/* The one use of CUB, which is slow to compile. */
#include <cub/device/device_radix_sort.cuh>

#include "cuda/sort.cuh"

sorted sort_pairs(const hm_call *call, sorted pairs, uint64_t largest) {
  uint64_t *keys = scratch<uint64_t>(call, pairs.count);
  int32_t *origins = scratch<int32_t>(call, pairs.count);
  int bits = 64 - __builtin_clzll(largest | 1);
  size_t bytes = 0;
  auto sort = [&](void *workspace) {
    return !hm_failed() && succeeded(cub::DeviceRadixSort::SortPairs(
                               workspace, bytes, pairs.keys, keys, pairs.origins, origins,
                               (int)pairs.count, 0, bits, gpu.stream));
  };
  if (pairs.count > 0 && sort(nullptr)) sort(hm_scratch(call, bytes));
  return {keys, origins, pairs.count};
}
