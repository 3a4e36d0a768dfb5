/* Layer norm and unit length. Backward recomputes each row's statistics. */
#include "cpu/kernels/kernels.h"

static double row_ns(const hm_call *call) { return 20 + 0.2 * (double)hm_width(call->in[0]); }

HM_INLINE float *row_of(const hm_tensor *x, int64_t row) {
  return (float *)hm_data(x) + row * hm_width(x);
}

typedef struct {
  float mean, scale; /* scale = 1 / sqrt(variance + eps) */
} moments;

HM_INLINE moments moments_of(const float *x, int64_t n, double eps) {
  float total = 0, squares = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < n; i++) total += x[i];
  float mean = total / (float)n;
#pragma omp simd reduction(+ : squares)
  for (int64_t i = 0; i < n; i++) squares += (x[i] - mean) * (x[i] - mean);
  return (moments){mean, 1 / sqrtf(squares / (float)n + (float)eps)};
}

static void layer_norm_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  const float *weight = hm_data(call->in[1]), *bias = hm_data(call->in[2]);
  int64_t n = hm_width(call->out);
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = row_of(call->in[0], row);
    float *restrict y = row_of(call->out, row);
    moments m = moments_of(x, n, call->attr[0]);
    for (int64_t i = 0; i < n; i++) y[i] = (x[i] - m.mean) * m.scale * weight[i] + bias[i];
  }
}

static bool layer_norm(hm_call *call) {
  return for_items(call, hm_rows(call->out), row_ns(call), layer_norm_rows);
}

typedef struct {
  const hm_call *call;
  float *partials; /* the weight's gradient, then the bias's */
} norm_gradient;

/* With u the normalised row and h = g * weight: dx = scale * (h - mean(h) - u * mean(h u)). */
static void layer_norm_gradient_rows(const void *context, hm_range range) {
  const norm_gradient *job = context;
  const hm_call *call = job->call;
  const float *weight = hm_data(call->in[1]);
  int64_t n = hm_width(call->grad);
  float *sums = memset(job->partials + range.index * 2 * n, 0, 2 * n * sizeof(float));
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = row_of(call->in[0], row), *g = row_of(call->grad, row);
    moments m = moments_of(x, n, call->attr[0]);
    float shift = 0, tilt = 0;
#pragma omp simd reduction(+ : shift, tilt)
    for (int64_t i = 0; i < n; i++) {
      float unit = (x[i] - m.mean) * m.scale;
      shift += g[i] * weight[i];
      tilt += g[i] * weight[i] * unit;
      sums[i] += g[i] * unit;
      sums[n + i] += g[i];
    }
    if (!call->grad_in[0]) continue;
    float *restrict dx = row_of(call->grad_in[0], row);
    shift /= (float)n;
    tilt *= m.scale / (float)n;
    for (int64_t i = 0; i < n; i++)
      dx[i] = m.scale * (g[i] * weight[i] - shift - (x[i] - m.mean) * tilt);
  }
}

static bool layer_norm_backward(hm_call *call) {
  int64_t rows = hm_rows(call->grad), n = hm_width(call->grad), grain = hm_partial_grain(rows, 64);
  int64_t ranges = hm_ceil_div(rows, grain);
  norm_gradient job = {call, hm_scratch(call, ranges * 2 * n * sizeof(float))};
  if (!job.partials) return false;
  hm_parallel(rows, grain, 2 * row_ns(call), layer_norm_gradient_rows, &job);
  sum_partials(job.partials, ranges, 2 * n);
  set_gradient(call, 1, job.partials);
  set_gradient(call, 2, job.partials + n);
  return true;
}

static void normalize_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t n = hm_width(call->out);
  float eps = (float)call->attr[0];
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = row_of(call->in[0], row);
    float *restrict y = row_of(call->out, row);
    float length = sqrtf(dot(x, x, n)), scale = 1 / (length < eps ? eps : length);
    for (int64_t i = 0; i < n; i++) y[i] = x[i] * scale;
  }
}

static bool normalize(hm_call *call) {
  return for_items(call, hm_rows(call->out), row_ns(call) / 2, normalize_rows);
}

/* dx = (g - x (g . x) / |x|^2) / |x| */
static void normalize_gradient_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t n = hm_width(call->grad);
  float eps = (float)call->attr[0];
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = row_of(call->in[0], row), *g = row_of(call->grad, row);
    float *restrict dx = row_of(call->grad_in[0], row);
    float length = sqrtf(dot(x, x, n)), scale = 1 / (length < eps ? eps : length);
    float along = length < eps ? 0 : dot(g, x, n) * scale * scale;
    for (int64_t i = 0; i < n; i++) dx[i] = (g[i] - x[i] * along) * scale;
  }
}

static bool normalize_backward(hm_call *call) {
  return for_items(call, hm_rows(call->grad), row_ns(call) / 2, normalize_gradient_rows);
}

const hm_kernel ISA(hm_norm_kernels)[] = {
    {"layer_norm", layer_norm, .backward = layer_norm_backward},
    {"normalize", normalize, .backward = normalize_backward},
    {0},
};
