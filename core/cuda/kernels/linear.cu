/* Matrix products and the linear layer. A small layer costs little but its launches, so it gets one
 * of our own each way. */
#include "cuda/blas.cuh"
#include "cuda/kernels/mapping.cuh"
#include "cuda/kernels/strided.cuh"

/* ---- matmul ---- */

static bool as_factor(const hm_tensor *x, factor *result) {
  int64_t rows = x->size[x->dims - 2], columns = x->size[x->dims - 1];
  int64_t row_stride = x->stride[x->dims - 2], column_stride = x->stride[x->dims - 1];
  if ((columns <= 1 || column_stride == 1) && (rows <= 1 || row_stride >= columns))
    *result = {hm_data(x), false, false, rows <= 1 ? columns : row_stride};
  else if ((rows <= 1 || row_stride == 1) && column_stride >= rows)
    *result = {hm_data(x), false, true, column_stride};
  else return false;
  return true;
}

static strided<2> batch_walk(hm_tensor *const *in, const hm_tensor *out) {
  hm_tensor a = *in[0], b = *in[1], shape = *out;
  a.dims -= 2, b.dims -= 2, shape.dims -= 2;
  const hm_tensor *both[] = {&a, &b};
  return {&shape, both};
}

static bool matmul(hm_call *call) {
  const int64_t largest_batch = 1 << 15;
  const hm_tensor *out = call->out;
  int64_t m = out->size[out->dims - 2], n = hm_width(out), k = hm_width(call->in[0]);
  if (k == 0) return map(call, COUNT_UP, nullptr, 0, 0);
  hm_tensor *in[] = {call->in[0], call->in[1]};
  factor first[2];
  bool one_stride = batch_walk(in, out).dims <= 1;
  for (int i = 0; i < 2; i++)
    if (!one_stride || !as_factor(in[i], &first[i])) {
      if (!(in[i] = hm_contiguous(in[i], HM_F32))) return false;
      as_factor(in[i], &first[i]);
    }

  hm_call exact = *call; /* only layers may round */
  exact.bf16 = false;
  strided<2> walk = batch_walk(in, out);
  int64_t entries = hm_count(out) / (m * n), run = walk.dims ? walk.size[0] : 1;
  for (int64_t entry = 0, batch; entry < entries; entry += batch) {
    batch = hm_min(run - entry % run, largest_batch);
    int64_t at[2];
    walk.locate(entry, at);
    factor f[] = {first[0], first[1]};
    for (int i = 0; i < 2; i++) {
      f[i].data = floats(in[i]) + at[i];
      f[i].batch_stride = batch > 1 ? walk.stride[0][i] : 0;
    }
    matrix part = matrix_at(floats(out) + entry * m * n, m, n);
    if (!multiply(&exact, {f[0], f[1], k, part, nullptr, {}, batch})) return false;
  }
  return true;
}

/* ---- Small products ---- */

enum { SIDE = 16, DEPTH = 256, WARPS = THREADS / WARP };

/* `count` vectors to multiply. One more, of ones, follows them: it gives the bias's gradient. */
struct vectors {
  const float *data, *slopes; /* optional: each element is multiplied by its slope */
  int count, across, along;   /* the strides between vectors and within one */

  /* tile[k][i] = element first + k of vector `from` + i, for `length` of them. */
  __device__ void stage(float (*tile)[SIDE + 4], int from, int first, int length) const {
    float x[SIDE], slope[SIDE];
    auto vector_of = [&](int j) { return along == 1 ? j : (int)threadIdx.x % SIDE; };
    auto depth_of = [&](int j) {
      return (int)(along == 1 ? threadIdx.x : threadIdx.x / SIDE + SIDE * j);
    };
    UNROLLED for (int j = 0; j < SIDE; j++) {
      bool inside = from + vector_of(j) < count && depth_of(j) < length;
      int64_t at = (int64_t)(from + vector_of(j)) * across + (int64_t)(first + depth_of(j)) * along;
      x[j] = inside ? data[at] : 1;
      slope[j] = inside && slopes ? slopes[at] : 1;
    }
    UNROLLED for (int j = 0; j < SIDE; j++) tile[depth_of(j)][vector_of(j)] = x[j] * slope[j];
  }
};

/* The block computes a tile of a_i . b_j, with its warps sharing out the depth, and each thread
 * gets one. Tiles are numbered along rows of `columns` of b. */
struct dot_product {
  int i, j;
  float value;
};

__device__ static dot_product dot_tile(vectors a, vectors b, int depth, int tile, int columns) {
  __shared__ __align__(16) float of_a[DEPTH][SIDE + 4], of_b[DEPTH][SIDE + 4];
  int across = (columns + SIDE - 1) / SIDE, top = tile / across * SIDE, left = tile % across * SIDE;
  int i = lane_number() / 4 * 2, j = lane_number() % 4 * 4;
  float sums[2][4] = {};
  for (int first = 0; first < depth; first += DEPTH) {
    int length = min(depth - first, (int)DEPTH);
    a.stage(of_a, top, first, length);
    b.stage(of_b, left, first, length);
    __syncthreads();
    for (int k = warp_number(); k < length; k += WARPS)
      UNROLLED for (int e = 0; e < 8; e++) sums[e / 4][e % 4] +=
          of_a[k][i + e / 4] * of_b[k][j + e % 4];
    __syncthreads();
  }
  UNROLLED for (int e = 0; e < 8; e++) of_a[warp_number() * SIDE + i + e / 4][j + e % 4] =
      sums[e / 4][e % 4];
  __syncthreads();
  i = (int)threadIdx.x / SIDE, j = (int)threadIdx.x % SIDE;
  float total = 0;
  for (int w = 0; w < WARPS; w++) total += of_a[w * SIDE + i][j];
  return {top + i, left + j, total};
}

static unsigned tiles_for(int64_t m, int64_t n) {
  return blocks_for(m, SIDE) * blocks_for(n, SIDE);
}

/* ---- linear ---- */

struct layer {
  matrix x, weight;
  int64_t rows, inputs, outputs;
  hm_activation activation;
  float *slopes; /* of the activation, kept for backward */

  explicit layer(const hm_call *call)
      : x(matrix_of(call->in[0])), weight(matrix_of(call->in[1])), rows(hm_rows(call->in[0])),
        inputs(call->in[1]->size[1]), outputs(call->in[1]->size[0]),
        activation((hm_activation)call->attr[0]), slopes(floats(call->saved)) {}

  bool is_small() const { return rows <= 2048 && rows * inputs * outputs <= 1 << 24; }

  __device__ float activate(int64_t at, float y) const {
    float slope = y > 0 ? 1 : 0;
    if (activation != HM_IDENTITY)
      y = activation == HM_RELU ? hm_relu(y) : hm_gelu_with_slope(y, &slope);
    if (slopes) slopes[at] = slope;
    return y;
  }
};

static bool linear(hm_call *call) {
  if (call->recorded && call->attr[0] != HM_IDENTITY) hm_save(call, hm_bytes(call->out));
  layer l(call);
  const float *bias = floats(call->in[2]);
  float *out = floats(call->out);
  if (!l.is_small())
    return project(call, l.x, l.weight, matrix_of(call->out), bias) &&
           for_each(l.activation == HM_IDENTITY ? 0 : hm_count(call->out),
                    [=] __device__(int64_t at) { out[at] = l.activate(at, out[at]); });
  int m = (int)l.rows, n = (int)l.outputs, k = (int)l.inputs;
  vectors x = {floats(call->in[0]), nullptr, m, k, 1}, w = {floats(call->in[1]), nullptr, n, k, 1};
  return launch<THREADS, 2>({tiles_for(m, n)}, [=] __device__() {
    dot_product y = dot_tile(x, w, k, (int)blockIdx.x, n);
    if (y.i < m && y.j < n)
      out[y.i * n + y.j] = l.activate(y.i * n + y.j, y.value + (bias ? bias[y.j] : 0));
  });
}

static bool small_backward(const hm_call *call, const layer &l) {
  int m = (int)l.rows, n = (int)l.outputs, k = (int)l.inputs;
  const float *grad = floats(call->grad);
  vectors grad_rows = {grad, l.slopes, m, n, 1}, grad_columns = {grad, l.slopes, n, 1, n};
  vectors w = {floats(call->in[1]), nullptr, k, 1, k}, x = {floats(call->in[0]), nullptr, k, 1, k};
  float *dx = floats(call->grad_in[0]), *dw = floats(call->grad_in[1]);
  float *dbias = floats(call->grad_in[2]);
  unsigned for_weight = dw || dbias ? tiles_for(n, k + 1) : 0;
  return launch<THREADS, 2>({for_weight + (dx ? tiles_for(m, k) : 0)}, [=] __device__() {
    bool weights = blockIdx.x < for_weight;
    dot_product d = dot_tile(weights ? grad_columns : grad_rows, weights ? x : w, weights ? m : n,
                             (int)(weights ? blockIdx.x : blockIdx.x - for_weight), k + weights);
    float *result = weights ? dw : dx;
    if (d.i >= (weights ? n : m)) return;
    if (d.j < k && result) result[d.i * k + d.j] = d.value;
    if (d.j == k && weights && dbias) dbias[d.i] = d.value;
  });
}

static bool linear_backward(hm_call *call) {
  layer l(call);
  if (l.is_small()) return small_backward(call, l);
  matrix dy = l.slopes ? scratch_matrix(call, l.rows, l.outputs) : matrix_of(call->grad);
  const float *grad = floats(call->grad);
  return for_each(
             l.slopes ? hm_count(call->grad) : 0,
             [=] __device__(int64_t at) { ((float *)dy.data)[at] = grad[at] * l.slopes[at]; }) &&
         input_gradient(call, dy, l.weight, matrix_of(call->grad_in[0])) &&
         weight_gradient(call, dy, l.x, matrix_of(call->grad_in[1])) &&
         sum_rows(call, dy, floats(call->grad_in[2]));
}

static bool linear_accepts(const hm_call *call) { return hm_width(call->in[0]) > 0; }

const hm_kernel linear_kernels[] = {
    {"matmul", matmul}, {"linear", linear, linear_backward, linear_accepts}, {}};
