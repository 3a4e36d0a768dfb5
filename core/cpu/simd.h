/* Vectors of the width this copy is compiled for, and the register tile of our own products. */
#pragma once
#include "cpu/isa.h"
#include "kernels/activation.h"

#if defined(__AVX512F__)
#define LANES 16
#define ZIP(from) ZIP4(from), ZIP4((from) + 2), ZIP4((from) + 4), ZIP4((from) + 6)
#elif defined(__AVX2__)
#define LANES 8
#define ZIP(from) ZIP4(from), ZIP4((from) + 2)
#else
#define LANES 4
#define ZIP(from) ZIP4(from)
#endif
#define ZIP4(from) (from), (from) + LANES, (from) + 1, (from) + 1 + LANES

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A tile of accumulators fills three quarters of the registers. */
enum { TILE_ROWS = 3, TILE_COLUMNS = LANES == 16 ? 8 : 4 };

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef float loose_vec __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t loose_ivec __attribute__((vector_size(4 * LANES), aligned(4)));

#define UNROLLED _Pragma("GCC unroll 16")
#define EACH_LANE _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

HM_INLINE vec splat(float x) { return x - (vec){0}; }
HM_INLINE ivec blend(ivec mask, ivec a, ivec b) { return (mask & a) | (~mask & b); }
HM_INLINE vec vec_max(vec a, vec b) { return (vec)blend(a > b, (ivec)a, (ivec)b); }

HM_INLINE vec vec_sqrt(vec x) {
  EACH_LANE x[lane] = sqrtf(x[lane]);
  return x;
}

HM_INLINE float lane_sum(vec x) {
  float total = 0;
  for (int lane = 0; lane < LANES; lane++) total += x[lane];
  return total;
}

/* Bit i is set if lane i of a exceeds that of b. */
HM_INLINE unsigned lanes_above(vec a, vec b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
#elif defined(__AVX2__)
  return (unsigned)_mm256_movemask_ps((vec)(a > b));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < LANES; lane++) bits |= (unsigned)(a[lane] > b[lane]) << lane;
  return bits;
#endif
}

/* Transposes LANES x LANES floats by log2(LANES) perfect shuffles. */
HM_INLINE void transpose_square(vec *square) {
  UNROLLED for (int stage = 0; stage < __builtin_ctz(LANES); stage++) {
    vec zipped[LANES];
    UNROLLED for (int64_t i = 0; i < LANES / 2; i++) {
      zipped[2 * i] = SHUFFLE(square[i], square[i + LANES / 2], ZIP(0));
      zipped[2 * i + 1] = SHUFFLE(square[i], square[i + LANES / 2], ZIP(LANES / 2));
    }
    UNROLLED for (int i = 0; i < LANES; i++) square[i] = zipped[i];
  }
}

/* With native bf16, a lane may hold a pair of bf16 values, and one instruction multiplies two
 * pairs and adds both products. */
#ifdef __AVX512BF16__
enum { HAS_PAIRS = true };

/* a's lanes and then b's, as consecutive bf16 values. */
HM_INLINE vec pack_along(vec a, vec b) { return (vec)_mm512_cvtne2ps_pbh(b, a); }

/* Lane i holds (a[i], b[i]). */
HM_INLINE vec pack_across(vec a, vec b) {
  typedef int16_t halves __attribute__((vector_size(64)));
  const halves order = {ZIP(0), ZIP(LANES / 2)};
  return (vec)_mm512_permutexvar_epi16((__m512i)order, (__m512i)pack_along(a, b));
}

HM_INLINE vec multiply_add(vec sum, vec a, vec b, bool pairs) {
  return pairs ? (vec)_mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b) : sum + a * b;
}
#else
enum { HAS_PAIRS = false };

HM_INLINE vec multiply_add(vec sum, vec a, vec b, bool pairs) {
  (void)pairs;
  return sum + a * b;
}
#endif

typedef vec tile[TILE_ROWS][TILE_COLUMNS];

/* sums[i][j] += sum over k < steps of v[i * v_row + k * v_step] * s[j * s_column + k * s_step].
 * `rows` and `pairs` must be constants, so that the sums stay in registers. */
HM_INLINE void tile_multiply(tile sums, int rows, const vec *v, int64_t v_row, int64_t v_step,
                             const float *s, int64_t s_column, int64_t s_step, int64_t steps,
                             bool pairs) {
  for (int64_t k = 0; k < steps; k++) {
    UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
      int32_t bits;
      memcpy(&bits, &s[j * s_column + k * s_step], sizeof bits);
      vec scalar = (vec)(bits + (ivec){0});
      UNROLLED for (int i = 0; i < rows; i++) sums[i][j] =
          multiply_add(sums[i][j], v[i * v_row + k * v_step], scalar, pairs);
    }
  }
}
