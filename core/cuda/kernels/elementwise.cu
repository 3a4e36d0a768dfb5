/* Elementwise kernels. The op is an argument, so a few kernels serve them all. */
#include "kernels/elementwise.h"

#include "cuda/kernels/matrix.cuh"
#include "cuda/kernels/strided.cuh"

#define NAME(op, expression) op##_op,
enum operation { HM_UNARY_OPS(NAME) HM_ARITHMETIC_OPS(NAME) HM_COMPARISON_OPS(NAME) };

#define CASE(op, expression)                                                                       \
  case op##_op: return expression;

__device__ __noinline__ static float unary_result(operation op, float x) {
  switch (op) {
    HM_UNARY_OPS(CASE)
  default: return 0;
  }
}

template <class T> __device__ __noinline__ static T binary_result(operation op, T a, T b) {
  switch (op) {
    HM_ARITHMETIC_OPS(CASE)
    HM_COMPARISON_OPS(CASE)
  default: return 0;
  }
}

static bool unary(const hm_call *call, operation op) {
  const float *x = floats(call->in[0]);
  float *out = floats(call->out);
  return map_elements<float, 1>(
      call->out, call->in, [=] __device__(const int64_t *at) { return x[at[0]]; },
      [=] __device__(int64_t i, const int64_t *, float value) {
        out[i] = unary_result(op, value);
      });
}

/* Operands are 4 bytes, whichever their type. */
static bool binary(const hm_call *call, operation op) {
  const uint32_t *a = (uint32_t *)hm_data(call->in[0]), *b = (uint32_t *)hm_data(call->in[1]);
  void *out = hm_data(call->out);
  bool whole = call->in[0]->dtype == HM_I32, mask = call->out->dtype == HM_U8;
  auto read = [=] __device__(const int64_t *at) { return make_uint2(a[at[0]], b[at[1]]); };
  auto write = [=] __device__(int64_t i, const int64_t *, uint2 x) {
    if (whole) {
      double result = binary_result<double>(op, (int32_t)x.x, (int32_t)x.y);
      return hm_store(out, mask ? HM_U8 : HM_I32, i, result);
    }
    float result = binary_result(op, hm_bits_float(x.x), hm_bits_float(x.y));
    if (mask) ((uint8_t *)out)[i] = result != 0;
    else ((float *)out)[i] = result;
  };
  return map_elements<uint2, 2>(call->out, call->in, read, write);
}

static bool is_narrowed_whole(const hm_tensor *x, const hm_tensor *out) {
  return x->storage->narrowed && hm_same_shape(x, out) && hm_is_contiguous(x);
}

/* The sum of two narrowed tensors, such as the gradients that meet at a skip, stays narrow. */
static bool add(hm_call *call) {
  if (is_narrowed_whole(call->in[0], call->out) && is_narrowed_whole(call->in[1], call->out))
    return convert(result_matrix(call->out, true), matrix_of(call->in[0]), {},
                   matrix_of(call->in[1]));
  widen_arguments(call);
  return binary(call, add_op);
}

static bool where(hm_call *call) {
  const uint8_t *mask = (uint8_t *)hm_data(call->in[0]);
  const void *a = hm_data(call->in[1]), *b = hm_data(call->in[2]);
  void *out = hm_data(call->out);
  size_t bytes = hm_dtype_bytes(call->out->dtype);
  auto read = [=] __device__(const int64_t *at) {
    uint32_t if_set = load_bits(a, bytes, at[1]), if_clear = load_bits(b, bytes, at[2]);
    return mask[at[0]] ? if_set : if_clear;
  };
  return map_elements<uint32_t, 3>(
      call->out, call->in, read,
      [=] __device__(int64_t i, const int64_t *, uint32_t x) { store_bits(out, bytes, i, x); });
}

template <operation OP> static bool apply(hm_call *call) {
  return OP == add_op ? add(call) : call->inputs == 1 ? unary(call, OP) : binary(call, OP);
}

#define ENTRY(op, expression) {#op, apply<op##_op>},
const hm_kernel elementwise_kernels[] = {
    {"where", where},
    HM_UNARY_OPS(ENTRY) HM_ARITHMETIC_OPS(ENTRY) HM_COMPARISON_OPS(ENTRY){},
};
