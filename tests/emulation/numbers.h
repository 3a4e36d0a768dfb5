/* Rounding and converting, written apart from the engine's own. */
#pragma once
#include <cuda_runtime.h>

#include <vector>

namespace emulation {

inline float from_bf16(uint32_t bits) { return __uint_as_float(bits << 16); }

inline uint16_t to_bf16(float value) {
  uint32_t bits = __float_as_uint(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Ten bits of fraction. */
inline float to_tf32(float value) {
  return value != value ? value : __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1fffu);
}

inline size_t bytes_of(cudaDataType_t type) { return type == CUDA_R_32F ? 4 : 2; }

inline float load(const void *data, cudaDataType_t type, int64_t i) {
  return type == CUDA_R_32F ? ((const float *)data)[i] : from_bf16(((const uint16_t *)data)[i]);
}

inline void store(void *data, cudaDataType_t type, int64_t i, float value) {
  if (type == CUDA_R_32F) ((float *)data)[i] = value;
  else ((uint16_t *)data)[i] = to_bf16(value);
}

/* y += a x */
inline void add_scaled(float *__restrict__ y, float a, const float *x, int64_t n) {
  for (int64_t i = 0; i < n; i++) y[i] += a * x[i];
}

} // namespace emulation
