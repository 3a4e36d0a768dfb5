/* Gaussian kernel density: f(g) = sum_i exp(-((g - x_i) / h)^2 / 2) / (n h sqrt(2 pi)). */
#include <float.h>
#include <math.h>

#include "cpu/parallel.h"
#include "tensor/error.h"

typedef struct {
  const double *x, *grid;
  int64_t n;
  double bandwidth, *density;
} estimate;

static void add_kernels(const void *context, hm_range range) {
  const estimate *job = context;
  const double underflow = 39; /* exp(-z^2 / 2) is 0 from here on */
  for (int64_t g = range.first; g < range.last; g++) {
    double total = 0;
    for (int64_t i = 0; i < job->n; i++) {
      double z = (job->grid[g] - job->x[i]) / job->bandwidth;
      if (fabs(z) < underflow) total += exp(-z * z / 2);
    }
    job->density[g] = total / (double)job->n / job->bandwidth / sqrt(2 * M_PI);
  }
}

bool hm_kde(const double *x, int64_t n, double bandwidth, const double *grid, int64_t points,
            double *density) {
  hm_clear_error();
  if (n < 1) return HM_FAIL("kde: needs at least one value");
  if (!(bandwidth >= DBL_MIN && bandwidth <= DBL_MAX))
    return HM_FAIL("kde: the bandwidth must be finite and above 0, got %g", bandwidth);
  double point_ns = 8 * (double)n;
  hm_parallel(points, hm_grain(point_ns), point_ns, add_kernels,
              &(estimate){x, grid, n, bandwidth, density});
  return true;
}
