/* Batch norm with its activation: one pass for the moments and one to apply them, and two back. */
#include "cpu/kernels/batch_norm.h"

#include "kernels/convert.h"

static const double ELEMENT_NS = 0.1;
enum { PERIODS_IN_FLOAT = 64 }; /* sums move to double after this many terms */

/* Runs the next statement for each element, at + c, whose channel's values are at c. */
#define EACH_ELEMENT(norm, count)                                                                  \
  for (int64_t at = 0, run; (run = hm_min((norm)->period, (count)-at)) > 0; at += run)             \
  _Pragma("omp simd") for (int64_t c = 0; c < run; c++)

typedef struct {
  const normaliser *norm;
  const float *x, *grad;
  float *y, *sums;
  double *totals;
} pass;

static int64_t run_pass(const pass *job, int64_t rows, hm_task *task) {
  int64_t grain = hm_partial_grain(rows, hm_grain(ELEMENT_NS * (double)job->norm->channels));
  hm_parallel(rows, grain, ELEMENT_NS * (double)job->norm->channels, task, job);
  return hm_ceil_div(rows, grain);
}

/* Sums of x - mean and of its square, where `mean` holds a first guess. */
static void sum_rows(const void *context, hm_range rows) {
  const pass *job = context;
  const normaliser *norm = job->norm;
  const float *mean = norm->mean;
  int64_t width = 2 * norm->period, end = rows.last * norm->channels;
  double *totals = memset(job->totals + rows.index * width, 0, width * sizeof(double));
  float *sums = job->sums + rows.index * width, *squares = sums + norm->period;
  for (int64_t first = rows.first * norm->channels; first < end;) {
    int64_t count = hm_min(end - first, PERIODS_IN_FLOAT * norm->period);
    const float *x = job->x + first;
    memset(sums, 0, width * sizeof(float));
    EACH_ELEMENT(norm, count) {
      float centred = x[at + c] - mean[c];
      sums[c] += centred;
      squares[c] += centred * centred;
    }
    for (int64_t c = 0; c < width; c++) totals[c] += sums[c];
    first += count;
  }
}

static void repeat_channels(const normaliser *norm, float *values) {
  for (int64_t c = norm->channels; c < norm->period; c++) values[c] = values[c - norm->channels];
}

/* Leaves the batch's mean in `mean` and its variance in `scale`. */
static bool batch_moments(const normaliser *norm, const hm_call *call, const hm_tensor *x) {
  int64_t rows = hm_rows(x), channels = norm->channels, width = 2 * norm->period;
  pass job = {norm, hm_data(x), .sums = hm_scratch(call, HM_PARTIALS * width * sizeof(float)),
              .totals = hm_scratch(call, HM_PARTIALS * width * sizeof(double))};
  if (hm_failed()) return false;
  int64_t sampled = hm_min(rows, 16);
  memset(norm->mean, 0, channels * sizeof(float));
  for (int64_t i = 0; i < sampled; i++)
    for (int64_t c = 0; c < channels; c++)
      norm->mean[c] += job.x[i * rows / sampled * channels + c] / (float)sampled;
  repeat_channels(norm, norm->mean);
  int64_t partials = run_pass(&job, rows, sum_rows);
  for (int64_t p = 1; p < partials; p++)
    for (int64_t c = 0; c < width; c++) job.totals[c] += job.totals[p * width + c];
  for (int64_t c = 0; c < channels; c++) {
    double offset = 0, squares = 0;
    for (int64_t at = c; at < norm->period; at += channels) {
      offset += job.totals[at] / (double)rows;
      squares += job.totals[norm->period + at] / (double)rows;
    }
    norm->mean[c] += (float)offset;
    norm->scale[c] = hm_relu((float)(squares - offset * offset));
  }
  return true;
}

bool hm_norm_measure(const normaliser *norm, const hm_call *call, const hm_tensor *x,
                     hm_tensor *const *in, const double *attr) {
  int64_t channels = norm->channels;
  float *mean = hm_data(in[HM_NORM_RUNNING]), *variance = mean + channels;
  const float *gain = hm_data(in[HM_NORM_GAIN]), *shift = hm_data(in[HM_NORM_SHIFT]);
  float momentum = (float)attr[HM_NORM_MOMENTUM];
  float unbias = (float)hm_rows(x) / (float)hm_max(hm_rows(x) - 1, 1);
  if (norm->training && !batch_moments(norm, call, x)) return false;
  for (int64_t c = 0; c < channels; c++) {
    if (!norm->training) {
      norm->mean[c] = mean[c];
      norm->scale[c] = variance[c];
    } else if (momentum > 0) {
      mean[c] += momentum * (norm->mean[c] - mean[c]);
      variance[c] += momentum * (unbias * norm->scale[c] - variance[c]);
    }
    norm->scale[c] = 1 / sqrtf(norm->scale[c] + (float)attr[HM_NORM_EPS]);
    norm->factor[c] = gain[c] * norm->scale[c];
    norm->shift[c] = shift[c];
  }
  float *arrays[] = {norm->mean, norm->scale, norm->factor, norm->shift};
  for (int i = 0; i < 4; i++) repeat_channels(norm, arrays[i]);
  return true;
}

HM_INLINE float activation_slope(const normaliser *norm, int64_t c, float centred) {
  return centred * norm->factor[c] + norm->shift[c] > 0 ? 1 : norm->slope;
}

HM_INLINE float activated(const normaliser *norm, int64_t c, float x) {
  float y = (x - norm->mean[c]) * norm->factor[c] + norm->shift[c];
  return y > 0 ? y : y * norm->slope;
}

void hm_norm_apply(const normaliser *norm, float *y, const float *x, int64_t count) {
  const normaliser local = *norm;
  EACH_ELEMENT(norm, count) y[at + c] = activated(&local, c, x[at + c]);
}

void hm_norm_apply_bf16(const normaliser *norm, uint16_t *y, const float *x, int64_t count) {
  const normaliser local = *norm;
  _Alignas(64) float wide[RUN];
  for (int64_t at = 0; at < count; at += local.period)
    for (int64_t first = 0, run; (run = hm_min(RUN, hm_min(local.period, count - at) - first)) > 0;
         first += run) {
      for (int64_t i = 0; i < run; i++) wide[i] = activated(&local, first + i, x[at + first + i]);
      round_to_bf16(y + at + first, wide, run);
    }
}

void hm_norm_correlate(const normaliser *norm, float *sums, const float *x, const float *grad,
                       int64_t count) {
  const normaliser local = *norm;
  float *products = sums + norm->period;
  EACH_ELEMENT(norm, count) {
    float centred = x[at + c] - local.mean[c];
    float d = grad[at + c] * activation_slope(&local, c, centred);
    sums[c] += d;
    products[c] += d * centred;
  }
}

/* dx = factor (d - mean(d) - (x - mean) scale^2 mean(d (x - mean))); `sums` holds the two terms. */
static void input_gradient_rows(const void *context, hm_range rows) {
  const pass *job = context;
  const normaliser local = *job->norm;
  int64_t first = rows.first * local.channels, count = (rows.last - rows.first) * local.channels;
  const float *x = job->x + first, *grad = job->grad + first;
  const float *level = job->sums, *tilt = level + local.period;
  float *dx = job->y + first;
  EACH_ELEMENT(&local, count) {
    float centred = x[at + c] - local.mean[c];
    float d = grad[at + c] * activation_slope(&local, c, centred);
    dx[at + c] = local.factor[c] * (d - level[c] - centred * tilt[c]);
  }
}

void hm_norm_finish(const normaliser *norm, const hm_call *call, int first, float *sums,
                    int64_t partials, const float *grad) {
  int64_t rows = hm_rows(call->in[0]), channels = norm->channels;
  float *level = sums, *tilt = sums + norm->period;
  sum_partials(sums, partials, 2 * norm->period);
  for (int64_t at = channels; at < norm->period; at += channels) {
    add_to(level, level + at, channels);
    add_to(tilt, tilt + at, channels);
  }
  for (int64_t c = 0; c < channels; c++) tilt[c] *= norm->scale[c];
  set_gradient(call, first + HM_NORM_GAIN, tilt);
  set_gradient(call, first + HM_NORM_SHIFT, level);
  for (int64_t c = 0; c < channels; c++) {
    level[c] = norm->training ? level[c] / (float)rows : 0;
    tilt[c] = norm->training ? tilt[c] * norm->scale[c] / (float)rows : 0;
  }
  repeat_channels(norm, level);
  repeat_channels(norm, tilt);
  pass job = {norm, hm_data(call->in[0]), grad, hm_data(call->grad_in[0]), .sums = sums};
  if (job.y) run_pass(&job, rows, input_gradient_rows);
}

static void apply_rows(const void *context, hm_range rows) {
  const pass *job = context;
  int64_t channels = job->norm->channels, first = rows.first * channels;
  hm_norm_apply(job->norm, job->y + first, job->x + first, (rows.last - rows.first) * channels);
}

static bool batch_norm(hm_call *call) {
  const hm_tensor *x = call->in[0];
  float *memory = hm_save(call, norm_bytes(hm_width(x)));
  if (!memory) return false;
  normaliser norm = normaliser_at(memory, hm_width(x), call->attr);
  if (!hm_norm_measure(&norm, call, x, call->in + 1, call->attr)) return false;
  run_pass(&(pass){&norm, hm_data(x), .y = hm_data(call->out)}, hm_rows(x), apply_rows);
  return true;
}

static void correlate_rows(const void *context, hm_range rows) {
  const pass *job = context;
  int64_t channels = job->norm->channels, width = 2 * job->norm->period;
  float *sums = memset(job->sums + rows.index * width, 0, width * sizeof(float));
  hm_norm_correlate(job->norm, sums, job->x + rows.first * channels,
                    job->grad + rows.first * channels, (rows.last - rows.first) * channels);
}

static bool batch_norm_backward(hm_call *call) {
  const hm_tensor *x = call->in[0];
  normaliser norm = normaliser_at(hm_data(call->saved), hm_width(x), call->attr);
  pass job = {&norm, hm_data(x), hm_data(call->grad),
              .sums = hm_scratch(call, sizeof(float) * HM_PARTIALS * 2 * norm.period)};
  if (!job.sums) return false;
  hm_norm_finish(&norm, call, 1, job.sums, run_pass(&job, hm_rows(x), correlate_rows), job.grad);
  return true;
}

const hm_kernel ISA(hm_batch_norm_kernels)[] = {
    {"batch_norm", batch_norm, .backward = batch_norm_backward},
    {0},
};
