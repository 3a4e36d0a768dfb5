/* Walking N tensors, each broadcast to one shape, in that shape's row-major order. */
#pragma once
#include "cuda/kernels/kernels.cuh"

template <int N> struct strided {
  int dims = 0; /* innermost first, merged where every tensor allows it */
  int64_t size[HM_MAX_DIMS] = {}, stride[HM_MAX_DIMS][N] = {};

  strided(const hm_tensor *shape, const hm_tensor *const *tensors) {
    for (int back = 1; back <= shape->dims; back++) {
      int64_t length = shape->size[shape->dims - back];
      if (length == 1) continue;
      bool merges = dims > 0;
      for (int t = 0; t < N; t++) {
        int d = tensors[t]->dims - back;
        stride[dims][t] = d < 0 || tensors[t]->size[d] == 1 ? 0 : tensors[t]->stride[d];
        merges = merges && stride[dims][t] == stride[dims - 1][t] * size[dims - 1];
      }
      if (merges) size[dims - 1] *= length;
      else size[dims++] = length;
    }
  }

  /* Where element i is in each tensor. */
  __host__ __device__ void locate(int64_t i, int64_t (&at)[N]) const {
    for (int t = 0; t < N; t++) at[t] = 0;
    for (int d = 0; d < dims; d++) {
      int64_t rest = d + 1 < dims ? quotient(i, size[d]) : 0;
      for (int t = 0; t < N; t++) at[t] += (i - rest * size[d]) * stride[d][t];
      i = rest;
    }
  }
};

/* An element of 1, 2 or 4 bytes, as its bits. */
__device__ inline uint32_t load_bits(const void *data, size_t bytes, int64_t i) {
  if (bytes == 4) return ((const uint32_t *)data)[i];
  return bytes == 2 ? ((const uint16_t *)data)[i] : ((const uint8_t *)data)[i];
}

__device__ inline void store_bits(void *data, size_t bytes, int64_t i, uint32_t bits) {
  if (bytes == 4) ((uint32_t *)data)[i] = bits;
  else if (bytes == 2) ((uint16_t *)data)[i] = (uint16_t)bits;
  else ((uint8_t *)data)[i] = (uint8_t)bits;
}
