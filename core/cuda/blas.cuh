/* Matrix products, by cuBLAS. Matrices are in row-major order. */
#pragma once
#include "cuda/kernels/matrix.cuh"

struct factor {
  const void *data;
  bool narrow; /* bf16 */
  bool transposed;
  int64_t stride; /* between stored rows */
  int64_t batch_stride = 0;
};

inline factor plain(matrix x) { return {x.data, x.narrow, false, x.stride}; }
inline factor transposed(matrix x) { return {x.data, x.narrow, true, x.stride}; }

/* out [m, n] = a [m, k] b [k, n] + bias + addend. The last two are optional, and of out's type. */
struct product {
  factor a, b;
  int64_t k;
  matrix out;
  const void *bias = nullptr;
  matrix addend = {};
  int64_t batch = 1;
};

/* Factors in f32 are rounded to TF32 if the call allows rounding. */
bool multiply(const hm_call *call, const product &p);

/* A layer y = x weight^T + bias + addend, and its two gradients. One without data is skipped. */
inline bool project(const hm_call *call, matrix x, matrix weight, matrix y,
                    const void *bias = nullptr, matrix addend = {}) {
  return multiply(call, {plain(x), transposed(weight), x.width, y, bias, addend});
}

inline bool input_gradient(const hm_call *call, matrix dy, matrix weight, matrix dx) {
  return !dx.data || multiply(call, {plain(dy), plain(weight), dy.width, dx});
}

inline bool weight_gradient(const hm_call *call, matrix dy, matrix x, matrix dweight) {
  return !dweight.data || multiply(call, {transposed(dy), plain(x), dy.rows, dweight});
}
