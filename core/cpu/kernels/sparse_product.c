/* Each term loads its own part of b, so the loop is bound by loads from the first cache. */
#include "cpu/kernels/sparse_product.h"

/* BLOCK steps of b fill half of a 32 KB cache. */
enum { BLOCK = LANES == 16 ? 32 : 64, LINE = 64, LINE_FLOATS = LINE / sizeof(float) };

HM_INLINE void fetch_lines(lookahead *ahead, int64_t lines) {
  for (; lines > 0 && ahead->next < ahead->end; lines--, ahead->next += LINE)
    __builtin_prefetch(ahead->next, 0, 2);
}

/* Adds the terms from `step` to `step + BLOCK`, for HELD vectors from `column`. Each row also
 * fetches `lines` lines of each lookahead. */
HM_INLINE void multiply_block(band_product *p, const uint64_t *present, int64_t step,
                              int64_t column, int64_t lines) {
  const float *b = p->b + step * p->b_stride + column;
  const bool accumulate = p->accumulate || step > 0;
  for (int64_t row = 0; row < p->rows; row++) {
    const float *a = p->a + row * p->a_row + step * p->a_step;
    vec *c = (vec *)(p->c + row * p->c_stride + column), sums[HELD];
    UNROLLED for (int j = 0; j < HELD; j++) sums[j] = accumulate ? c[j] : splat(0);
    UNROLLED for (int s = 0; s < LOOKAHEADS; s++) fetch_lines(&p->ahead[s], lines);
    for (int64_t k = 0; p->a_step == 1 && k < BLOCK; k += LINE_FLOATS)
      __builtin_prefetch(a + 2 * p->a_row + k); /* its scattered reads fetch nothing ahead */
    uint64_t left = (present[row] >> step % WORD) & (UINT64_MAX >> (WORD - BLOCK));
    for (; left; left &= left - 1) {
      int64_t k = (unsigned)__builtin_ctzll(left);
      const vec *terms = (const vec *)(b + k * p->b_stride);
      UNROLLED for (int j = 0; j < HELD; j++) sums[j] += terms[j] * a[k * p->a_step];
    }
    UNROLLED for (int j = 0; j < HELD; j++) c[j] = sums[j];
  }
}

void hm_band_multiply_sparse(const band_product *product, const uint64_t *present) {
  band_product p = *product;
  const int64_t held = (int64_t)HELD * LANES;
  int64_t visits = p.rows * hm_ceil_div(p.steps, BLOCK) * (p.columns / held), lines = 0;
  for (int s = 0; s < LOOKAHEADS; s++)
    if (p.ahead[s].next)
      lines = hm_max(lines, hm_ceil_div(p.ahead[s].end - p.ahead[s].next, LINE * visits));
  for (int64_t column = 0; column < p.columns; column += held)
    for (int64_t step = 0; step < p.steps; step += BLOCK)
      multiply_block(&p, present + step / WORD * WORD, step, column, lines);
}
