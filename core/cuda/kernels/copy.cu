/* Filling, converting and joining. */
#include "cuda/kernels/strided.cuh"

/* Serves both cast and copy: the last input goes into the result. */
static bool copy(hm_call *call) {
  const hm_tensor *both[] = {call->in[call->inputs - 1], call->out};
  const void *from = hm_data(both[0]);
  void *to = hm_data(both[1]);
  hm_dtype from_type = both[0]->dtype, to_type = both[1]->dtype;
  size_t bytes = hm_dtype_bytes(to_type);
  if (from_type == to_type)
    return map_elements<uint32_t, 2>(
        call->out, both,
        [=] __device__(const int64_t *at) { return load_bits(from, bytes, at[0]); },
        [=] __device__(int64_t, const int64_t *at, uint32_t x) {
          store_bits(to, bytes, at[1], x);
        });
  return map_elements<double, 2>(
      call->out, both,
      [=] __device__(const int64_t *at) { return hm_load(from, from_type, at[0]); },
      [=] __device__(int64_t, const int64_t *at, double x) { hm_store(to, to_type, at[1], x); });
}

static bool to_index(hm_call *call) {
  const float *x = floats(call->in[0]);
  int32_t *index = integers(call->out);
  objection fraction(call, "indices and labels must be whole numbers, got %g");
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    index[i] = hm_to_integer(x[i], INT32_MIN, INT32_MAX);
    if ((float)index[i] != x[i]) fraction.raise(x[i]);
  });
}

static bool count_from(const hm_call *call, double first, double step) {
  void *out = hm_data(call->out);
  hm_dtype dtype = call->out->dtype;
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    hm_store(out, dtype, i, step == 0 ? first : first + (double)i * step);
  });
}

static bool fill(hm_call *call) { return count_from(call, call->attr[0], 0); }
static bool arange(hm_call *call) { return count_from(call, call->attr[0], call->attr[1]); }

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
