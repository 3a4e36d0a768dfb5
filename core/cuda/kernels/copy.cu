/* Filling, converting and joining. */
#include "cuda/kernels/mapping.cuh"
#include "cuda/kernels/strided.cuh"

/* Serves both cast and copy: the last input goes into the result. */
static bool copy(hm_call *call) { return map(call, CONVERT, call->in + call->inputs - 1, 1); }

static bool to_index(hm_call *call) {
  const float *x = floats(call->in[0]);
  int32_t *index = integers(call->out);
  objection fraction(call, "indices and labels must be whole numbers, got %g");
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    index[i] = hm_to_integer(x[i], INT32_MIN, INT32_MAX);
    if ((float)index[i] != x[i]) fraction.raise(x[i]);
  });
}

static bool fill(hm_call *call) { return map(call, COUNT_UP, nullptr, 0, call->attr[0]); }

static bool arange(hm_call *call) {
  return map(call, COUNT_UP, nullptr, 0, call->attr[0], call->attr[1]);
}

/* Each row of the result takes columns start[i] to start[i + 1] - 1 from input i. */
struct pieces {
  const void *data[HM_MAX_INPUTS];
  int64_t start[HM_MAX_INPUTS + 1];
};

static bool cat(hm_call *call) {
  int64_t outer = hm_extent(call->out, 0, hm_axis(call, 0)), width = hm_count(call->out) / outer;
  pieces in = {};
  for (int i = 0; i < call->inputs; i++) {
    in.data[i] = hm_data(call->in[i]);
    in.start[i + 1] = in.start[i] + hm_count(call->in[i]) / outer;
  }
  void *out = hm_data(call->out);
  size_t bytes = hm_dtype_bytes(call->out->dtype);
  return for_each(hm_count(call->out), [=] __device__(int64_t at) {
    int64_t row = quotient(at, width), column = at - row * width;
    int i = 0;
    while (column >= in.start[i + 1]) i++;
    int64_t from = row * (in.start[i + 1] - in.start[i]) + column - in.start[i];
    store_bits(out, bytes, at, load_bits(in.data[i], bytes, from));
  });
}

const hm_kernel copy_kernels[] = {
    {"cast", copy},
    {"copy", copy},
    {"to_index", to_index},
    {"fill", fill},
    {"arange", arange},
    {"cat", cat},
    {},
};
