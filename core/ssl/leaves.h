/* Points sorted into compact leaves of equal size, each with a bounding ball, for the kNN search.
 */
#pragma once
#include "tensor/tensor.h"

enum { HM_LEAF_ROWS = 48 };

typedef struct {
  float radius, centre_square, largest_square; /* the last two are squared lengths */
} hm_ball;

/* `points` and `centres` are followed by HM_LEAF_ROWS rows of zeros, so tiles may overrun. */
typedef struct {
  int64_t rows, width, count;
  int32_t *order; /* the original row at each position, from 0 */
  float *points;  /* [rows, width], in that order */
  float *centres; /* [count, width] */
  hm_ball *balls;
} hm_leaves;

/* Fails on a point that is not finite. */
bool hm_leaves_build(hm_leaves *leaves, const float *points, int64_t rows, int64_t width);
void hm_leaves_free(hm_leaves *leaves);
