/* The small transformer block in one kernel. A block of threads carries a group of samples through
 * every layer in shared memory. Backward repeats that, so nothing is saved; it leaves each block's
 * share of the parameters' gradients, and a second kernel adds those up. */
#include "cuda/kernels/small_block.cuh"

#include <initializer_list>

#include "cuda/kernels/panes.cuh"

extern "C" {
#include "tensor/ops/attention.h"
}

enum { TEAM = 512, MOST_ROWS = 64, INPUTS = HM_BLOCK_DOWN + 2 };

struct workbench {
  int batch, tokens, kept; /* `kept` tokens of each sample are in the result */
  int samples;             /* in a group */
  int head_size;
  float eps;
  matrix in[INPUTS];
  int start[INPUTS + 1]; /* of each parameter's gradient, within a block's share */
  int forward_bytes, backward_bytes;

  narrow_pane weights[4]; /* qkv, out, up, down */
  wide_pane vectors;      /* the gains and biases, in one row */
  int vector_start[INPUTS];
  wide_pane x, stream, log_sums; /* log_sums and alongs have a column for each octet of a row */
  narrow_pane normed1, qkv, mixed, normed2, hidden;
  narrow_pane slopes, rounded, dmixed, dqkv;
  wide_pane dnormed, dstream, alongs;

  __device__ float *vector(int input, int column) const {
    return vectors.at(0, vector_start[input] + column);
  }
  __device__ octet vector_octet(int input, int column) const {
    return vectors.load(0, vector_start[input] + column);
  }
};

enum { QKV, OUT, UP, DOWN };
HM_INLINE int input_of(int layer) { return HM_BLOCK_QKV + 2 * layer + (layer >= UP ? 2 : 0); }

static workbench lay_out(const hm_call *call, int samples) {
  const hm_tensor *x = call->in[HM_BLOCK_X];
  int width = (int)x->size[2], hidden = (int)call->in[HM_BLOCK_UP]->size[0], used = 0;
  workbench b = {(int)x->size[0],
                 (int)x->size[1],
                 call->attr[HM_BLOCK_FIRST_ONLY] ? 1 : (int)x->size[1],
                 samples,
                 width / (int)call->attr[HM_BLOCK_HEADS],
                 (float)call->attr[HM_BLOCK_EPS]};
  int rows = (int)round_up(samples * b.tokens, TILE), vector_length = 0;
  for (int i = 0; i < INPUTS; i++) {
    b.in[i] = matrix_of(call->in[i]);
    b.start[i + 1] = i == HM_BLOCK_X ? 0 : b.start[i] + (int)hm_count(call->in[i]);
    b.vector_start[i] = vector_length;
    if (call->in[i]->dims == 1) vector_length += (int)hm_count(call->in[i]);
  }
  for (int layer = QKV; layer <= DOWN; layer++)
    b.weights[layer] = {used, (int)b.in[input_of(layer)].rows, (int)b.in[input_of(layer)].width};
  b.vectors = {used, 1, vector_length};
  for (wide_pane *p : {&b.x, &b.stream}) *p = {used, rows, width};
  for (wide_pane *p : {&b.log_sums, &b.alongs}) *p = {used, rows, width / OCTET};
  for (narrow_pane *p : {&b.normed1, &b.mixed, &b.normed2}) *p = {used, rows, width};
  b.qkv = {used, rows, 3 * width}, b.hidden = {used, rows, hidden};
  b.forward_bytes = used;
  for (wide_pane *p : {&b.dnormed, &b.dstream}) *p = {used, rows, width};
  for (narrow_pane *p : {&b.rounded, &b.dmixed}) *p = {used, rows, width};
  b.dqkv = {used, rows, 3 * width}, b.slopes = {used, rows, hidden};
  b.backward_bytes = used;
  return b;
}

/* Groups are as large as fits, unless that would leave processors idle. */
static workbench workbench_for(const hm_call *call) {
  const int64_t *size = call->in[HM_BLOCK_X]->size;
  int samples = (int)hm_min(MOST_ROWS / size[1], hm_ceil_div(size[0], gpu.processors));
  for (;; samples--) {
    workbench b = lay_out(call, samples);
    if (samples == 1 || (size_t)b.backward_bytes <= gpu.shared_bytes) return b;
  }
}

bool is_small_block(const hm_call *call) {
  const int64_t *size = call->in[HM_BLOCK_X]->size, hidden = call->in[HM_BLOCK_UP]->size[0];
  return size[0] * size[1] <= INT32_MAX && size[1] <= MOST_ROWS && size[2] % TILE == 0 &&
         hidden % TILE == 0 && size[2] * hm_max(size[2], hidden) <= 1 << 16 &&
         (size_t)lay_out(call, 1).backward_bytes <= gpu.shared_bytes;
}

/* A warp takes each vector, so that all of them are on their way at once. */
__device__ static void stage_parameters(const workbench &b) {
  int input = warp_number() + 1;
  if (input < INPUTS && b.in[input].rows == 1)
    for (int column = lane_number() * OCTET; column < b.in[input].width; column += WARP * OCTET)
      b.vectors.store(0, b.vector_start[input] + column, b.in[input].load(0, column));
  UNROLLED for (int layer = QKV; layer <= DOWN; layer++) b.weights[layer].for_octets(
      [&](int row, int column) {
        b.weights[layer].store(row, column, b.in[input_of(layer)].load(row, column));
      });
}

/* The samples that a block is working on. */
struct group {
  const workbench &b;
  int first, rows; /* its first sample, and the rows that hold a token */

  __device__ group(const workbench &bench, int number)
      : b(bench), first(number * b.samples), rows(min(b.samples, b.batch - first) * b.tokens) {}
  __device__ int64_t input_row(int row) const { return (int64_t)first * b.tokens + row; }
  /* -1 for a row that is not in the result. */
  __device__ int64_t result_row(int row) const {
    if (row >= rows || (b.kept == 1 && row % b.tokens != 0)) return -1;
    return b.kept == 1 ? first + row / b.tokens : input_row(row);
  }
};

/* A row's mean and 1 / deviation. */
__device__ static float2 moments_of(const wide_pane &x, int row, float eps) {
  float mean = 0, squares = 0;
  for (int column = 0; column < x.width; column += OCTET) {
    octet value = x.load(row, column);
    EACH_OF_OCTET(j) mean += value[j];
  }
  mean /= (float)x.width;
  for (int column = 0; column < x.width; column += OCTET) {
    octet value = x.load(row, column);
    EACH_OF_OCTET(j) squares += (value[j] - mean) * (value[j] - mean);
  }
  return make_float2(mean, rsqrtf(squares / (float)x.width + eps));
}

/* Each row's moments are left in the padding after it. */
__device__ static void normalise(const workbench &b, int norm, const wide_pane &x,
                                 const narrow_pane &y) {
  x.for_octets([&](int row, int column) {
    float2 moments = moments_of(x, row, b.eps);
    octet value = x.load(row, column);
    octet gain = b.vector_octet(norm, column), shift = b.vector_octet(norm + 1, column);
    EACH_OF_OCTET(j) value[j] = (value[j] - moments.x) * moments.y * gain[j] + shift[j];
    y.store(row, column, value);
    if (column == 0) x.set_pair(row, x.width, moments.x, moments.y);
  });
  __syncthreads();
}

template <class Use>
__device__ static void apply_layer(const workbench &b, int layer, const narrow_pane &x, Use use) {
  multiply_panes<false, true>(x, b.weights[layer],
                              [&](int row, int column, float first, float second) {
                                const float *bias = b.vector(input_of(layer) + 1, column);
                                use(row, column, first + bias[0], second + bias[1]);
                              });
  __syncthreads();
}

/* The product over one head of row i of a and row j of b, from the given columns on. */
__device__ static float head_dot(int size, const uint16_t *a, const uint16_t *b) {
  float total = 0;
  for (int column = 0; column < size; column += OCTET) {
    octet x = unpack(*(const uint4 *)(a + column)), y = unpack(*(const uint4 *)(b + column));
    EACH_OF_OCTET(j) total += x[j] * y[j];
  }
  return total;
}

__device__ static void attend(const group &g) {
  const workbench &b = g.b;
  int width = b.x.width;
  float scale = rsqrtf((float)b.head_size);
  b.mixed.for_octets([&](int row, int column) {
    int head = column - column % b.head_size, first = row - row % b.tokens;
    float most = -INFINITY, total = 0;
    octet sum = {};
    for (int other = first; other < first + b.tokens && row < g.rows; other++) {
      float score =
          scale * head_dot(b.head_size, b.qkv.at(row, head), b.qkv.at(other, width + head));
      float now = fmaxf(most, score), fade = __expf(most - now), share = __expf(score - now);
      octet value = b.qkv.load(other, 2 * width + column);
      EACH_OF_OCTET(j) sum[j] = sum[j] * fade + share * value[j];
      total = total * fade + share, most = now;
    }
    float inverse = row < g.rows ? 1 / total : 0;
    EACH_OF_OCTET(j) sum[j] *= inverse;
    b.mixed.store(row, column, sum);
    *b.log_sums.at(row, column / OCTET) = most + logf(total);
  });
  __syncthreads();
}

/* All but the last layer. */
template <bool KEEPS_SLOPES> __device__ static void run_to_hidden(const group &g) {
  const workbench &b = g.b;
  b.x.for_octets([&](int row, int column) {
    b.x.store(row, column,
              row < g.rows ? b.in[HM_BLOCK_X].load(g.input_row(row), column) : octet{});
  });
  __syncthreads();
  normalise(b, HM_BLOCK_NORM1, b.x, b.normed1);
  apply_layer(b, QKV, b.normed1, [&](int row, int column, float first, float second) {
    b.qkv.set_pair(row, column, first, second);
  });
  attend(g);
  apply_layer(b, OUT, b.mixed, [&](int row, int column, float first, float second) {
    b.stream.set_pair(row, column, first + b.x.get(row, column), second + b.x.get(row, column + 1));
  });
  normalise(b, HM_BLOCK_NORM2, b.stream, b.normed2);
  apply_layer(b, UP, b.normed2, [&](int row, int column, float first, float second) {
    float slope[2];
    b.hidden.set_pair(row, column, hm_gelu_with_slope(first, slope),
                      hm_gelu_with_slope(second, slope + 1));
    if (KEEPS_SLOPES) b.slopes.set_pair(row, column, slope[0], slope[1]);
  });
}

static grid grid_for(const workbench &b, int bytes) {
  return {(unsigned)hm_min(blocks_for(b.batch, b.samples), gpu.processors), (size_t)bytes};
}

bool small_block(hm_call *call) {
  workbench b = workbench_for(call);
  float *out = floats(call->out);
  return launch<TEAM>(grid_for(b, b.forward_bytes), [=] __device__() {
    stage_parameters(b);
    for (int number = blockIdx.x; number * b.samples < b.batch; number += gridDim.x) {
      group g(b, number);
      run_to_hidden<false>(g);
      apply_layer(b, DOWN, b.hidden, [&](int row, int column, float first, float second) {
        if (g.result_row(row) < 0) return;
        *(float2 *)(out + g.result_row(row) * b.x.width + column) =
            make_float2(first + b.stream.get(row, column), second + b.stream.get(row, column + 1));
      });
    }
  });
}

/* ---- Backward ---- */

/* A block's share of the parameters' gradients. One thread writes each element, group after group.
 */
struct share {
  const workbench &b;
  float *sums;
  bool started;

  __device__ void add(int input, int at, float value) const {
    float *sum = sums + b.start[input] + at;
    *sum = started ? *sum + value : value;
  }

  /* Eight neighbouring lanes take a column. */
  template <class Term> __device__ void add_rows(int input, int width, Term term) const {
    for (int i = threadIdx.x; i < width * OCTET; i += TEAM) {
      float total = 0;
      for (int row = i % OCTET; row < b.x.rows; row += OCTET) total += term(row, i / OCTET);
      total = across_lanes(total, plus(), 1, OCTET);
      if (i % OCTET == 0) add(input, i / OCTET, total);
    }
  }

  /* The gradients of a layer's weight and bias, and use(row, column, first, second) of its input's.
   */
  template <class Use>
  __device__ void through(int layer, const narrow_pane &dy, const narrow_pane &x, Use use) const {
    multiply_panes<false, false>(dy, b.weights[layer], use);
    multiply_panes<true, false>(dy, x, [&](int row, int column, float first, float second) {
      float2 *sum = (float2 *)(sums + b.start[input_of(layer)] + row * x.width + column);
      *sum = started ? make_float2(sum->x + first, sum->y + second) : make_float2(first, second);
    });
    add_rows(input_of(layer) + 1, dy.width,
             [&](int row, int column) { return dy.get(row, column); });
    __syncthreads();
  }

  /* The gradients of a norm's gain and shift, and use(row, column, dstream + that of its input). */
  template <class Use> __device__ void through_norm(int norm, const wide_pane &x, Use use) const {
    auto unit = [&](int row, float value) {
      return (value - x.get(row, x.width)) * x.get(row, x.width + 1);
    };
    x.for_octets([&](int row, int column) {
      float level = 0, tilt = 0;
      octet u, g;
      auto read = [&](int from) {
        octet gain = b.vector_octet(norm, from);
        u = x.load(row, from), g = b.dnormed.load(row, from);
        EACH_OF_OCTET(j) u[j] = unit(row, u[j]), g[j] *= gain[j];
      };
      for (int from = 0; from < x.width; from += OCTET) {
        read(from);
        EACH_OF_OCTET(j) level += g[j], tilt += g[j] * u[j];
      }
      level /= (float)x.width, tilt /= (float)x.width;
      read(column);
      octet sum = b.dstream.load(row, column);
      EACH_OF_OCTET(j) sum[j] += (g[j] - level - u[j] * tilt) * x.get(row, x.width + 1);
      use(row, column, sum);
    });
    add_rows(norm, x.width, [&](int row, int column) {
      return b.dnormed.get(row, column) * unit(row, x.get(row, column));
    });
    add_rows(norm + 1, x.width, [&](int row, int column) { return b.dnormed.get(row, column); });
    __syncthreads();
  }
};

/* A thread takes an octet of a row, either as a query or as a key and value. attention.cu has the
 * formulas. */
__device__ static void attention_gradient(const group &g) {
  const workbench &b = g.b;
  int width = b.x.width, size = b.head_size, octets = width / OCTET;
  float scale = rsqrtf((float)size);
  b.mixed.for_octets([&](int row, int column) {
    int head = column - column % size;
    *b.alongs.at(row, column / OCTET) =
        head_dot(size, b.dmixed.at(row, head), b.mixed.at(row, head));
  });
  __syncthreads();
  for (int i = threadIdx.x; i < 2 * b.x.rows * octets; i += TEAM) {
    bool as_key = i >= b.x.rows * octets;
    int row = i / octets % b.x.rows, column = i % octets * OCTET;
    int head = column - column % size, first = row - row % b.tokens;
    octet dscorer = {}, dvalue = {};
    for (int other = first; other < first + b.tokens && row < g.rows; other++) {
      int query = as_key ? other : row, key = as_key ? row : other;
      float score = scale * head_dot(size, b.qkv.at(query, head), b.qkv.at(key, width + head));
      float share = __expf(score - b.log_sums.get(query, column / OCTET));
      float dshare = head_dot(size, b.dmixed.at(query, head), b.qkv.at(key, 2 * width + head));
      float dscore = share * (dshare - b.alongs.get(query, column / OCTET)) * scale;
      octet scorer = b.qkv.load(other, as_key ? column : width + column);
      EACH_OF_OCTET(j) dscorer[j] += dscore * scorer[j];
      if (!as_key) continue;
      octet dmixed = b.dmixed.load(other, column);
      EACH_OF_OCTET(j) dvalue[j] += share * dmixed[j];
    }
    b.dqkv.store(row, as_key ? width + column : column, dscorer);
    if (as_key) b.dqkv.store(row, 2 * width + column, dvalue);
  }
  __syncthreads();
}

__device__ static void run_backward(const group &g, share sums, const matrix &grad,
                                    const matrix &dx) {
  const workbench &b = g.b;
  auto set_dstream = [&](int row, int column, const octet &value) {
    b.dstream.store(row, column, value);
    b.rounded.store(row, column, value);
  };
  auto into = [](const auto &to) {
    return [&](int row, int column, float first, float second) {
      to.set_pair(row, column, first, second);
    };
  };
  b.dstream.for_octets([&](int row, int column) {
    set_dstream(row, column,
                g.result_row(row) < 0 ? octet{} : grad.load(g.result_row(row), column));
  });
  run_to_hidden<true>(g);
  sums.through(DOWN, b.rounded, b.hidden, [&](int row, int column, float first, float second) {
    b.slopes.set_pair(row, column, first * b.slopes.get(row, column),
                      second * b.slopes.get(row, column + 1));
  });
  sums.through(UP, b.slopes, b.normed2, into(b.dnormed));
  sums.through_norm(HM_BLOCK_NORM2, b.stream, set_dstream);
  sums.through(OUT, b.rounded, b.mixed, into(b.dmixed));
  attention_gradient(g);
  sums.through(QKV, b.dqkv, b.normed1, into(b.dnormed));
  sums.through_norm(HM_BLOCK_NORM1, b.x, [&](int row, int column, const octet &value) {
    if (dx.data && row < g.rows) dx.store(g.input_row(row), column, value);
  });
}

struct destinations {
  float *data[INPUTS];
  int start[INPUTS + 1];
};

bool small_block_backward(hm_call *call) {
  workbench b = workbench_for(call);
  grid shape = grid_for(b, b.backward_bytes);
  matrix shares = scratch_matrix(call, shape.blocks.x, b.start[INPUTS]);
  matrix grad = matrix_of(call->grad), dx = matrix_of(call->grad_in[HM_BLOCK_X]);
  launch<TEAM>(shape, [=] __device__() {
    stage_parameters(b);
    float *own = (float *)shares.data + blockIdx.x * shares.width;
    for (int number = blockIdx.x; number * b.samples < b.batch; number += gridDim.x)
      run_backward(group(b, number), {b, own, number != (int)blockIdx.x}, grad, dx);
  });

  destinations to;
  memcpy(to.start, b.start, sizeof to.start);
  for (int i = 0; i < INPUTS; i++) to.data[i] = floats(call->grad_in[i]);
  return sum_rows_into(call, shares, [=] __device__(int64_t column, const float *total) {
    int i = 1;
    while (column >= to.start[i + 1]) i++;
    if (to.data[i]) to.data[i][column - to.start[i]] = *total;
  });
}
