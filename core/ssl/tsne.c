/* Exact t-SNE (van der Maaten and Hinton, 2008) with scikit-learn's schedule. One task owns each
 * row, and rows are added up in order, so the result does not depend on the number of threads. */
#include <math.h>
#include <stdlib.h>

#include "cpu/parallel.h"
#include "tensor/error.h"

enum { MOST_ROWS = 5000, EARLY_ITERATIONS = 250, EXAGGERATION = 12, SEARCH_STEPS = 200 };

typedef struct {
  double pull[2]; /* sum_j p_ij w_ij (y_i - y_j), where w_ij = 1 / (1 + |y_i - y_j|^2) */
  double push[2]; /* sum_j w_ij^2 (y_i - y_j) */
  double kernel;  /* sum_j w_ij over j != i */
  double velocity[2], gain[2];
} point;

typedef struct {
  int64_t n, width;
  double perplexity;
  const double *x; /* [n, width] */
  double *p;       /* [n, n] */
  double *y;       /* [2, n] */
  point *points;
} embedding;

static double squared_distance(const double *a, const double *b, int64_t width) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t d = 0; d < width; d++) total += (a[d] - b[d]) * (a[d] - b[d]);
  return total;
}

/* The entropy of p_j|i = exp(-beta d_j) / total. */
static double entropy(const double *distance, int64_t n, int64_t i, double beta, double *total) {
  double weighted = 0;
  *total = 0;
  for (int64_t j = 0; j < n; j++) {
    double term = j == i ? 0 : exp(-beta * distance[j]);
    *total += term;
    weighted += term * distance[j];
  }
  return log(*total) + beta * weighted / *total;
}

/* Bisects for the beta that gives the perplexity. Distances are counted from the nearest and scaled
 * to a mean of 1, which changes beta alone and keeps the total from underflowing. */
static void calibrate(double *row, int64_t n, int64_t i, double perplexity) {
  double nearest = INFINITY, mean = 0;
  for (int64_t j = 0; j < n; j++) nearest = j == i ? nearest : fmin(nearest, row[j]);
  row[i] = nearest;
  for (int64_t j = 0; j < n; j++) mean += (row[j] - nearest) / (double)n;
  for (int64_t j = 0; j < n; j++) row[j] = mean > 0 ? (row[j] - nearest) / mean : 0;

  double beta = 1, low = 0, high = INFINITY, total;
  for (int step = 0;; step++) {
    double excess = entropy(row, n, i, beta, &total) - log(perplexity);
    if (fabs(excess) < 1e-5 || step == SEARCH_STEPS) break;
    *(excess > 0 ? &low : &high) = beta;
    beta = isinf(high) ? 2 * beta : (low + high) / 2;
  }
  for (int64_t j = 0; j < n; j++) row[j] = j == i ? 0 : exp(-beta * row[j]) / total;
}

static void find_neighbours(const void *context, hm_range range) {
  const embedding *e = context;
  for (int64_t i = range.first; i < range.last; i++) {
    double *row = e->p + i * e->n;
    for (int64_t j = 0; j < e->n; j++)
      row[j] = squared_distance(e->x + i * e->width, e->x + j * e->width, e->width);
    calibrate(row, e->n, i, e->perplexity);
  }
}

/* p_ij = (p_j|i + p_i|j) / 2n */
static void symmetrise(double *p, int64_t n) {
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < i; j++)
      p[i * n + j] = p[j * n + i] = (p[i * n + j] + p[j * n + i]) / (2 * (double)n);
}

static void find_forces(const void *context, hm_range range) {
  const embedding *e = context;
  const double *u = e->y, *v = e->y + e->n;
  for (int64_t i = range.first; i < range.last; i++) {
    const double *p = e->p + i * e->n;
    double pull_u = 0, pull_v = 0, push_u = 0, push_v = 0, kernel = 0;
#pragma omp simd reduction(+ : pull_u, pull_v, push_u, push_v, kernel)
    for (int64_t j = 0; j < e->n; j++) {
      double du = u[i] - u[j], dv = v[i] - v[j], w = 1 / (1 + du * du + dv * dv);
      pull_u += p[j] * w * du;
      pull_v += p[j] * w * dv;
      push_u += w * w * du;
      push_v += w * w * dv;
      kernel += w;
    }
    point *own = &e->points[i];
    own->pull[0] = pull_u, own->pull[1] = pull_v;
    own->push[0] = push_u, own->push[1] = push_v;
    own->kernel = kernel - 1;
  }
}

/* Sets every point's forces, and returns Z, the sum of w_ij over i != j. */
static double measure(const embedding *e) {
  double row_ns = 1.5 * (double)e->n, total = 0;
  hm_parallel(e->n, hm_grain(row_ns), row_ns, find_forces, e);
  for (int64_t i = 0; i < e->n; i++) total += e->points[i].kernel;
  return total;
}

/* Gradient descent from rest, with a gain for each coordinate that grows while it keeps its way.
 * dKL/dy_i = 4 (exaggeration * pull_i - push_i / Z). */
static void descend(const embedding *e, int iterations, double exaggeration, double momentum) {
  double rate = fmax((double)e->n / EXAGGERATION / 4, 50);
  for (int64_t i = 0; i < e->n; i++) e->points[i] = (point){.gain = {1, 1}};
  for (int iteration = 0; iteration < iterations; iteration++) {
    double total = measure(e);
    for (int64_t i = 0; i < e->n; i++)
      for (int d = 0; d < 2; d++) {
        point *own = &e->points[i];
        double slope = 4 * (exaggeration * own->pull[d] - own->push[d] / total);
        bool same_way = own->velocity[d] * slope < 0;
        own->gain[d] = fmax(same_way ? own->gain[d] + 0.2 : own->gain[d] * 0.8, 0.01);
        own->velocity[d] = momentum * own->velocity[d] - rate * own->gain[d] * slope;
        e->y[d * e->n + i] += own->velocity[d];
      }
  }
}

/* sum_ij p_ij log(p_ij Z / w_ij) */
static double divergence(const embedding *e) {
  const double *u = e->y, *v = e->y + e->n;
  double total = log(measure(e));
  for (int64_t i = 0; i < e->n; i++)
    for (int64_t j = 0; j < e->n; j++) {
      double p = e->p[i * e->n + j], du = u[i] - u[j], dv = v[i] - v[j];
      if (p > 0) total += p * log(p * (1 + du * du + dv * dv));
    }
  return total;
}

static void embed(const embedding *e, hm_tsne_fit *fit, double *y) {
  int64_t n = e->n;
  double row_ns = (double)n * (200 + (double)e->width);
  hm_parallel(n, hm_grain(row_ns), row_ns, find_neighbours, e);
  symmetrise(e->p, n);
  for (int64_t i = 0; i < 2 * n; i++) e->y[i % 2 * n + i / 2] = y[i];
  int early = fit->iterations < EARLY_ITERATIONS ? fit->iterations : EARLY_ITERATIONS;
  descend(e, early, EXAGGERATION, 0.5);
  descend(e, fit->iterations - early, 1, 0.8);
  fit->divergence = divergence(e);
  for (int64_t i = 0; i < 2 * n; i++) y[i] = e->y[i % 2 * n + i / 2];
}

bool hm_tsne(hm_tsne_fit *fit, const double *x, int64_t n, int64_t width, double *y) {
  hm_clear_error();
  if (n < 2 || n > MOST_ROWS)
    return HM_FAIL("tsne: needs 2 to %d rows, got %lld", MOST_ROWS, (long long)n);
  if (!(fit->perplexity >= 1 && fit->perplexity < (double)n))
    return HM_FAIL("tsne: the perplexity must be at least 1 and below the %lld rows, got %g",
                   (long long)n, fit->perplexity);
  embedding e = {.n = n, .width = width, .perplexity = fit->perplexity, .x = x};
  e.p = hm_allocate(n * n, sizeof *e.p);
  e.y = hm_allocate(2 * n, sizeof *e.y);
  e.points = hm_allocate(n, sizeof *e.points);
  if (e.p && e.y && e.points) embed(&e, fit, y);
  free(e.p);
  free(e.y);
  free(e.points);
  return !hm_failed();
}
