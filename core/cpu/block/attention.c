/* Attention on rows held in lanes, a head and a band of queries at a time. Backward recomputes the
 * probabilities, so nothing of size tokens^2 is kept. */
#include "cpu/block/lanes.h"

enum { BAND = 16, ROWS = LANES == 16 ? 4 : 2, COLUMNS = 4 };

/* A matrix of vectors: entry (i, j) is at[i * row + j * column]. */
typedef struct {
  const vec *at;
  int64_t row, column;
} grid;

static grid by_rows(const vec *at, int64_t stride) { return (grid){at, stride, 1}; }
static grid by_columns(const vec *at, int64_t stride) { return (grid){at, 1, stride}; }

HM_INLINE void multiply_rows(vec *c, int64_t c_stride, grid a, grid b, int rows, int64_t columns,
                             int64_t steps, bool accumulate) {
  for (int64_t first = 0; first < columns; first += COLUMNS) {
    vec sums[ROWS][COLUMNS];
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int j = 0; j < COLUMNS; j++) sums[i][j] =
          accumulate ? c[i * c_stride + first + j] : splat(0);
    }
    for (int64_t k = 0; k < steps; k++) {
      UNROLLED for (int j = 0; j < COLUMNS; j++) {
        vec right = b.at[k * b.row + (first + j) * b.column];
        UNROLLED for (int i = 0; i < rows; i++) sums[i][j] +=
            a.at[i * a.row + k * a.column] * right;
      }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int j = 0; j < COLUMNS; j++) c[i * c_stride + first + j] = sums[i][j];
    }
  }
}

/* c (+)= a b in every lane, for a: [rows, steps] and b: [steps, columns]; columns divide by 4. */
HM_INLINE void multiply(vec *c, int64_t c_stride, grid a, grid b, int64_t rows, int64_t columns,
                        int64_t steps, bool accumulate) {
  for (; rows >= ROWS; rows -= ROWS, a.at += ROWS * a.row, c += ROWS * c_stride)
    multiply_rows(c, c_stride, a, b, ROWS, columns, steps, accumulate);
  if (ROWS > 3 && rows == 3) multiply_rows(c, c_stride, a, b, ROWS - 1, columns, steps, accumulate);
  else
    for (; rows > 0; rows--, a.at += a.row, c += c_stride)
      multiply_rows(c, c_stride, a, b, 1, columns, steps, accumulate);
}

/* One head's keys (scaled) and values, packed as [padded][size], and room for a band's scores. */
typedef struct {
  int64_t tokens, padded, size;
  int64_t stride; /* of the scores; odd, to spread rows over the cache's sets */
  float scale;
  vec *keys, *values, *dkeys, *dvalues, *p, *dp;
} head;

static head head_of(const lane_attention *shape, vec *scratch) {
  head h = {shape->tokens, hm_ceil_div(shape->tokens, COLUMNS) * COLUMNS,
            .size = shape->width / shape->heads};
  h.stride = h.padded + 1;
  h.scale = 1 / sqrtf((float)h.size);
  h.keys = scratch;
  h.values = h.keys + h.padded * h.size;
  h.p = h.values + h.padded * h.size;
  h.dp = h.p + BAND * h.stride;
  h.dkeys = h.dp + BAND * h.stride;
  h.dvalues = h.dkeys + h.padded * h.size;
  return h;
}

int64_t hm_lane_attention_scratch(const lane_attention *shape) {
  return (shape->tokens + COLUMNS) * (4 * shape->width / shape->heads + (int64_t)2 * BAND);
}

static void pack_head(const head *h, const vec *kv, int64_t width) {
  for (int64_t t = 0; t < h->padded; t++)
    for (int64_t d = 0; d < h->size; d++) {
      h->keys[t * h->size + d] = t < h->tokens ? kv[2 * t * width + d] * h->scale : splat(0);
      h->values[t * h->size + d] = t < h->tokens ? kv[(2 * t + 1) * width + d] : splat(0);
    }
}

/* p = softmax(q keys^T) */
static void probabilities(const head *h, const vec *q, int64_t width, int64_t rows) {
  multiply(h->p, h->stride, by_rows(q, width), by_columns(h->keys, h->size), rows, h->padded,
           h->size, false);
  int64_t tokens = h->tokens;
  for (vec *p = h->p, *end = p + rows * h->stride; p < end; p += h->stride) {
    vec max = p[0], other = p[tokens - 1], total = {0};
    for (int64_t t = 1; t + 1 < tokens; t += 2) {
      max = vec_max(p[t], max);
      other = vec_max(p[t + 1], other);
    }
    max = vec_max(other, max);
    for (int64_t t = 0; t < tokens; t++) {
      vec score = p[t] - max;
      EACH_LANE score[lane] = hm_exp_negative(score[lane]);
      total += p[t] = score;
    }
    total = 1 / total;
    for (int64_t t = 0; t < tokens; t++) p[t] *= total;
  }
}

void hm_lane_attend(const lane_attention *shape, const vec *q, const vec *kv, vec *mixed,
                    vec *scratch) {
  head h = head_of(shape, scratch);
  int64_t width = shape->width;
  for (int64_t column = 0; column < width; column += h.size) {
    pack_head(&h, kv + column, width);
    for (int64_t first = 0; first < shape->queries; first += BAND) {
      int64_t rows = hm_min(BAND, shape->queries - first), at = first * width + column;
      probabilities(&h, q + at, width, rows);
      multiply(mixed + at, width, by_rows(h.p, h.stride), by_rows(h.values, h.size), rows, h.size,
               h.tokens, false);
    }
  }
}

/* dp becomes the scores' gradient: p (dp - sum(p dp)). */
static void through_softmax(const head *h, int64_t rows) {
  int64_t tokens = h->tokens;
  for (int64_t i = 0; i < rows; i++) {
    const vec *p = h->p + i * h->stride;
    vec *dp = h->dp + i * h->stride, mean = {0}, other = {0};
    for (int64_t t = 0; t < tokens; t += 2) { /* dp is 0 in the padding */
      mean += p[t] * dp[t];
      other += p[t + 1] * dp[t + 1];
    }
    mean += other;
    for (int64_t t = 0; t < tokens; t++) dp[t] = p[t] * (dp[t] - mean);
  }
}

void hm_lane_attend_backward(const lane_attention *shape, const vec *q, const vec *kv,
                             const vec *dmixed, vec *dq, vec *dkv, vec *scratch) {
  head h = head_of(shape, scratch);
  int64_t width = shape->width;
  for (int64_t column = 0; column < width; column += h.size) {
    pack_head(&h, kv + column, width);
    for (int64_t first = 0; first < shape->queries; first += BAND) {
      int64_t rows = hm_min(BAND, shape->queries - first), at = first * width + column;
      probabilities(&h, q + at, width, rows);
      multiply(h.dvalues, h.size, by_columns(h.p, h.stride), by_rows(dmixed + at, width), h.tokens,
               h.size, rows, first > 0);
      multiply(h.dp, h.stride, by_rows(dmixed + at, width), by_columns(h.values, h.size), rows,
               h.padded, h.size, false);
      through_softmax(&h, rows);
      multiply(dq + at, width, by_rows(h.dp, h.stride), by_rows(h.keys, h.size), rows, h.size,
               h.tokens, false);
      multiply(h.dkeys, h.size, by_columns(h.dp, h.stride), by_rows(q + at, width), h.tokens,
               h.size, rows, first > 0);
    }
    for (int64_t t = 0; t < h.tokens; t++)
      for (int64_t d = 0; d < h.size; d++) {
        dkv[2 * t * width + column + d] = h.dkeys[t * h.size + d] * h.scale;
        dkv[(2 * t + 1) * width + column + d] = h.dvalues[t * h.size + d];
      }
  }
}
