/* One-dimensional Gaussian mixtures, and the k-means that starts them. */
#include <float.h>
#include <math.h>

#include "tensor/error.h"

/* Weighted sums of (x - the component's previous mean), which keeps variances accurate. */
typedef struct {
  double mass, first, second;
} moments;

static bool check(const hm_mixture *mixture, const double *x, int64_t n, double variance_floor) {
  hm_clear_error();
  if (mixture->components < 1 || mixture->components > HM_MAX_COMPONENTS)
    return HM_FAIL("mixture: needs 1 to %d components, got %d", HM_MAX_COMPONENTS,
                   mixture->components);
  if (n < 1) return HM_FAIL("mixture: there are no values");
  if (!(variance_floor > 0)) return HM_FAIL("mixture: the variance floor must be above 0");
  for (int64_t i = 0; i < n; i++)
    if (!isfinite(x[i])) return HM_FAIL("mixture: value %lld is %g", (long long)i + 1, x[i]);
  return true;
}

static void add(moments *sums, double share, double offset) {
  sums->mass += share;
  sums->first += share * offset;
  sums->second += share * offset * offset;
}

/* The M step. Returns the largest move of a mean. */
static double maximise(hm_mixture *mixture, const moments *sums, int64_t n, double variance_floor) {
  double largest = 0;
  for (int c = 0; c < mixture->components; c++) {
    double mass = sums[c].mass + DBL_MIN, move = sums[c].first / mass;
    mixture->weight[c] = sums[c].mass / (double)n;
    mixture->mean[c] += move;
    mixture->variance[c] = fmax(sums[c].second / mass - move * move, 0) + variance_floor;
    largest = fmax(largest, fabs(move) / (fabs(mixture->mean[c]) + DBL_MIN));
  }
  return largest;
}

bool hm_mixture_kmeans(hm_mixture *mixture, const double *x, int64_t n, double variance_floor) {
  if (!check(mixture, x, n, variance_floor)) return false;
  for (int iteration = 0; iteration < 300; iteration++) {
    moments sums[HM_MAX_COMPONENTS] = {0};
    for (int64_t i = 0; i < n; i++) {
      int nearest = 0;
      for (int c = 1; c < mixture->components; c++)
        if (fabs(x[i] - mixture->mean[c]) < fabs(x[i] - mixture->mean[nearest])) nearest = c;
      add(&sums[nearest], 1, x[i] - mixture->mean[nearest]);
    }
    if (maximise(mixture, sums, n, variance_floor) < 1e-12) break;
  }
  return true;
}

/* The E step. Returns the mean log-likelihood. */
static double expect(const hm_mixture *mixture, const double *x, int64_t n, moments *sums) {
  int components = mixture->components;
  double level[HM_MAX_COMPONENTS], curve[HM_MAX_COMPONENTS], total = 0, product = 1;
  for (int c = 0; c < components; c++) {
    level[c] = log(mixture->weight[c]) - log(2 * M_PI * mixture->variance[c]) / 2;
    curve[c] = 1 / (2 * mixture->variance[c]);
  }
  for (int64_t i = 0; i < n; i++) {
    double share[HM_MAX_COMPONENTS], max = -INFINITY, density = 0;
    for (int c = 0; c < components; c++) {
      share[c] = level[c] - curve[c] * (x[i] - mixture->mean[c]) * (x[i] - mixture->mean[c]);
      max = share[c] > max ? share[c] : max;
    }
    for (int c = 0; c < components; c++) {
      double gap = share[c] - max; /* exp(-40) is lost in the sum */
      density += share[c] = gap == 0 ? 1 : gap < -40 ? 0 : exp(gap);
    }
    double scale = 1 / density;
    for (int c = 0; c < components; c++) add(&sums[c], share[c] * scale, x[i] - mixture->mean[c]);
    total += max;
    product *= density; /* each is from 1 to `components`, so one logarithm serves hundreds */
    if (product > 1e300) {
      total += log(product);
      product = 1;
    }
  }
  return (total + log(product)) / (double)n;
}

bool hm_mixture_fit(hm_mixture *mixture, const double *x, int64_t n, double variance_floor,
                    int iterations, double tolerance) {
  if (!check(mixture, x, n, variance_floor)) return false;
  mixture->log_likelihood = -INFINITY;
  for (int iteration = 0; iteration < iterations; iteration++) {
    moments sums[HM_MAX_COMPONENTS] = {0};
    double previous = mixture->log_likelihood;
    mixture->log_likelihood = expect(mixture, x, n, sums);
    if (!isfinite(mixture->log_likelihood))
      return HM_FAIL("mixture: the starting weights and variances must be positive");
    maximise(mixture, sums, n, variance_floor);
    if (fabs(mixture->log_likelihood - previous) < tolerance) break;
  }
  return true;
}
