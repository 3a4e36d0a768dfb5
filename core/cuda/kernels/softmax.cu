/* Softmax, its logarithm, and the cross-entropy of hard labels. A warp takes a line. */
#include "cuda/kernels/kernels.cuh"

/* log(sum(exp(x))) = max + log_sum, kept apart so that large values lose no digits. */
struct log_partition {
  float max, log_sum;
  __device__ float log_share(float x) const { return (x - max) - log_sum; }
};

__device__ static log_partition partition_of(const float *x, int64_t n, int64_t stride) {
  float max = -INFINITY, total = 0;
  for (int64_t i = lane_number(); i < n; i += WARP) max = larger()(max, x[i * stride]);
  max = across_lanes(max, larger());
  for (int64_t i = lane_number(); i < n; i += WARP)
    total += hm_exp_negative(x[i * stride] == max ? 0 : x[i * stride] - max);
  return {max, logf(warp_sum(total))};
}

enum wanted { PARTITION, LOG_SHARES, SHARES };

static bool along_lines(const hm_call *call, wanted result) {
  around_axis shape(call->in[0], hm_axis(call, 0));
  const float *x = floats(call->in[0]);
  float *out = floats(call->out);
  return for_each_warp(shape.lines(), [=] __device__(int64_t line, int lane) {
    int64_t start = shape.start(line);
    log_partition z = partition_of(x + start, shape.length, shape.inner);
    if (result == PARTITION && lane == 0) out[line] = z.max + z.log_sum;
    for (int64_t i = lane; result != PARTITION && i < shape.length; i += WARP) {
      float log_share = z.log_share(x[start + i * shape.inner]);
      out[start + i * shape.inner] = result == SHARES ? hm_exp_negative(log_share) : log_share;
    }
  });
}

static bool logsumexp(hm_call *call) { return along_lines(call, PARTITION); }
static bool log_softmax(hm_call *call) { return along_lines(call, LOG_SHARES); }
static bool softmax(hm_call *call) { return along_lines(call, SHARES); }

static bool cross_entropy(hm_call *call) {
  int64_t rows = call->in[0]->size[0], classes = call->in[0]->size[1];
  const float *logits = floats(call->in[0]);
  const int32_t *labels = integers(call->in[1]);
  float *loss = floats(call->out);
  log_partition *saved = (log_partition *)hm_save(call, rows * sizeof(log_partition));
  objection outside(call, "label %.0f is outside 0..%.0f");
  return for_each_warp(rows, [=] __device__(int64_t row, int lane) {
    const float *x = logits + row * classes;
    log_partition z = partition_of(x, classes, 1);
    if (lane > 0) return;
    int32_t label = labels[row];
    if (label < 0 || label > classes) outside.raise(label, (double)classes);
    saved[row] = z;
    loss[row] = label >= 1 && label <= classes ? (z.max - x[label - 1]) + z.log_sum : 0;
  });
}

/* g (softmax - one_hot) */
static bool cross_entropy_backward(hm_call *call) {
  int64_t classes = call->in[0]->size[1];
  const float *x = floats(call->in[0]), *grad = floats(call->grad);
  const int32_t *labels = integers(call->in[1]);
  const log_partition *saved = (log_partition *)hm_data(call->saved);
  float *dx = floats(call->grad_in[0]);
  return for_each(hm_count(call->in[0]), [=] __device__(int64_t at) {
    int64_t row = quotient(at, classes);
    float is_label = at - row * classes + 1 == labels[row] ? 1 : 0;
    dx[at] =
        labels[row] ? grad[row] * (hm_exp_negative(saved[row].log_share(x[at])) - is_label) : 0;
  });
}

const hm_kernel softmax_kernels[] = {
    {"logsumexp", logsumexp},
    {"log_softmax", log_softmax},
    {"softmax", softmax},
    {"cross_entropy", cross_entropy, cross_entropy_backward},
    {},
};
