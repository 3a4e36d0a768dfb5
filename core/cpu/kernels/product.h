/* Matrix products on operands that are in cache, for kernels that work band by band. */
#pragma once
#include "cpu/kernels/kernels.h"

#define hm_band_multiply ISA(hm_band_multiply)

/* Memory that will be wanted next. A product fetches it bit by bit while it computes. */
typedef struct {
  const char *next, *end;
} lookahead;

enum { LOOKAHEADS = 2 };

/* c[i][j] = or += the sum over k < steps of a[i * a_row + k * a_step] b[k][j], on any number of
 * rows without a plan. `rows` is even, and `columns` a multiple of the vector's length. With
 * `pairs`, each float of a and b holds two bf16 values of consecutive k. */
typedef struct {
  int64_t rows, columns, steps;
  const float *a;
  int64_t a_row, a_step;
  const float *b;
  int64_t b_stride;
  float *c;
  int64_t c_stride;
  bool accumulate, pairs;
  lookahead ahead[LOOKAHEADS];
} band_product;

void hm_band_multiply(const band_product *product);
