/* The part of CUDA C++ that kernels use. */
#pragma once
#include <math.h>
#include <string.h>

#include "emulation.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __shared__ static /* blocks run one at a time */
#define __align__(bytes) __attribute__((aligned(bytes)))

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

#define EMULATED_VECTORS(T, name)                                                                  \
  struct alignas(2 * sizeof(T)) name##2 {                                                          \
    T x, y;                                                                                        \
  };                                                                                               \
  struct alignas(4 * sizeof(T)) name##4 {                                                          \
    T x, y, z, w;                                                                                  \
  };                                                                                               \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                       \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATED_VECTORS(float, float)
EMULATED_VECTORS(int, int)
EMULATED_VECTORS(unsigned, uint)

inline void __syncthreads() { emulation::block_barrier(false); }
inline int __syncthreads_or(int vote) { return emulation::block_barrier(vote) > 0; }
inline int __syncthreads_count(int vote) { return emulation::block_barrier(vote); }
inline void __threadfence() {}

template <class T> const emulation::slot *whole_warp(unsigned mask, T value) {
  emulation::require(mask == ~0u, "only whole warps are emulated");
  return emulation::exchange(&value, sizeof value);
}

inline void __syncwarp(unsigned mask = ~0u) { whole_warp(mask, 0); }

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  int first = emulation::lane() & -width;
  return emulation::of_lane<T>(whole_warp(mask, value), first + (source & (width - 1)));
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return __shfl_sync(mask, value, emulation::lane() ^ flipped);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, int distance) {
  int lane = emulation::lane();
  return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, int distance) {
  int lane = emulation::lane();
  return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const emulation::slot *votes = whole_warp(mask, vote);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; lane++)
    bits |= (unsigned)(emulation::of_lane<int>(votes, lane) != 0) << lane;
  return bits;
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }

template <class A, class B> auto min(A a, B b) { return b < a ? b : a; }
template <class A, class B> auto max(A a, B b) { return b > a ? b : a; }
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }

template <class T, class U> T atomicExch(T *at, U value) {
  static_assert((T)0.5 == 0, "atomics on floats would make results depend on timing");
  T old = *at;
  *at = (T)value;
  return old;
}

template <class T, class U> T atomicAdd(T *at, U value) { return atomicExch(at, *at + value); }
template <class T, class U> T atomicOr(T *at, U value) { return atomicExch(at, *at | value); }
template <class T, class U> T atomicMin(T *at, U value) {
  return atomicExch(at, min(*at, (T)value));
}
template <class T, class U> T atomicMax(T *at, U value) {
  return atomicExch(at, max(*at, (T)value));
}
template <class T, class U, class V> T atomicCAS(T *at, U expected, V value) {
  return atomicExch(at, *at == (T)expected ? (T)value : *at);
}
inline unsigned atomicInc(unsigned *at, unsigned last) {
  return atomicExch(at, *at >= last ? 0 : *at + 1);
}

template <class T> T __ldcg(const T *at) { return *at; }
template <class T> T __ldg(const T *at) { return *at; }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }

/* glibc declares some of these names itself. */
#define __expf expf
#define __logf logf
inline float __fdividef(float a, float b) { return a / b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
