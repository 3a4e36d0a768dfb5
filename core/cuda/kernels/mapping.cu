/* A loss is dozens of ops on a few hundred numbers each, and a launch costs more than such an op.
 * Consecutive small ones are gathered, and one block runs them in turn. */
#include "cuda/kernels/mapping.cuh"

#include "cuda/kernels/strided.cuh"

enum { RESULT = 3, TENSORS }; /* up to three operands, then the result */

#define CASE(op, expression)                                                                       \
  case op##_op: return expression;

__device__ static float unary_result(operation op, float x) {
  switch (op) {
    HM_UNARY_OPS(CASE)
  default: return 0;
  }
}

template <class T> __device__ static T binary_result(operation op, T a, T b) {
  switch (op) {
    HM_ARITHMETIC_OPS(CASE)
    HM_COMPARISON_OPS(CASE)
  default: return 0;
  }
}

struct operands {
  uint32_t bits[RESULT];
};

struct mapping {
  void *data[TENSORS];
  double first, step;
  uint8_t dtype[TENSORS], bytes[TENSORS];
  operation op;

  template <class Index> __device__ operands read(const Index *at) const {
    operands x = {};
    UNROLLED for (int t = 0; t < RESULT; t++) if (data[t]) x.bits[t] =
        load_bits(data[t], bytes[t], at[t]);
    return x;
  }
};

__device__ __noinline__ static void finish(const mapping &m, int64_t i, int64_t at, operands x) {
  void *out = m.data[RESULT];
  hm_dtype from = (hm_dtype)m.dtype[0], to = (hm_dtype)m.dtype[RESULT];
  float a = hm_bits_float(x.bits[0]), b = hm_bits_float(x.bits[1]);
  if (m.op == COUNT_UP) {
    hm_store(out, to, at, m.step == 0 ? m.first : m.first + (double)i * m.step);
  } else if (m.op == CHOOSE) {
    store_bits(out, m.bytes[RESULT], at, x.bits[0] ? x.bits[1] : x.bits[2]);
  } else if (m.op == CONVERT && from == to) {
    store_bits(out, m.bytes[RESULT], at, x.bits[0]);
  } else if (m.op == CONVERT) {
    float real = from == HM_BF16 ? hm_from_bf16((uint16_t)x.bits[0]) : a;
    hm_store(out, to, at, from == HM_I32 || from == HM_U8 ? (double)(int32_t)x.bits[0] : real);
  } else if (from == HM_I32) {
    hm_store(out, to, at, binary_result<double>(m.op, (int32_t)x.bits[0], (int32_t)x.bits[1]));
  } else {
    float result = m.data[1] ? binary_result(m.op, a, b) : unary_result(m.op, a);
    if (to == HM_U8) ((uint8_t *)out)[at] = result != 0;
    else ((float *)out)[at] = result;
  }
}

/* A thread takes several elements, and reads them all first, to keep the memory busy. */
static bool map_large(mapping m, strided<TENSORS> walk, int64_t count) {
  enum { EACH = 4 };
  int64_t threads = count < 1 << 16 ? count : round_up(hm_ceil_div(count, EACH), WARP);
  return for_each(threads, [=] __device__(int64_t first) {
    operands x[EACH] = {};
    int64_t at[EACH][TENSORS] = {};
    UNROLLED for (int j = 0; j < EACH; j++) {
      if (first + j * threads >= count) break;
      walk.locate(first + j * threads, at[j]);
      x[j] = m.read(at[j]);
    }
    UNROLLED for (int j = 0; j < EACH; j++) {
      if (first + j * threads < count) finish(m, first + j * threads, at[j][RESULT], x[j]);
    }
  });
}

/* ---- Small tensors of at most two strides ---- */

enum { MOST_STEPS = 16, TEAM = 512 };

struct small_mapping : mapping {
  unsigned count, width;
  unsigned across[TENSORS], down[TENSORS];
};

static struct program {
  small_mapping steps[MOST_STEPS];
  int length;
} gathered;

__device__ static void run_step(const small_mapping &m) {
  double total = 0;
  for (unsigned i = threadIdx.x; i < m.count; i += TEAM) {
    unsigned at[TENSORS];
    UNROLLED for (int t = 0; t < TENSORS; t++) at[t] =
        i / m.width * m.down[t] + i % m.width * m.across[t];
    operands x = m.read(at);
    if (m.op == TOTAL) total += hm_bits_float(x.bits[0]);
    else finish(m, i, at[RESULT], x);
  }
  if (m.op != TOTAL) return;
  total = block_sum(total);
  if (threadIdx.x == 0) *(float *)m.data[RESULT] = (float)total;
}

/* The steps are first copied to shared memory together: a kernel's parameters are slow to come. */
static bool launch_program() {
  program p = gathered;
  return launch<TEAM>({1}, [=] __device__() {
    __shared__ small_mapping steps[MOST_STEPS];
    if (warp_number() < p.length && lane_number() == 0)
      steps[warp_number()] = p.steps[warp_number()];
    for (int i = 0; i < p.length; i++) {
      __syncthreads();
      run_step(steps[i]);
    }
  });
}

static bool is_small(const strided<TENSORS> &walk, int64_t count) {
  bool small = count <= SMALL_TENSOR && walk.dims <= 2;
  for (int t = 0; t < TENSORS; t++)
    small &= walk.size[0] * walk.stride[0][t] + walk.size[1] * walk.stride[1][t] <= UINT32_MAX;
  return small;
}

bool map(const hm_call *call, operation op, hm_tensor *const *in, int inputs, double first,
         double step) {
  const hm_tensor none = {}, *tensors[TENSORS] = {&none, &none, &none, call->out};
  small_mapping m = {{{}, first, step, {}, {}, op}};
  for (int t = 0; t < TENSORS; t++) {
    if (t < inputs) tensors[t] = in[t];
    else if (t != RESULT) continue;
    m.data[t] = hm_data(tensors[t]);
    m.dtype[t] = tensors[t]->dtype, m.bytes[t] = (uint8_t)hm_dtype_bytes(tensors[t]->dtype);
  }
  if (op == TOTAL) tensors[RESULT] = &none;
  const hm_tensor *shape = op == TOTAL ? in[0] : call->out;
  strided<TENSORS> walk(shape, tensors);
  if (!is_small(walk, hm_count(shape))) return map_large(m, walk, hm_count(shape));

  m.count = (unsigned)hm_count(shape), m.width = walk.dims ? (unsigned)walk.size[0] : 1;
  for (int t = 0; t < TENSORS; t++)
    m.across[t] = (unsigned)walk.stride[0][t], m.down[t] = (unsigned)walk.stride[1][t];
  if (!is_gathering(launch_program) || gathered.length == MOST_STEPS) {
    if (!flush()) return false;
    gathered.length = 0;
  }
  gathered.steps[gathered.length++] = m;
  return gather(call, launch_program);
}
