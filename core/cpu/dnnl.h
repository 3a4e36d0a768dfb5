/* Matrix products and convolutions by oneDNN, each on the calling thread alone. */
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

typedef enum { HM_FORWARD, HM_INPUT_GRADIENT, HM_WEIGHT_GRADIENT } hm_pass;

/* One pass of a convolution over channels-last images. With `bf16`, what it reads is bf16; what it
 * writes is always f32. */
typedef struct {
  int64_t pass, bf16;
  int64_t chunk; /* the most images at once, which decides how weights are packed */
  int64_t height, width, in, out, kernel, stride, padding;
} hm_convolution;

/* The size of the packed weights, or of their gradient; 0 after a failure. */
size_t hm_dnnl_packed_bytes(const hm_convolution *convolution);
/* Packs f32 weights [out, in, kernel, kernel], or unpacks their gradient. */
void hm_dnnl_repack(const hm_convolution *convolution, void *plain, void *packed);
/* Overwrites the one of the three that its pass computes. Safe inside a task. */
void hm_dnnl_convolve(const hm_convolution *convolution, int64_t images, const void *x,
                      const void *packed, const void *y);

/* Records an error if any call has failed since the last call. */
bool hm_dnnl_succeeded(void);
