/* Ward's clustering and DBSCAN in one dimension. There a cluster is a run of the sorted values, so
 * each is one sort and a linear walk. */
#include <math.h>
#include <stdlib.h>

#include "tensor/error.h"

typedef struct {
  double value;
  int64_t place; /* in the input */
} point;

static int ascending(const void *a, const void *b) {
  double x = ((const point *)a)->value, y = ((const point *)b)->value;
  return (x > y) - (x < y);
}

/* For free(), or NULL with an error. */
static point *sorted_points(const double *x, int64_t n) {
  if (n < 1) hm_record_error("cluster: there are no values");
  for (int64_t i = 0; i < n && !hm_failed(); i++)
    if (!isfinite(x[i])) hm_record_error("cluster: value %lld is %g", (long long)i + 1, x[i]);
  point *points = hm_failed() ? NULL : hm_allocate(n, sizeof *points);
  if (!points) return NULL;
  for (int64_t i = 0; i < n; i++) points[i] = (point){x[i], i};
  qsort(points, n, sizeof *points, ascending);
  return points;
}

/* A cluster, kept at the position of its first point; the next one starts `size` further on. */
typedef struct {
  double mean;
  double join_cost; /* of merging with the cluster before, as it is now or as it was merged */
  int64_t size, previous;
} span;

/* The rise in the sum of squares: ab / (a + b) * (difference of means)^2, for sizes a and b. */
static void price_join(span *spans, int64_t at) {
  const span *left = &spans[spans[at].previous];
  double a = (double)left->size, b = (double)spans[at].size, gap = spans[at].mean - left->mean;
  spans[at].join_cost = a * b / (a + b) * gap * gap;
}

/* Merges the cluster at `at` into the one before, and returns where that starts. */
static int64_t join(span *spans, int64_t n, int64_t at) {
  int64_t first = spans[at].previous, next = at + spans[at].size;
  span *merged = &spans[first];
  merged->size += spans[at].size;
  merged->mean += (spans[at].mean - merged->mean) * (double)spans[at].size / (double)merged->size;
  if (first > 0) price_join(spans, first);
  if (next < n) {
    spans[next].previous = first;
    price_join(spans, next);
  }
  return first;
}

/* The nearest-neighbour chain: two clusters that are each other's cheapest join are merged by
 * Ward's greedy order too, whatever else happens first. */
static void join_all(span *spans, int64_t n) {
  for (int64_t at = 1; spans[0].size < n;) {
    int64_t previous = spans[at].previous, next = at + spans[at].size;
    if (previous > 0 && spans[previous].join_cost < spans[at].join_cost) at = previous;
    else if (next < n && spans[next].join_cost < spans[at].join_cost) at = next;
    else at = join(spans, n, at) > 0 ? previous : next;
  }
}

/* Undoes the dearest join, by setting its size to 0. Equal values are never parted. */
static void cut_dearest(span *spans, int64_t n) {
  int64_t dearest = 0; /* the first cluster's cost is 0 */
  for (int64_t i = 1; i < n; i++)
    if (spans[i].size > 0 && spans[i].join_cost > spans[dearest].join_cost) dearest = i;
  spans[dearest].size = 0;
}

bool hm_cluster_ward(const double *x, int64_t n, int clusters, double *label) {
  hm_clear_error();
  if (clusters < 1 || clusters > HM_MAX_COMPONENTS)
    return HM_FAIL("cluster: needs 1 to %d clusters, got %d", HM_MAX_COMPONENTS, clusters);
  point *points = sorted_points(x, n);
  span *spans = points ? hm_allocate(n, sizeof *spans) : NULL;
  if (spans) {
    for (int64_t i = 0; i < n; i++) {
      spans[i] = (span){.mean = points[i].value, .size = 1, .previous = i - 1};
      if (i > 0) price_join(spans, i);
    }
    join_all(spans, n);
    for (int cut = 1; cut < clusters; cut++) cut_dearest(spans, n);
    for (int64_t i = 0, cluster = 0; i < n; i++) {
      cluster += i == 0 || spans[i].size == 0;
      label[points[i].place] = (double)cluster;
    }
  }
  free(spans);
  free(points);
  return !hm_failed();
}

/* Gives each point between two core points the cluster of the nearer, if that is within eps.
 * `below` is -1 and `above` is n where there is none. */
static void label_borders(const point *points, int64_t n, int64_t below, int64_t above, double eps,
                          double *label) {
  for (int64_t i = below + 1; i < above; i++) {
    double down = below >= 0 ? points[i].value - points[below].value : INFINITY;
    double up = above < n ? points[above].value - points[i].value : INFINITY;
    label[points[i].place] =
        fmin(down, up) > eps ? 0 : label[points[down <= up ? below : above].place];
  }
}

bool hm_cluster_dbscan(const double *x, int64_t n, double eps, int min_samples, double *label) {
  hm_clear_error();
  if (!(eps > 0 && isfinite(eps)) || min_samples < 1)
    return HM_FAIL(
        "cluster: needs a finite eps above 0 and min_samples of at least 1, got %g and %d", eps,
        min_samples);
  point *points = sorted_points(x, n);
  if (!points) return false;
  int64_t last_core = -1, cluster = 0;
  for (int64_t i = 0, low = 0, high = 0; i < n; i++) { /* i's neighbours are low to high - 1 */
    while (points[i].value - points[low].value > eps) low++;
    while (high < n && points[high].value - points[i].value <= eps) high++;
    if (high - low < min_samples) continue;
    cluster += last_core < low;
    label[points[i].place] = (double)cluster;
    label_borders(points, n, last_core, i, eps, label);
    last_core = i;
  }
  label_borders(points, n, last_core, n, eps, label);
  free(points);
  return true;
}
