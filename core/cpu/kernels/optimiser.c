/* Optimiser updates. */
#include "kernels/optimiser.h"

#include "cpu/kernels/kernels.h"

static float gradient_scale(const hm_call *call) {
  const float *scale = hm_data(call->in[HM_UPDATE_SCALE]);
  return scale ? *scale : 1;
}

/* Runs while the range's new weights are still in cache. */
static void update_average(const hm_call *call, hm_range range) {
  float *restrict average = hm_data(call->in[HM_UPDATE_AVERAGE]);
  const float *weight = hm_data(call->out);
  float rate = (float)call->attr[HM_UPDATE_AVERAGE_RATE];
  if (!average) return;
  for (int64_t i = range.first; i < range.last; i++) average[i] += rate * (weight[i] - average[i]);
}

static void sgd_range(const void *context, hm_range range) {
  const hm_call *call = context;
  hm_sgd sgd = hm_sgd_of(call->attr);
  float *weight = hm_data(call->out), *velocity = hm_data(call->in[HM_UPDATE_BUFFERS]);
  const float *grad = hm_data(call->in[HM_UPDATE_GRAD]), scale = gradient_scale(call);
#pragma omp simd
  for (int64_t i = range.first; i < range.last; i++)
    weight[i] = hm_sgd_update(sgd, weight[i], grad[i] * scale, &velocity[i]);
  update_average(call, range);
}

static void adam_range(const void *context, hm_range range) {
  const hm_call *call = context;
  hm_adam adam = hm_adam_of(call->attr);
  float *weight = hm_data(call->out), *mean = hm_data(call->in[HM_UPDATE_BUFFERS]);
  float *square = hm_data(call->in[HM_UPDATE_BUFFERS + 1]);
  const float *grad = hm_data(call->in[HM_UPDATE_GRAD]), scale = gradient_scale(call);
#pragma omp simd
  for (int64_t i = range.first; i < range.last; i++)
    weight[i] = hm_adam_update(adam, weight[i], grad[i] * scale, &mean[i], &square[i]);
  update_average(call, range);
}

static bool update(const hm_call *call, hm_task *task) {
  hm_parallel(hm_count(call->out), (int64_t)8 * RUN, 0.4, task, call);
  return true;
}

static bool sgd(hm_call *call) { return update(call, sgd_range); }
static bool adam(hm_call *call) { return update(call, adam_range); }

static bool add_squares(hm_call *call) {
  const float *x = hm_data(call->in[1]);
  float *total = hm_data(call->out);
  double squares = *total;
  for (int64_t i = 0, n = hm_count(call->in[1]); i < n; i += RUN)
    squares += dot(x + i, x + i, hm_min(RUN, n - i));
  *total = (float)squares;
  return true;
}

const hm_kernel ISA(hm_optimiser_kernels)[] = {
    {"sgd", .forward = sgd},
    {"adam", .forward = adam},
    {"add_squares", .forward = add_squares},
    {0},
};
