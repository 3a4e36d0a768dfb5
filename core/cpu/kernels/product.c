/* Products in register tiles, read straight from the operands with no packing. */
#include "cpu/kernels/product.h"

#include "cpu/simd.h"

/* The sums of a tile fill three quarters of the registers. */
enum { ROWS = 6, VECTORS = LANES == 16 ? 4 : 2, LINE = 64 };

/* `rows`, `vectors` and `pairs` must be constants. The first `lines` steps each fetch a line. */
HM_INLINE void multiply_tile(const band_product *p, int64_t row, int64_t column, int rows,
                             int vectors, bool pairs, const lookahead *ahead, int64_t lines) {
  const float *a = p->a + row * p->a_row, *b = p->b + column;
  float *c = p->c + row * p->c_stride + column;
  const int64_t a_row = p->a_row, a_step = p->a_step, b_stride = p->b_stride, steps = p->steps;
  const int64_t c_stride = p->c_stride;
  vec sums[ROWS][VECTORS];
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] =
        p->accumulate ? ((const vec *)(c + i * c_stride))[j] : splat(0);
  }
  for (int64_t k = 0; k < steps; k++, a += a_step, b += b_stride) {
    if (k < lines) {
      UNROLLED for (int s = 0; s < LOOKAHEADS; s++)
          __builtin_prefetch(ahead[s].next + k * LINE, 0, 2);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
      int32_t bits;
      memcpy(&bits, &a[i * a_row], sizeof bits);
      vec scalar = (vec)(bits + (ivec){0});
      UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] =
          multiply_add(sums[i][j], ((const vec *)b)[j], scalar, pairs);
    }
  }
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < vectors; j++)((vec *)(c + i * c_stride))[j] = sums[i][j];
  }
}

HM_INLINE void multiply_panel(const band_product *p, int64_t column, int vectors, bool pairs,
                              lookahead *ahead, int64_t lines) {
  for (int64_t row = 0; row < p->rows; row += ROWS) {
    if (p->rows - row == 2) multiply_tile(p, row, column, 2, vectors, pairs, ahead, lines);
    else if (p->rows - row == 4) multiply_tile(p, row, column, 4, vectors, pairs, ahead, lines);
    else multiply_tile(p, row, column, ROWS, vectors, pairs, ahead, lines);
    for (int s = 0; s < LOOKAHEADS; s++)
      ahead[s].next += hm_min(lines * LINE, ahead[s].end - ahead[s].next);
  }
}

HM_INLINE void multiply_panels(const band_product *p, bool pairs) {
  int64_t tiles = hm_ceil_div(p->rows, ROWS) * hm_ceil_div(p->columns, VECTORS * LANES), lines = 0;
  lookahead ahead[LOOKAHEADS];
  for (int s = 0; s < LOOKAHEADS; s++) {
    ahead[s] = p->ahead[s].next ? p->ahead[s] : (lookahead){(const char *)p->b, (const char *)p->b};
    lines = hm_max(lines, hm_ceil_div(ahead[s].end - ahead[s].next, LINE * tiles));
  }
  lines = hm_min(lines, p->steps);
  int64_t column = 0;
  for (; column + VECTORS * LANES <= p->columns; column += VECTORS * LANES)
    multiply_panel(p, column, VECTORS, pairs, ahead, lines);
  for (; VECTORS > 2 && column + 2 * LANES <= p->columns; column += 2 * LANES)
    multiply_panel(p, column, 2, pairs, ahead, lines);
  if (column < p->columns) multiply_panel(p, column, 1, pairs, ahead, lines);
}

void hm_band_multiply(const band_product *product) {
  if (HAS_PAIRS && product->pairs) multiply_panels(product, true);
  else multiply_panels(product, false);
}
