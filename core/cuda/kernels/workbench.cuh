/* What the small transformer block keeps in shared memory, and the layers that both of its kernels
 * run there. A block of threads carries one group of samples at a time through all of them. */
#pragma once
#include "cuda/kernels/panes.cuh"

extern "C" {
#include "tensor/ops/attention.h"
}

enum { TEAM = 512, MOST_ROWS = 64, INPUTS = HM_BLOCK_DOWN + 2 };

struct workbench {
  int batch, tokens, kept; /* `kept` tokens of each sample are in the result */
  int samples;             /* in a group */
  int head_size;
  float eps;
  matrix in[INPUTS];
  int start[INPUTS + 1]; /* of each parameter's gradient, within a block's share */
  int forward_bytes, backward_bytes;

  narrow_pane weights[4]; /* qkv, out, up, down */
  wide_pane vectors;      /* the gains and biases, in one row */
  int vector_start[INPUTS];
  wide_pane x, stream, log_sums; /* log_sums and alongs have a column for each octet of a row */
  narrow_pane normed1, qkv, mixed, normed2, hidden;
  narrow_pane slopes, rounded, dmixed, dqkv;
  wide_pane dnormed, dstream, alongs;

  __device__ float *vector(int input, int column) const {
    return vectors.at(0, vector_start[input] + column);
  }
  __device__ octet vector_octet(int input, int column) const {
    return vectors.load(0, vector_start[input] + column);
  }
};

enum { QKV, OUT, UP, DOWN };
HM_INLINE int input_of(int layer) { return HM_BLOCK_QKV + 2 * layer + (layer >= UP ? 2 : 0); }

workbench workbench_for(const hm_call *call);

inline grid grid_for(const workbench &b, int bytes) {
  return {(unsigned)hm_min(blocks_for(b.batch, b.samples), gpu.processors), (size_t)bytes};
}

/* A warp takes each vector, so that all of them are on their way at once. */
__device__ inline void stage_parameters(const workbench &b) {
  int input = warp_number() + 1;
  if (input < INPUTS && b.in[input].rows == 1)
    for (int column = lane_number() * OCTET; column < b.in[input].width; column += WARP * OCTET)
      b.vectors.store(0, b.vector_start[input] + column, b.in[input].load(0, column));
  UNROLLED for (int layer = QKV; layer <= DOWN; layer++) b.weights[layer].for_octets(
      [&](int row, int column) {
        b.weights[layer].store(row, column, b.in[input_of(layer)].load(row, column));
      });
}

/* The samples that a block is working on. */
struct group {
  const workbench &b;
  int first, rows; /* its first sample, and the rows that hold a token */

  __device__ group(const workbench &bench, int number)
      : b(bench), first(number * b.samples), rows(min(b.samples, b.batch - first) * b.tokens) {}
  __device__ int64_t input_row(int row) const { return (int64_t)first * b.tokens + row; }
  /* -1 for a row that is not in the result. */
  __device__ int64_t result_row(int row) const {
    if (row >= rows || (b.kept == 1 && row % b.tokens != 0)) return -1;
    return b.kept == 1 ? first + row / b.tokens : input_row(row);
  }
};

/* A row's mean and 1 / deviation. */
__device__ inline float2 moments_of(const wide_pane &x, int row, float eps) {
  float mean = 0, squares = 0;
  for (int column = 0; column < x.width; column += OCTET) {
    octet value = x.load(row, column);
    EACH_OF_OCTET(j) mean += value[j];
  }
  mean /= (float)x.width;
  for (int column = 0; column < x.width; column += OCTET) {
    octet value = x.load(row, column);
    EACH_OF_OCTET(j) squares += (value[j] - mean) * (value[j] - mean);
  }
  return make_float2(mean, rsqrtf(squares / (float)x.width + eps));
}

/* Each row's moments are left in the padding after it. */
__device__ inline void normalise(const workbench &b, int norm, const wide_pane &x,
                                 const narrow_pane &y) {
  x.for_octets([&](int row, int column) {
    float2 moments = moments_of(x, row, b.eps);
    octet value = x.load(row, column);
    octet gain = b.vector_octet(norm, column), shift = b.vector_octet(norm + 1, column);
    EACH_OF_OCTET(j) value[j] = (value[j] - moments.x) * moments.y * gain[j] + shift[j];
    y.store(row, column, value);
    if (column == 0) x.set_pair(row, x.width, moments.x, moments.y);
  });
  __syncthreads();
}

template <class Use>
__device__ inline void apply_layer(const workbench &b, int layer, const narrow_pane &x, Use use) {
  multiply_panes<false, true>(x, b.weights[layer],
                              [&](int row, int column, float first, float second) {
                                const float *bias = b.vector(input_of(layer) + 1, column);
                                use(row, column, first + bias[0], second + bias[1]);
                              });
  __syncthreads();
}

/* The product over one head of row i of a and row j of b, from the given columns on. */
__device__ inline float head_dot(int size, const uint16_t *a, const uint16_t *b) {
  float total = 0;
  for (int column = 0; column < size; column += OCTET) {
    octet x = unpack(*(const uint4 *)(a + column)), y = unpack(*(const uint4 *)(b + column));
    EACH_OF_OCTET(j) total += x[j] * y[j];
  }
  return total;
}

__device__ inline void attend(const group &g) {
  const workbench &b = g.b;
  int width = b.x.width;
  float scale = rsqrtf((float)b.head_size);
  b.mixed.for_octets([&](int row, int column) {
    int head = column - column % b.head_size, first = row - row % b.tokens;
    float most = -INFINITY, total = 0;
    octet sum = {};
    for (int other = first; other < first + b.tokens && row < g.rows; other++) {
      float score =
          scale * head_dot(b.head_size, b.qkv.at(row, head), b.qkv.at(other, width + head));
      float now = fmaxf(most, score), fade = __expf(most - now), share = __expf(score - now);
      octet value = b.qkv.load(other, 2 * width + column);
      EACH_OF_OCTET(j) sum[j] = sum[j] * fade + share * value[j];
      total = total * fade + share, most = now;
    }
    float inverse = row < g.rows ? 1 / total : 0;
    EACH_OF_OCTET(j) sum[j] *= inverse;
    b.mixed.store(row, column, sum);
    *b.log_sums.at(row, column / OCTET) = most + logf(total);
  });
  __syncthreads();
}

/* All but the last layer. */
template <bool KEEPS_SLOPES> __device__ inline void run_to_hidden(const group &g) {
  const workbench &b = g.b;
  b.x.for_octets([&](int row, int column) {
    b.x.store(row, column,
              row < g.rows ? b.in[HM_BLOCK_X].load(g.input_row(row), column) : octet{});
  });
  __syncthreads();
  normalise(b, HM_BLOCK_NORM1, b.x, b.normed1);
  apply_layer(b, QKV, b.normed1, [&](int row, int column, float first, float second) {
    b.qkv.set_pair(row, column, first, second);
  });
  attend(g);
  apply_layer(b, OUT, b.mixed, [&](int row, int column, float first, float second) {
    b.stream.set_pair(row, column, first + b.x.get(row, column), second + b.x.get(row, column + 1));
  });
  normalise(b, HM_BLOCK_NORM2, b.stream, b.normed2);
  apply_layer(b, UP, b.normed2, [&](int row, int column, float first, float second) {
    float slope[2];
    b.hidden.set_pair(row, column, hm_gelu_with_slope(first, slope),
                      hm_gelu_with_slope(second, slope + 1));
    if (KEEPS_SLOPES) b.slopes.set_pair(row, column, slope[0], slope[1]);
  });
}
