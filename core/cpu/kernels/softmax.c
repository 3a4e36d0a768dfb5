/* Softmax, its logarithm, and the cross-entropy of hard labels. */
#include "cpu/kernels/kernels.h"

typedef enum { PARTITION, LOG_SHARES, SHARES } wanted;

HM_INLINE void softmax_line(const float *x, float *out, int64_t n, int64_t stride, wanted result) {
  log_partition z = partition_of(x, n, stride);
  if (result == PARTITION) {
    *out = z.max + z.log_sum;
    return;
  }
#pragma omp simd
  for (int64_t i = 0; i < n; i++) {
    float log_share = (x[i * stride] - z.max) - z.log_sum;
    out[i * stride] = result == SHARES ? hm_exp_negative(log_share) : log_share;
  }
}

HM_INLINE void softmax_lines(const hm_call *call, hm_range range, wanted result) {
  around_axis shape = around(call->in[0], hm_axis(call, 0));
  for (int64_t line = range.first; line < range.last; line++) {
    int64_t start = line_start(shape, line);
    const float *x = (const float *)hm_data(call->in[0]) + start;
    float *out = (float *)hm_data(call->out) + (result == PARTITION ? line : start);
    if (shape.inner == 1) softmax_line(x, out, shape.length, 1, result);
    else softmax_line(x, out, shape.length, shape.inner, result);
  }
}

static void partitions(const void *call, hm_range range) { softmax_lines(call, range, PARTITION); }
static void log_shares(const void *call, hm_range range) { softmax_lines(call, range, LOG_SHARES); }
static void shares(const void *call, hm_range range) { softmax_lines(call, range, SHARES); }

static bool along(const hm_call *call, int axis, hm_task *task) {
  around_axis shape = around(call->in[0], axis);
  return for_items(call, shape.outer * shape.inner, 30 + 0.5 * (double)shape.length, task);
}

static bool logsumexp(hm_call *call) { return along(call, hm_axis(call, 0), partitions); }
static bool log_softmax(hm_call *call) { return along(call, hm_axis(call, 0), log_shares); }
static bool softmax(hm_call *call) { return along(call, hm_axis(call, 0), shares); }

static void cross_entropy_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t classes = call->in[0]->size[1];
  const int32_t *label = hm_data(call->in[1]);
  float *loss = hm_data(call->out);
  log_partition *saved = hm_data(call->saved);
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = (const float *)hm_data(call->in[0]) + row * classes;
    if (label[row]) saved[row] = partition_of(x, classes, 1);
    loss[row] = label[row] ? (saved[row].max - x[label[row] - 1]) + saved[row].log_sum : 0;
  }
}

static bool cross_entropy(hm_call *call) {
  return check_indices("label", call->in[1], 0, call->in[0]->size[1]) &&
         hm_save(call, hm_count(call->out) * sizeof(log_partition)) &&
         along(call, 1, cross_entropy_rows);
}

/* g (softmax - one_hot) */
static void cross_entropy_gradient_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t classes = call->in[0]->size[1];
  const int32_t *label = hm_data(call->in[1]);
  const float *grad = hm_data(call->grad);
  const log_partition *saved = hm_data(call->saved);
  for (int64_t row = range.first; row < range.last; row++) {
    const float *x = (const float *)hm_data(call->in[0]) + row * classes;
    float *dx = (float *)hm_data(call->grad_in[0]) + row * classes;
    if (!label[row]) {
      memset(dx, 0, classes * sizeof *dx);
      continue;
    }
#pragma omp simd
    for (int64_t i = 0; i < classes; i++)
      dx[i] = grad[row] * hm_exp_negative((x[i] - saved[row].max) - saved[row].log_sum);
    dx[label[row] - 1] -= grad[row];
  }
}

static bool cross_entropy_backward(hm_call *call) {
  return along(call, 1, cross_entropy_gradient_rows);
}

const hm_kernel ISA(hm_softmax_kernels)[] = {
    {"logsumexp", .forward = logsumexp},
    {"log_softmax", .forward = log_softmax},
    {"softmax", .forward = softmax},
    {"cross_entropy", cross_entropy, .backward = cross_entropy_backward},
    {0},
};
