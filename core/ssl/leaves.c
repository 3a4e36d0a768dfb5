/* Leaves come from halving the points, again and again, along the line between two far ones. */
#include "ssl/leaves.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/parallel.h"

typedef struct {
  float key;
  int32_t row;
} entry;

typedef struct {
  const float *points;
  int64_t width;
  entry *entries;
  int64_t span; /* the size of the parts being halved */
} splitting;

static float distance_square(const float *a, const float *b, int64_t n) {
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < n; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
  return total;
}

static float square(const float *x, int64_t n) {
  float total = 0;
  for (int64_t i = 0; i < n; i++) total += x[i] * x[i];
  return total;
}

/* The farthest from `from` among about 32 of the entries. */
static const float *far_point(const splitting *s, const entry *part, int64_t n, const float *from) {
  const float *farthest = from;
  float most = 0;
  for (int64_t i = 0; i < n; i += n / 32 + 1) {
    const float *point = s->points + part[i].row * s->width;
    float distance = distance_square(point, from, s->width);
    if (distance <= most) continue;
    most = distance;
    farthest = point;
  }
  return farthest;
}

/* Quickselect: moves the `count` smallest keys to the front. */
static void select_smallest(entry *part, int64_t n, int64_t count) {
  for (int64_t low = 0, high = n - 1; low < high;) {
    float pivot = part[count].key;
    int64_t i = low, j = high;
    while (i <= j) {
      while (part[i].key < pivot) i++;
      while (part[j].key > pivot) j--;
      if (i > j) break;
      entry moved = part[i];
      part[i++] = part[j];
      part[j--] = moved;
    }
    if (j < count) low = i;
    if (count < i) high = j;
  }
}

static void halve(const void *context, hm_range range) {
  const splitting *s = context;
  entry *part = s->entries + range.first;
  int64_t n = range.last - range.first;
  if (n <= s->span / 2) return;
  const float *a = far_point(s, part, n, s->points + part[0].row * s->width);
  const float *b = far_point(s, part, n, a);
  for (int64_t i = 0; i < n; i++) {
    const float *point = s->points + part[i].row * s->width;
    part[i].key = distance_square(point, a, s->width) - distance_square(point, b, s->width);
  }
  select_smallest(part, n, s->span / 2);
}

static void bound_leaf(const void *context, hm_range range) {
  const hm_leaves *leaves = context;
  int64_t width = leaves->width;
  float *centre = leaves->centres + range.index * width;
  hm_ball *ball = &leaves->balls[range.index];
  for (int64_t i = range.first; i < range.last; i++)
    for (int64_t d = 0; d < width; d++)
      centre[d] += leaves->points[i * width + d] / (float)(range.last - range.first);
  for (int64_t i = range.first; i < range.last; i++) {
    const float *point = leaves->points + i * width;
    ball->radius = fmaxf(ball->radius, distance_square(point, centre, width));
    ball->largest_square = fmaxf(ball->largest_square, square(point, width));
  }
  ball->radius = sqrtf(ball->radius) * 1.001F; /* a margin for rounding */
  ball->centre_square = square(centre, width);
}

static bool check_points(const float *points, int64_t rows, int64_t width) {
  for (int64_t row = 0; row < rows; row++)
    if (!(square(points + row * width, width) < 1e36F))
      return HM_FAIL("row %" PRId64 " is not finite, or is too long to multiply", row + 1);
  return true;
}

bool hm_leaves_build(hm_leaves *leaves, const float *points, int64_t rows, int64_t width) {
  *leaves = (hm_leaves){rows, width, .count = hm_ceil_div(rows, HM_LEAF_ROWS)};
  leaves->order = hm_allocate(rows, sizeof(int32_t));
  leaves->points = hm_allocate((rows + HM_LEAF_ROWS) * width, sizeof(float));
  leaves->centres = hm_allocate((leaves->count + HM_LEAF_ROWS) * width, sizeof(float));
  leaves->balls = hm_allocate(leaves->count, sizeof(hm_ball));
  splitting s = {points, width, hm_allocate(rows, sizeof(entry)), HM_LEAF_ROWS};
  if (hm_failed() || !check_points(points, rows, width)) {
    free(s.entries);
    hm_leaves_free(leaves);
    return false;
  }
  for (int64_t row = 0; row < rows; row++) s.entries[row].row = (int32_t)row;
  while (s.span < rows) s.span *= 2;
  for (; s.span > HM_LEAF_ROWS; s.span /= 2) hm_parallel(rows, s.span, (double)width, halve, &s);
  for (int64_t i = 0; i < rows; i++) {
    leaves->order[i] = s.entries[i].row;
    memcpy(leaves->points + i * width, points + leaves->order[i] * width, width * sizeof(float));
  }
  free(s.entries);
  hm_parallel(rows, HM_LEAF_ROWS, (double)width, bound_leaf, leaves);
  return true;
}

void hm_leaves_free(hm_leaves *leaves) {
  free(leaves->order);
  free(leaves->points);
  free(leaves->centres);
  free(leaves->balls);
}
