/* The kernel tables, and the helpers they share. No sum uses float atomics, and each is taken in an
 * order that the shapes decide. */
#pragma once
#include "cuda/launch.cuh"
#include "kernels/activation.h"
#include "kernels/convert.h"

extern "C" {
#include "tensor/dispatch.h"
}

#define UNROLLED _Pragma("unroll")

extern const hm_kernel copy_kernels[], elementwise_kernels[], reduce_kernels[], softmax_kernels[],
    index_kernels[], random_kernels[], linear_kernels[], norm_kernels[], column_kernels[],
    attention_kernels[], block_kernels[], contrastive_kernels[], optimiser_kernels[], knn_kernels[],
    propagate_kernels[], batch_norm_kernels[], convolution_kernels[], sparse_kernels[],
    graph_layer_kernels[], augment_kernels[];

inline float *floats(const hm_tensor *x) { return (float *)hm_data(x); }
inline int32_t *integers(const hm_tensor *x) { return (int32_t *)hm_data(x); }

template <class T> T *scratch(const hm_call *call, int64_t count) {
  return (T *)hm_scratch(call, count * sizeof(T));
}

/* Whether products go to the tensor cores, in bf16 or TF32. */
inline bool may_round(const hm_call *call) { return call->bf16 && gpu.capability >= 80; }

HM_INLINE int64_t round_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit * unit; }

/* Division in 32 bits where that is enough: it is several times faster. */
HM_INLINE int64_t quotient(int64_t a, int64_t b) {
  return (a | b) >> 32 ? a / b : (uint32_t)a / (uint32_t)b;
}

/* A contiguous tensor as [outer, length, inner], around one axis. */
struct around_axis {
  int64_t outer, length, inner;

  around_axis(const hm_tensor *x, int axis)
      : outer(hm_extent(x, 0, axis)), length(x->size[axis]),
        inner(hm_extent(x, axis + 1, x->dims)) {}
  int64_t lines() const { return outer * inner; }
  /* The first element of a line; the next lie `inner` apart. */
  __device__ int64_t start(int64_t line) const {
    return line + quotient(line, inner) * (length - 1) * inner;
  }
};

/* Lets a kernel refuse its input. The format takes up to four doubles. */
struct objection {
  int *faulted;
  fault *first;
  const char *op, *format;

  objection(const hm_call *call, const char *text)
      : faulted(&gpu.flags->faulted), first(gpu.first_fault), op(hm_outermost_op(call)->name),
        format(text) {}
  __device__ void raise(double a, double b = 0, double c = 0, double d = 0) const {
    if (atomicCAS(faulted, 0, 1) == 0) *first = {op, format, {a, b, c, d}};
  }
};

/* Indices that count from 1 to `limit`. */
struct indices {
  const int32_t *data;
  int64_t limit;
  objection outside;

  /* The index counted from 0, or -1 with a fault. */
  __device__ int64_t operator[](int64_t i) const {
    int32_t index = data[i];
    if (index >= 1 && index <= limit) return index - 1;
    outside.raise(index, (double)limit);
    return -1;
  }
};

#define INDICES(what, call, tensor, limit)                                                         \
  indices { integers(tensor), limit, objection(call, what " %.0f is outside 1..%.0f") }

/* ---- Across a warp or a block. Every thread must call these, and each gets the result. ---- */

struct plus {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};

/* Passes over NaN, if `a` is none. */
struct larger {
  template <class T> __device__ T operator()(T a, T b) const { return b > a ? b : a; }
};

const unsigned WHOLE_WARP = 0xffffffff;

/* Over the lanes that differ in bits `low` to `high` / 2 alone. */
template <class T, class Merge>
__device__ T across_lanes(T value, Merge merge, int low = 1, int high = WARP) {
  for (int bit = low; bit < high; bit *= 2)
    value = merge(value, __shfl_xor_sync(WHOLE_WARP, value, bit));
  return value;
}

template <class T> __device__ T warp_sum(T value) { return across_lanes(value, plus()); }

template <class T, class Merge> __device__ T across_block(T value, Merge merge) {
  __shared__ T of_warp[WARP];
  value = across_lanes(value, merge);
  __syncthreads();
  if (lane_number() == 0) of_warp[warp_number()] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned w = 1; w < blockDim.x / WARP; w++) value = merge(value, of_warp[w]);
  return value;
}

template <class T> __device__ T block_sum(T value) { return across_block(value, plus()); }

/* `total` plus the values of the threads up to this one. Adds the whole block's to `total`. */
template <class T> __device__ T running_sum(T value, T &total) {
  __shared__ T of_warp[WARP];
  for (int step = 1; step < WARP; step *= 2) {
    T earlier = __shfl_up_sync(WHOLE_WARP, value, step);
    if (lane_number() >= step) value += earlier;
  }
  __syncthreads();
  if (lane_number() == WARP - 1) of_warp[warp_number()] = value;
  __syncthreads();
  for (int w = 0; w < (int)blockDim.x / WARP; w++) {
    if (w == warp_number()) value += total;
    total += of_warp[w];
  }
  return value;
}

/* True in the last of `blocks` blocks to get here, which may then read what the others wrote, with
 * __ldcg. The counter is left at zero. */
__device__ inline bool arrives_last(unsigned *counter, unsigned blocks) {
  __threadfence();
  __syncthreads();
  bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1);
  __threadfence();
  return last;
}
