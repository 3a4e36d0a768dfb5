/* Batch norm: a pass for the moments and a pass to apply them, each way. */
#include "cuda/kernels/batch_norm.cuh"

/* Sums are taken about the first row, so that a large mean costs the variance no digits. */
static bool fill_table(const hm_call *call, channel_norm norm, matrix x) {
  hm_tensor *const *in = call->in + norm.first_input;
  const float *gain = floats(in[HM_NORM_GAIN]), *shift = floats(in[HM_NORM_SHIFT]);
  float *running = floats(in[HM_NORM_RUNNING]), n = (float)x.rows;
  float momentum = (float)norm.attr[HM_NORM_MOMENTUM], eps = (float)norm.attr[HM_NORM_EPS];
  auto add = [=] __device__(column_walk walk, octet * sums) {
    if (!norm.training) return;
    octet origin = x.load(0, walk.column);
    read_along<4>(walk, x, {}, [&](int64_t, octet value, octet) {
      EACH_OF_OCTET(j) {
        float offset = value[j] - origin[j];
        sums[0][j] += offset, sums[1][j] += offset * offset;
      }
    });
  };
  auto finish = [=] __device__(int64_t c, const float *sums) {
    float mean = running[c], variance = running[x.width + c];
    if (norm.training) {
      float own_mean = x.get(0, c) + sums[0] / n,
            squares = hm_relu(sums[1] - sums[0] * (sums[0] / n));
      if (momentum > 0) {
        running[c] += momentum * (own_mean - mean);
        running[x.width + c] += momentum * (squares / fmaxf(n - 1, 1) - variance);
      }
      mean = own_mean, variance = squares / n;
    }
    float inverse = 1 / sqrtf(variance + eps);
    norm.table.set(MEAN, c, mean);
    norm.table.set(FACTOR, c, inverse * gain[c]);
    norm.table.set(SHIFT, c, shift[c]);
    norm.table.set(INVERSE_DEVIATION, c, inverse);
  };
  return sum_columns<2>(call, norm.training ? x.rows : 0, x.width, add, finish);
}

/* The table's entries for one octet of channels. */
struct octet_norm {
  octet mean, factor, shift;
  float slope;

  __device__ octet_norm(const channel_norm &norm, int64_t column)
      : mean(norm.table.load(MEAN, column)), factor(norm.table.load(FACTOR, column)),
        shift(norm.table.load(SHIFT, column)), slope(norm.slope) {}
  __device__ float linear(int j, float x) const { return (x - mean[j]) * factor[j] + shift[j]; }
  /* `value` times the activation's slope at x. */
  __device__ float gated(int j, float x, float value) const {
    return linear(j, x) > 0 ? value : value * slope;
  }
};

bool normalise_channels(const hm_call *call, channel_norm norm, matrix x, matrix y) {
  return fill_table(call, norm, x) &&
         down_columns(y.rows, y.width, [=] __device__(column_walk walk) {
           octet_norm own(norm, walk.column);
           read_along<4>(walk, x, {}, [&](int64_t row, octet value, octet) {
             EACH_OF_OCTET(j) value[j] = own.gated(j, value[j], own.linear(j, value[j]));
             y.store(row, walk.column, value);
           });
         });
}

/* With g the gated dy and u the normalised x: dx = FACTOR (g - mean(g) - u mean(g u)). */
bool channel_norm_gradients(const hm_call *call, channel_norm norm, matrix x, matrix dy, matrix dx,
                            matrix addend) {
  float *dgain = floats(call->grad_in[norm.first_input + HM_NORM_GAIN]);
  float *dshift = floats(call->grad_in[norm.first_input + HM_NORM_SHIFT]);
  matrix means = scratch_matrix(call, 2, x.width);
  auto add = [=] __device__(column_walk walk, octet * sums) {
    octet_norm own(norm, walk.column);
    read_along<2>(walk, x, dy, [&](int64_t, octet value, octet grad) {
      EACH_OF_OCTET(j) {
        float g = own.gated(j, value[j], grad[j]);
        sums[0][j] += g, sums[1][j] += g * (value[j] - own.mean[j]);
      }
    });
  };
  auto finish = [=] __device__(int64_t c, const float *sums) {
    float inverse = norm.table.get(INVERSE_DEVIATION, c), n = (float)x.rows;
    if (dshift) dshift[c] = sums[0];
    if (dgain) dgain[c] = sums[1] * inverse;
    means.set(0, c, norm.training ? sums[0] / n : 0);
    means.set(1, c, norm.training ? sums[1] * inverse * inverse / n : 0);
  };
  return sum_columns<2>(call, x.rows, x.width, add, finish) &&
         down_columns(dx.rows, dx.width, [=] __device__(column_walk walk) {
           octet_norm own(norm, walk.column);
           octet level = means.load(0, walk.column), tilt = means.load(1, walk.column);
           read_along<2>(walk, x, dy, [&](int64_t row, octet value, octet grad) {
             octet sum = addend.data ? addend.load(row, walk.column) : octet{};
             EACH_OF_OCTET(j) {
               float g = own.gated(j, value[j], grad[j]) - level[j];
               sum[j] += own.factor[j] * (g - (value[j] - own.mean[j]) * tilt[j]);
             }
             dx.store(row, walk.column, sum);
           });
         });
}

static bool place_norm(hm_call *call, channel_norm &norm) {
  for (int i = 1; i < call->inputs; i++) widen(call->in[i]);
  return place_saved(call, [&](arena &saved) { norm = channel_norm(call, 1, 0, saved); });
}

static bool batch_norm(hm_call *call) {
  channel_norm norm;
  return place_norm(call, norm) &&
         normalise_channels(call, norm, matrix_of(call->in[0]), matrix_of(call->out));
}

static bool batch_norm_backward(hm_call *call) {
  channel_norm norm;
  if (!place_norm(call, norm)) return false;
  matrix x = matrix_of(call->in[0]);
  return channel_norm_gradients(call, norm, x, matrix_of(call->grad),
                                result_matrix(call->grad_in[0], x.narrow));
}

const hm_kernel batch_norm_kernels[] = {{"batch_norm", batch_norm, batch_norm_backward}, {}};
