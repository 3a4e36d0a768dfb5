/* Scores that need the whole set of predictions. */
#include <math.h>
#include <stdlib.h>

#include "tensor/error.h"

static int ascending(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* The share of (positive, negative) pairs in the right order; both lists are sorted. */
static double ordered_share(const double *positive, int64_t p, const double *negative, int64_t n) {
  double pairs = 0;
  for (int64_t i = 0, below = 0, not_above = 0; i < p; i++) {
    while (below < n && negative[below] < positive[i]) below++;
    while (not_above < n && negative[not_above] <= positive[i]) not_above++;
    pairs += (double)(below + not_above) / 2;
  }
  return pairs / ((double)p * (double)n);
}

bool hm_auroc(const double *score, const double *positive, int64_t n, double *area) {
  hm_clear_error();
  double *split =
      hm_allocate(n, sizeof *split); /* positives from the front, negatives from the back */
  if (!split) return false;
  int64_t positives = 0, negatives = 0;
  for (int64_t i = 0; i < n; i++) {
    if (isnan(score[i])) hm_record_error("auroc: score %lld is NaN", (long long)i + 1);
    if (positive[i] != 0 && positive[i] != 1)
      hm_record_error("auroc: 'positive' must hold 0 or 1, got %g", positive[i]);
    split[positive[i] ? positives++ : n - ++negatives] = score[i];
  }
  if (positives == 0 || negatives == 0)
    hm_record_error("auroc: needs both positive and negative rows");
  if (!hm_failed()) {
    qsort(split, positives, sizeof *split, ascending);
    qsort(split + positives, negatives, sizeof *split, ascending);
    *area = ordered_share(split, positives, split + positives, negatives);
  }
  free(split);
  return !hm_failed();
}
