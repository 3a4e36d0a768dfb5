/* The small transformer block's backward pass. One kernel repeats the forward pass and leaves each
 * block's share of the parameters' gradients, and a second adds those up. */
#include "cuda/kernels/small_block.cuh"
#include "cuda/kernels/workbench.cuh"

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
