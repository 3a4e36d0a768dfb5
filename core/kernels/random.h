/* Counter-based random numbers: Philox4x32-10 of (position, step, draw) under a key. */
#pragma once
#define R123_USE_SSE 0
#define R123_USE_AES_NI 0
#include <Random123/philox.h>

#include "kernels/inline.h"

/* A random op's attributes start with key, step, draw and first. */
enum { HM_STREAM_ATTRS = 4 };

typedef struct {
  uint64_t key;
  uint32_t step, draw;
  uint64_t first;
} hm_stream;

HM_INLINE hm_stream hm_stream_of(const double *attr) {
  hm_stream stream = {(uint64_t)attr[0], (uint32_t)attr[1], (uint32_t)attr[2], (uint64_t)attr[3]};
  return stream;
}

/* The words for positions 4 * block to 4 * block + 3. */
HM_INLINE philox4x32_ctr_t hm_random_block(hm_stream stream, uint64_t block) {
  philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32), stream.step, stream.draw}};
  philox4x32_key_t key = {{(uint32_t)stream.key, (uint32_t)(stream.key >> 32)}};
  return philox4x32(counter, key);
}

/* [0, 1) */
HM_INLINE float hm_uniform(uint32_t word) { return (float)(int32_t)(word >> 8) * 0x1p-24F; }

/* Box-Muller. */
HM_INLINE float hm_normal(uint32_t radius, uint32_t angle) {
  return sqrtf(-2 * logf(1 - hm_uniform(radius))) * cosf(6.28318531F * hm_uniform(angle));
}

/* 0..n-1 */
HM_INLINE int32_t hm_below(uint32_t word, uint32_t n) {
  return (int32_t)((uint64_t)word * n >> 32);
}

HM_INLINE float hm_dropout(float x, uint32_t word, float p) {
  return hm_uniform(word) < p ? 0 : x * (1 / (1 - p));
}

/* The row a cell is read from. One word serves twice: given u < p, u / p is uniform again. */
HM_INLINE int32_t hm_swap_source(int32_t own, uint32_t word, double p, int32_t rows) {
  double u = word * 0x1p-32;
  return u < p ? (int32_t)(u / p * rows) : own;
}

/* Element i of the permutation of 0..n-1 named by `keys`: a Feistel network on the next power of
 * four, applied until the value falls below n. */
HM_INLINE uint32_t hm_permute(uint32_t i, uint32_t n, philox4x32_ctr_t keys) {
  int half = 2;
  while ((uint64_t)1 << 2 * half < n) half++;
  uint32_t mask = (1U << half) - 1;
  do {
    uint32_t left = i >> half, right = i & mask;
    for (uint32_t round = 0; round < 8; round++) {
      uint32_t mixed = (right + keys.v[round % 4] + round * 0x9E3779B9U) * 0x85EBCA6BU;
      mixed = (mixed ^ mixed >> 15) * 0xC2B2AE35U;
      uint32_t next = (left + (mixed >> 16)) & mask;
      left = right;
      right = next;
    }
    i = left << half | right;
  } while (i >= n);
  return i;
}
