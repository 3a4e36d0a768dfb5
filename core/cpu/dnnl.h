/* Matrix products by oneDNN, each on the calling thread alone. */
#pragma once
#include "tensor/tensor.h"

/* Row-major with `stride` elements from row to row, or the transpose of such a matrix. */
typedef struct {
  const void *data;
  int64_t stride;
  bool transposed;
} hm_matrix;

/* c = a b, for a: [m, k], b: [k, n] and c: [m, n] in f32. No size is 0. */
typedef struct {
  int64_t m, n, k;
  hm_matrix a, b;
  float *c;
  int64_t c_stride;
  bool bf16; /* the type of a and b */
} hm_product;

/* Safe inside a task. */
void hm_dnnl_multiply(const hm_product *product);
/* Records an error if any product has failed since the last call. */
bool hm_dnnl_succeeded(void);
