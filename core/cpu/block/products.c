/* Linear layers and their weight gradients on rows held in lanes. */
#include "cpu/block/lanes.h"
#include "kernels/convert.h"

void hm_lane_pack(const lane_layer *layer, const float *weight, int64_t out_stride,
                  int64_t in_stride) {
  float *entry = layer->panels;
  for (int64_t panel = 0; panel < layer->out; panel += TILE_COLUMNS)
    for (int64_t i = 0; i < layer->in; i += 1 + layer->pairs, entry += TILE_COLUMNS) {
      const float *w = weight + panel * out_stride + i * in_stride;
      for (int64_t j = 0; j < TILE_COLUMNS; j++, w += out_stride)
        entry[j] = layer->pairs
                       ? hm_bits_float(hm_to_bf16(w[0]) | (uint32_t)hm_to_bf16(w[in_stride]) << 16)
                       : w[0];
    }
}

HM_INLINE void apply_rows(const lane_layer *layer, const vec *x, int rows, const vec *residual,
                          vec *y, bool pairs) {
  int64_t steps = pairs ? layer->in / 2 : layer->in, out = layer->out;
  const float *bias = layer->bias, *panels = layer->panels;
  for (int64_t panel = 0; panel < out; panel += TILE_COLUMNS) {
    tile sums;
    UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
      vec start = splat(bias ? bias[panel + j] : 0);
      UNROLLED for (int i = 0; i < rows; i++) sums[i][j] = start;
    }
    tile_multiply(sums, rows, x, steps, 1, panels + panel * steps, 1, TILE_COLUMNS, steps, pairs);
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
        int64_t at = i * out + panel + j;
        y[at] = residual ? sums[i][j] + residual[at] : sums[i][j];
      }
    }
  }
}

HM_INLINE void apply_tokens(const lane_layer *layer, const vec *x, int64_t tokens,
                            const vec *residual, vec *y, bool pairs) {
  for (int64_t t = 0; t < tokens; t += TILE_ROWS) {
    const vec *from = x + t * (pairs ? layer->in / 2 : layer->in);
    const vec *added = residual ? residual + t * layer->out : NULL;
    vec *to = y + t * layer->out;
    if (tokens - t == 1) apply_rows(layer, from, 1, added, to, pairs);
    else if (tokens - t == 2) apply_rows(layer, from, 2, added, to, pairs);
    else apply_rows(layer, from, TILE_ROWS, added, to, pairs);
  }
}

void hm_lane_apply(const lane_layer *layer, const vec *x, int64_t tokens, const vec *residual,
                   vec *y, vec *scratch) {
#ifdef __AVX512BF16__
  if (layer->pairs) {
    for (int64_t i = 0, n = tokens * layer->in / 2; i < n; i++)
      scratch[i] = pack_across(x[2 * i], x[2 * i + 1]);
    apply_tokens(layer, scratch, tokens, residual, y, true);
    return;
  }
#endif
  (void)scratch;
  apply_tokens(layer, x, tokens, residual, y, false);
}

/* `rows` is [token][lane or pair of lanes][vectors]; `wide` is [token][wide_size][the same]. */
HM_INLINE void correlate_tile(vec *total, int count, const vec *rows, int64_t vectors,
                              const float *wide, int64_t wide_size, int64_t tokens, bool pairs) {
  const int64_t steps = pairs ? LANES / 2 : LANES;
  tile sums;
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
    UNROLLED for (int i = 0; i < count; i++) sums[i][j] = total[j * vectors + i];
  }
  for (int64_t t = 0; t < tokens; t++)
    tile_multiply(sums, count, rows + t * steps * vectors, 1, vectors, wide + t * wide_size * steps,
                  steps, 1, steps, pairs);
  UNROLLED for (int j = 0; j < TILE_COLUMNS; j++) {
    UNROLLED for (int i = 0; i < count; i++) total[j * vectors + i] = sums[i][j];
  }
}

HM_INLINE void correlate(vec *sums, const vec *wide, int64_t wide_size, const vec *narrow,
                         int64_t vectors, int64_t tokens, bool pairs, vec *rows) {
  const int64_t steps = pairs ? LANES / 2 : LANES;
  for (int64_t t = 0; t < tokens; t++)
    for (int64_t v = 0; v < vectors; v++) {
      vec square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = narrow[(t * vectors + v) * LANES + i];
      transpose_square(square);
#ifdef __AVX512BF16__
      UNROLLED for (int64_t i = 0; i < LANES / 2; i++) {
        if (pairs) square[i] = pack_across(square[2 * i], square[2 * i + 1]);
      }
#endif
      UNROLLED for (int i = 0; i < steps; i++) rows[(t * steps + i) * vectors + v] = square[i];
    }
  for (int64_t w = 0; w < wide_size; w += TILE_COLUMNS)
    for (int64_t v = 0; v < vectors; v += 2) {
      const float *scalars = (const float *)wide + w * steps;
      vec *total = sums + w * vectors + v;
      if (vectors - v == 1)
        correlate_tile(total, 1, rows + v, vectors, scalars, wide_size, tokens, pairs);
      else correlate_tile(total, 2, rows + v, vectors, scalars, wide_size, tokens, pairs);
    }
}

void hm_lane_correlate(float *sums, const vec *wide, int64_t wide_size, const vec *narrow,
                       int64_t narrow_size, int64_t tokens, bool pairs, vec *scratch) {
#ifdef __AVX512BF16__
  if (pairs) {
    vec *rounded = scratch + tokens * narrow_size / 2;
    for (int64_t i = 0; i < tokens * wide_size / 2; i++)
      rounded[i] = pack_along(wide[2 * i], wide[2 * i + 1]);
    correlate((vec *)sums, rounded, wide_size, narrow, narrow_size / LANES, tokens, true, scratch);
    return;
  }
#endif
  (void)pairs;
  correlate((vec *)sums, wide, wide_size, narrow, narrow_size / LANES, tokens, false, scratch);
}

void hm_lane_load(vec *to, const float *from, int64_t rows, int64_t row_stride, int64_t count) {
  for (int64_t first = 0; first < count; first += LANES) {
    vec square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) square[i] =
        i < rows ? *(const loose_vec *)(from + i * row_stride + first) : splat(0);
    transpose_square(square);
    UNROLLED for (int i = 0; i < LANES; i++) to[first + i] = square[i];
  }
}

void hm_lane_store(float *to, const vec *from, int64_t rows, int64_t row_stride, int64_t count) {
  for (int64_t first = 0; first < count; first += LANES) {
    vec square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) square[i] = from[first + i];
    transpose_square(square);
    UNROLLED for (int i = 0; i < LANES; i++) {
      if (i < rows) *(loose_vec *)(to + i * row_stride + first) = square[i];
    }
  }
}
