/* Matrices in shared memory, and a block's passes over them. Each pass leaves the barrier that
 * follows it to its caller. */
#pragma once
#include "cuda/kernels/tiles.cuh"

/* T is float, or uint16_t for bf16. */
template <class T> struct pane {
  int offset, rows, width, stride;

  pane() = default;
  pane(int &used_bytes, int row_count, int column_count)
      : offset(used_bytes), rows(row_count), width(column_count),
        stride(column_count + 16 / (int)sizeof(T)) {
    used_bytes += (int)round_up((int64_t)rows * stride * sizeof(T), 16);
  }

  __device__ T *at(int row, int column) const {
    return (T *)(shared_memory() + offset) + row * stride + column;
  }
  __device__ matrix row_of(int row) const {
    return {at(row, 0), 1, width, 0, sizeof(T) == 2, true};
  }
  __device__ float get(int row, int column) const { return row_of(row).get(0, column); }
  __device__ octet load(int row, int column) const { return row_of(row).load(0, column); }
  __device__ void store(int row, int column, const octet &x) const {
    row_of(row).store(0, column, x);
  }

  __device__ void set_pair(int row, int column, float first, float second) const {
    if (sizeof(T) == 2) *(uint32_t *)at(row, column) = pack_bf16(first, second);
    else *(float2 *)at(row, column) = make_float2(first, second);
  }

  /* Runs use(row, column) for the thread's octets. */
  template <class Use> __device__ void for_octets(Use use) const {
    unsigned octets = width / OCTET;
    for (unsigned i = threadIdx.x; i < rows * octets; i += blockDim.x)
      use((int)(i / octets), (int)(i % octets * OCTET));
  }
};

using wide_pane = pane<float>;
using narrow_pane = pane<uint16_t>;

/* Runs use(row, column, first, second) for each pair of neighbours in a b, where each factor may be
 * transposed first. All sizes are multiples of 16. */
template <bool TURN_A, bool TURN_B, class Use>
__device__ void multiply_panes(const narrow_pane &a, const narrow_pane &b, Use use) {
  unsigned down = (TURN_A ? a.width : a.rows) / TILE, across = (TURN_B ? b.rows : b.width) / TILE;
  for (unsigned t = warp_number(); t < down * across; t += blockDim.x / WARP) {
    int top = t / across * TILE, left = t % across * TILE;
    tile_sums sums = {};
    for (int k = 0; k < (TURN_A ? a.rows : a.width); k += TILE)
      add_product(sums, left_tile<TURN_A>(TURN_A ? a.at(k, top) : a.at(top, k), a.stride),
                  right_tile<TURN_B>(TURN_B ? b.at(left, k) : b.at(k, left), b.stride));
    EACH_PAIR(p) use(top + pair_row(p), left + pair_column(p), sums.at(p, 0), sums.at(p, 1));
  }
}
