/* The transforms of Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016), on a vector of channels:
 *   y = A^T ((G w G^T) . (B^T x B)) A
 * for a patch x of 6 x 6, weights w of 3 x 3 and a tile y of 4 x 4. Gradients use the transposes.
 * The points are 0, +-a, +-b and infinity, with a and b near 1 to keep the rounding error small. */
#pragma once
#include "cpu/simd.h"

enum { TAPS = 3, TILE = 4, PATCH = 6, POINTS = PATCH * PATCH };

/* Each FROM_ goes to the 6 points, and each TO_ comes from them. */
typedef enum { FROM_PATCH, TO_PATCH, FROM_TILE, TO_TILE, FROM_TAPS, TO_TAPS } transform;

static const float PA = 0.625F, PB = 1.5F;
#define AA (PA * PA)
#define BB (PB * PB)
/* G's rows are (1, p, p^2) over the product of p's distances to the other points. */
#define SCALE_0 (1 / (AA * BB))
#define SCALE_A (1 / (2 * AA * (AA - BB)))
#define SCALE_B (1 / (2 * BB * (BB - AA)))

HM_INLINE void plus_minus(vec *pair, vec even, float point, vec odd) {
  pair[0] = even + point * odd;
  pair[1] = even - point * odd;
}

HM_INLINE void to_points(transform kind, vec *y, const vec *x) {
  if (kind == FROM_PATCH) { /* B^T */
    y[0] = AA * BB * x[0] + (x[4] - (AA + BB) * x[2]);
    plus_minus(y + 1, x[4] - BB * x[2], PA, x[3] - BB * x[1]);
    plus_minus(y + 3, x[4] - AA * x[2], PB, x[3] - AA * x[1]);
    y[5] = AA * BB * x[1] + (x[5] - (AA + BB) * x[3]);
  } else if (kind == FROM_TILE) { /* A */
    y[0] = x[0];
    plus_minus(y + 1, x[0] + AA * x[2], PA, x[1] + AA * x[3]);
    plus_minus(y + 3, x[0] + BB * x[2], PB, x[1] + BB * x[3]);
    y[5] = x[3];
  } else { /* G */
    y[0] = SCALE_0 * x[0];
    plus_minus(y + 1, SCALE_A * (x[0] + AA * x[2]), SCALE_A * PA, x[1]);
    plus_minus(y + 3, SCALE_B * (x[0] + BB * x[2]), SCALE_B * PB, x[1]);
    y[5] = x[2];
  }
}

HM_INLINE void from_points(transform kind, vec *y, const vec *x) {
  vec even_a = x[1] + x[2], odd_a = x[1] - x[2], even_b = x[3] + x[4], odd_b = x[3] - x[4];
  if (kind == TO_PATCH) { /* B */
    y[0] = AA * BB * x[0];
    y[1] = AA * BB * x[5] - PA * BB * odd_a - PB * AA * odd_b;
    y[2] = -(AA + BB) * x[0] - BB * even_a - AA * even_b;
    y[3] = PA * odd_a + PB * odd_b - (AA + BB) * x[5];
    y[4] = x[0] + even_a + even_b;
    y[5] = x[5];
  } else if (kind == TO_TILE) { /* A^T */
    y[0] = x[0] + even_a + even_b;
    y[1] = PA * odd_a + PB * odd_b;
    y[2] = AA * even_a + BB * even_b;
    y[3] = x[5] + PA * AA * odd_a + PB * BB * odd_b;
  } else { /* G^T */
    y[0] = SCALE_0 * x[0] + SCALE_A * even_a + SCALE_B * even_b;
    y[1] = SCALE_A * PA * odd_a + SCALE_B * PB * odd_b;
    y[2] = x[5] + SCALE_A * AA * even_a + SCALE_B * BB * even_b;
  }
}

/* A square of vectors, with the distances in floats from row to row and from column to column. */
typedef struct {
  float *first;
  int64_t row, column;
} square;

HM_INLINE loose_vec *entry(square s, int i, int j) {
  return (loose_vec *)(s.first + i * s.row + j * s.column);
}

/* to = T from T^T. The first `added` columns add to what is there. `kind` and `added` must be
 * constants. */
HM_INLINE void transform_square(transform kind, square to, square from, int added) {
  const int side = kind <= TO_PATCH ? PATCH : kind <= TO_TILE ? TILE : TAPS;
  const bool forth = kind == FROM_PATCH || kind == FROM_TILE || kind == FROM_TAPS;
  const int inputs = forth ? side : PATCH, outputs = forth ? PATCH : side;
  vec half[PATCH][PATCH], x[PATCH], y[PATCH];
  for (int j = 0; j < inputs; j++) {
    UNROLLED for (int i = 0; i < inputs; i++) x[i] = *entry(from, i, j);
    if (forth) to_points(kind, y, x);
    else from_points(kind, y, x);
    UNROLLED for (int i = 0; i < outputs; i++) half[i][j] = y[i];
  }
  for (int i = 0; i < outputs; i++) {
    if (forth) to_points(kind, y, half[i]);
    else from_points(kind, y, half[i]);
    UNROLLED for (int j = 0; j < outputs; j++) * entry(to, i, j) =
        j < added ? y[j] + *entry(to, i, j) : y[j];
  }
}
