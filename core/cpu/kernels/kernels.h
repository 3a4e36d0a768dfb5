/* The kernel tables of one instruction set, and the helpers they share. */
#pragma once
#include <inttypes.h>

#include "cpu/isa.h"
#include "cpu/parallel.h"
#include "kernels/activation.h"
#include "kernels/convert.h"

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif

extern const hm_kernel ISA(hm_copy_kernels)[], ISA(hm_elementwise_kernels)[],
    ISA(hm_reduce_kernels)[], ISA(hm_softmax_kernels)[], ISA(hm_index_kernels)[],
    ISA(hm_random_kernels)[], ISA(hm_linear_kernels)[], ISA(hm_norm_kernels)[],
    ISA(hm_column_kernels)[], ISA(hm_block_kernels)[], ISA(hm_contrastive_kernels)[],
    ISA(hm_optimiser_kernels)[], ISA(hm_knn_kernels)[], ISA(hm_propagate_kernels)[],
    ISA(hm_convolution_kernels)[], ISA(hm_batch_norm_kernels)[], ISA(hm_sparse_kernels)[],
    ISA(hm_augment_kernels)[], ISA(hm_attention_kernels)[], ISA(hm_matmul_kernels)[];

/* Elementwise loops work on this many elements at a time, in buffers on the stack. */
enum { RUN = 1024 };

/* Runs `task` over `items`, with the call as its context. Always true, for a kernel to return. */
static inline bool for_items(const hm_call *call, int64_t items, double item_ns, hm_task *task) {
  hm_parallel(items, hm_grain(item_ns), item_ns, task, call);
  return true;
}

/* A contiguous tensor as [outer, length, inner], around one axis. */
typedef struct {
  int64_t outer, length, inner;
} around_axis;

static inline around_axis around(const hm_tensor *x, int axis) {
  return (around_axis){hm_extent(x, 0, axis), x->size[axis], hm_extent(x, axis + 1, x->dims)};
}

/* The first element of line number `line`; the next lie `inner` apart. */
static inline int64_t line_start(around_axis shape, int64_t line) {
  if (shape.inner == 1) return line * shape.length;
  return line / shape.inner * shape.length * shape.inner + line % shape.inner;
}

static inline bool check_indices(const char *what, const hm_tensor *indices, int32_t low,
                                 int64_t high) {
  const int32_t *index = hm_data(indices);
  int64_t count = hm_count(indices);
  int32_t least = INT32_MAX, most = INT32_MIN;
  for (int64_t i = 0; i < count; i++) {
    least = index[i] < least ? index[i] : least;
    most = index[i] > most ? index[i] : most;
  }
  return (least >= low && most <= high) ||
         HM_FAIL("%s %d is outside %d..%" PRId64, what, least < low ? least : most, low, high);
}

HM_INLINE void add_to(float *restrict total, const float *restrict x, int64_t n) {
  for (int64_t i = 0; i < n; i++) total[i] += x[i];
}

HM_INLINE void round_to_bf16(uint16_t *restrict to, const float *restrict from, int64_t n) {
  int64_t i = 0;
#ifdef __AVX512BF16__
  for (; i + 32 <= n; i += 32)
    _mm512_storeu_si512(to + i, (__m512i)_mm512_cvtne2ps_pbh(_mm512_loadu_ps(from + i + 16),
                                                             _mm512_loadu_ps(from + i)));
#endif
  for (; i < n; i++) to[i] = hm_to_bf16(from[i]);
}

HM_INLINE float dot(const float *a, const float *b, int64_t n) {
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < n; i++) total += a[i] * b[i];
  return total;
}

/* Adds `count` partial results of n floats each into the first. */
static inline void sum_partials(float *partials, int64_t count, int64_t n) {
  for (int64_t p = 1; p < count; p++) add_to(partials, partials + p * n, n);
}

/* Copies `values` into an input's gradient, if it is wanted. */
static inline void set_gradient(const hm_call *call, int input, const float *values) {
  const hm_tensor *grad = call->grad_in[input];
  if (grad) memcpy(hm_data(grad), values, hm_bytes(grad));
}

/* log(sum(exp(x))) = max + log_sum, kept apart so that large values lose no digits. */
typedef struct {
  float max, log_sum;
} log_partition;

HM_INLINE log_partition partition_of(const float *x, int64_t n, int64_t stride) {
  float max = -INFINITY, total = 0;
#pragma omp simd reduction(max : max)
  for (int64_t i = 0; i < n; i++) max = x[i * stride] > max ? x[i * stride] : max;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < n; i++)
    total += hm_exp_negative(x[i * stride] == max ? 0 : x[i * stride] - max);
  return (log_partition){max, logf(total)};
}
