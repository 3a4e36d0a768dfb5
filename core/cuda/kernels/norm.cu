/* Normalisation along the last dimension. A warp takes a row. */
#include "cuda/kernels/norm.cuh"

#define EACH_OCTET_OF_LANE(column, width)                                                          \
  for (int64_t column = lane * OCTET; column < (width); column += WARP * OCTET)

bool normalise_rows(row_norm norm, float eps, matrix y) {
  int64_t width = y.width;
  return for_each_warp(y.rows, [=] __device__(int64_t row, int lane) {
    float total = 0, squares = 0;
    EACH_OCTET_OF_LANE(column, width) {
      octet x = norm.x.load(row, column);
      EACH_OF_OCTET(j) total += x[j];
    }
    float mean = warp_sum(total) / (float)width;
    EACH_OCTET_OF_LANE(column, width) {
      octet x = norm.x.load(row, column);
      EACH_OF_OCTET(j) squares += column + j < width ? (x[j] - mean) * (x[j] - mean) : 0;
    }
    float inverse = 1 / sqrtf(warp_sum(squares) / (float)width + eps);
    if (lane == 0) norm.moments[row] = make_float2(mean, inverse);
    EACH_OCTET_OF_LANE(column, width) {
      octet x = norm.x.load(row, column);
      octet gain = norm.gain.load(0, column), shift = norm.shift.load(0, column);
      EACH_OF_OCTET(j) x[j] = (x[j] - mean) * inverse * gain[j] + shift[j];
      y.store(row, column, x);
    }
  });
}

/* With u the normalised x and g = dy gain: (g - mean(g) - u mean(g u)) / deviation. */
bool norm_input_gradient(row_norm norm, matrix dy, matrix dx, matrix addend, int every,
                         matrix copy) {
  int64_t width = dx.width;
  return for_each_warp(dx.rows, [=] __device__(int64_t row, int lane) {
    float2 moments = norm.moments[row];
    auto read = [&](int64_t column, octet &u, octet &g) {
      octet gain = norm.gain.load(0, column);
      u = norm.x.load(row, column), g = dy.load(row, column);
      EACH_OF_OCTET(j) u[j] = (u[j] - moments.x) * moments.y, g[j] *= gain[j];
    };
    octet u, g;
    float level = 0, tilt = 0;
    EACH_OCTET_OF_LANE(column, width) {
      read(column, u, g);
      EACH_OF_OCTET(j) level += g[j], tilt += g[j] * u[j];
    }
    level = warp_sum(level) / (float)width, tilt = warp_sum(tilt) / (float)width;
    int64_t other = quotient(row, every);
    EACH_OCTET_OF_LANE(column, width) {
      octet sum = addend.data && other * every == row ? addend.load(other, column) : octet{};
      read(column, u, g);
      EACH_OF_OCTET(j) sum[j] += (g[j] - level - u[j] * tilt) * moments.y;
      dx.store(row, column, sum);
      if (copy.data) copy.store(row, column, sum);
    }
  });
}

/* The sums' columns lie side by side, each starting a new strip. */
struct sum_list : parameter_sums {
  int64_t start[MOST_SUMS + 1];

  /* Also makes `column` count within the sum. */
  __device__ const parameter_sum &find(int64_t &column) const {
    int i = 0;
    while (column >= start[i + 1]) i++;
    column -= start[i];
    return of[i];
  }
};

bool sum_parameters(const hm_call *call, const parameter_sums &sums) {
  sum_list list = {sums, {}};
  int64_t rows = 0;
  for (int i = 0; i < MOST_SUMS; i++) {
    const parameter_sum &sum = sums.of[i];
    list.start[i + 1] =
        list.start[i] + (sum.dbias || sum.dgain ? round_up(sum.dy.width, STRIP) : 0);
    rows = hm_max(rows, sum.dy.rows);
  }
  auto add = [=] __device__(column_walk walk, octet * totals) {
    const parameter_sum &sum = list.find(walk.column);
    if (walk.column >= sum.dy.width) return;
    if (!sum.dgain)
      return read_along<4>(walk, sum.dy, {}, [&](int64_t, octet dy, octet) {
        EACH_OF_OCTET(j) totals[0][j] += dy[j];
      });
    for (int64_t row = walk.first; row < sum.dy.rows; row += walk.step) {
      float2 moments = sum.norm.moments[row];
      octet x = sum.norm.x.load(row, walk.column), dy = sum.dy.load(row, walk.column);
      EACH_OF_OCTET(j)
      totals[0][j] += dy[j], totals[1][j] += dy[j] * (x[j] - moments.x) * moments.y;
    }
  };
  auto finish = [=] __device__(int64_t column, const float *totals) {
    const parameter_sum &sum = list.find(column);
    if (column < sum.dy.width && sum.dbias) sum.dbias[column] = totals[0];
    if (column < sum.dy.width && sum.dgain) sum.dgain[column] = totals[1];
  };
  return sum_columns<2>(call, rows, list.start[MOST_SUMS], add, finish);
}

static row_norm norm_of(const hm_call *call) {
  return {matrix_of(call->in[0]), matrix_of(call->in[1]), matrix_of(call->in[2]),
          (float2 *)hm_data(call->saved)};
}

static bool layer_norm(hm_call *call) {
  return hm_save(call, hm_rows(call->out) * sizeof(float2)) &&
         normalise_rows(norm_of(call), (float)call->attr[0], matrix_of(call->out));
}

static bool layer_norm_backward(hm_call *call) {
  matrix dy = matrix_of(call->grad);
  parameter_sum sum = {dy, floats(call->grad_in[2]), floats(call->grad_in[1]), norm_of(call)};
  return norm_input_gradient(sum.norm, dy, matrix_of(call->grad_in[0])) &&
         sum_parameters(call, {{sum}});
}

/* y = x / max(|x|, eps), or given g its gradient (g - y (y . g)) / |x|. */
static bool scale_to_unit(const hm_call *call, const float *grad, float *out) {
  int64_t width = hm_width(call->in[0]);
  const float *x = floats(call->in[0]), eps = (float)call->attr[0];
  return for_each_warp(hm_rows(call->in[0]), [=] __device__(int64_t row, int lane) {
    float squares = 0, along = 0;
    for (int64_t at = row * width + lane; at < (row + 1) * width; at += WARP)
      squares += x[at] * x[at], along += grad ? x[at] * grad[at] : 0;
    squares = warp_sum(squares), along = warp_sum(along);
    bool tiny = sqrtf(squares) < eps;
    float length = tiny ? eps : sqrtf(squares), share = tiny ? 0 : along / squares;
    for (int64_t at = row * width + lane; at < (row + 1) * width; at += WARP)
      out[at] = (grad ? grad[at] - x[at] * share : x[at]) / length;
  });
}

static bool normalize(hm_call *call) { return scale_to_unit(call, nullptr, floats(call->out)); }

static bool normalize_backward(hm_call *call) {
  return scale_to_unit(call, floats(call->grad), floats(call->grad_in[0]));
}

const hm_kernel norm_kernels[] = {
    {"layer_norm", layer_norm, layer_norm_backward},
    {"normalize", normalize, normalize_backward},
    {},
};
