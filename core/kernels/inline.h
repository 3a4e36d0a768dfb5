/* This folder holds scalar arithmetic that every backend shares. It compiles as C and as CUDA. */
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HM_INLINE static __host__ __device__ __forceinline__
#else
#define HM_INLINE static inline __attribute__((always_inline))
#endif

HM_INLINE uint32_t hm_float_bits(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

HM_INLINE float hm_bits_float(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}
