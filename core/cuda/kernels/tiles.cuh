/* Products of 16 x 16 tiles of bf16 on the tensor cores, by one warp. In shared memory, rows start
 * on 16 bytes, and a stride of an odd multiple of 8 keeps them in different banks. */
#pragma once
#include "cuda/kernels/matrix.cuh"

enum { TILE = 16, ROW_PAD = 8 };

/* A lane's share of a tile: four pairs of neighbouring columns, at these places. */
#define EACH_PAIR(p) UNROLLED for (int p = 0; p < 4; p++)
__device__ inline int pair_row(int p) { return lane_number() / 4 + p % 2 * 8; }
__device__ inline int pair_column(int p) { return lane_number() % 4 * 2 + p / 2 * 8; }

struct tile {
  uint32_t pairs[4];
};

struct tile_sums {
  float halves[2][4];

  __device__ float &at(int pair, int e) { return halves[pair / 2][pair % 2 * 2 + e]; }
  __device__ tile rounded() {
    tile x;
    EACH_PAIR(p) x.pairs[p] = pack_bf16(at(p, 0), at(p, 1));
    return x;
  }
};

template <bool TRANSPOSED, bool DOWN_FIRST>
__device__ tile load_quarters(const uint16_t *corner, int stride) {
  int lane = lane_number(), first = lane / 8 % 2 * 8, second = lane / 16 * 8;
  tile x;
  load_tiles<TRANSPOSED>(x.pairs, corner + (lane % 8 + (DOWN_FIRST ? first : second)) * stride +
                                      (DOWN_FIRST ? second : first));
  return x;
}

/* The left factor [m, k], which is stored as [k, m] if TRANSPOSED. */
template <bool TRANSPOSED> __device__ tile left_tile(const uint16_t *corner, int stride) {
  return load_quarters<TRANSPOSED, !TRANSPOSED>(corner, stride);
}

/* The right factor [k, n], which is stored as [n, k] if TRANSPOSED. */
template <bool TRANSPOSED> __device__ tile right_tile(const uint16_t *corner, int stride) {
  return load_quarters<!TRANSPOSED, !TRANSPOSED>(corner, stride);
}

__device__ inline void add_product(tile_sums &sums, const tile &left, const tile &right) {
  multiply_tiles(sums.halves[0], left.pairs, right.pairs[0], right.pairs[1]);
  multiply_tiles(sums.halves[1], left.pairs, right.pairs[2], right.pairs[3]);
}

/* Over the four lanes that share a row. */
template <class Merge> __device__ float across_row(float value, Merge merge) {
  return across_lanes(value, merge, 1, 4);
}
