/* CUB's stable sort of pairs by some bits of their keys. */
#pragma once
#include <cuda_runtime.h>

namespace cub {
struct DeviceRadixSort {
  /* Without a workspace, it only says how large that must be. */
  static cudaError_t SortPairs(void *workspace, size_t &workspace_bytes, const uint64_t *keys,
                               uint64_t *sorted_keys, const int32_t *values, int32_t *sorted_values,
                               int64_t count, int first_bit, int end_bit, cudaStream_t stream);
};
} // namespace cub
