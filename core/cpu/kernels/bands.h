/* Large products, as bands of rows that oneDNN multiplies one by one. */
#pragma once
#include "cpu/dnnl.h"
#include "cpu/kernels/kernels.h"

static inline double row_ns(const hm_product *p) { return 0.01 * (double)p->n * (double)p->k + 2; }

/* Tall enough that oneDNN's packing of b is a small share of the work. */
static inline int64_t band_rows(const hm_product *p) {
  bool large = p->n * p->k >= 1 << 17;
  int64_t unit = !large ? 32 : p->bf16 ? 16 : 8, quarter = hm_ceil_div(p->m, 4 * unit) * unit;
  return hm_min(large ? 1024 : 256, hm_max(p->m >= 256 ? 64 : 32, quarter));
}

static inline void multiply_band(const void *context, hm_range rows) {
  hm_product band = *(const hm_product *)context;
  int64_t skipped = rows.first * (band.a.transposed ? 1 : band.a.stride);
  band.a.data = (const char *)band.a.data + skipped * (band.bf16 ? 2 : 4);
  band.c += rows.first * band.c_stride;
  band.m = rows.last - rows.first;
  if (band.k == 0) memset(band.c, 0, band.m * band.c_stride * sizeof(float));
  else if (band.n > 0) hm_dnnl_multiply(&band);
}
