/* Random ops. Each is a pure function of a stream (key, step, draw) and of each element's position,
 * which starts at `first`: a part of a batch gets what it would have got in the whole. */
#include "kernels/random.h"

#include "tensor/ops/formula.h"

#define STREAM "key:i step:i draw:i first:i "

double hm_random_key(double seed, const char *purpose) {
  uint64_t bits;
  memcpy(&bits, &seed, sizeof bits);
  philox4x32_ctr_t state = {{(uint32_t)bits, (uint32_t)(bits >> 32), 0, 0}};
  do state = philox4x32(state, ((philox4x32_key_t){{(unsigned char)*purpose, 0}}));
  while (*purpose++);
  return (double)(((uint64_t)state.v[0] << 32 | state.v[1]) >> 11);
}

static bool stream_shape(const hm_call *call, hm_tensor *out) {
  (void)out;
  return expect_range("key", call->attr[0], 0, 0x1p53) &&
         expect_range("step", call->attr[1], 0, UINT32_MAX) &&
         expect_range("draw", call->attr[2], 0, UINT32_MAX) &&
         expect_range("first", call->attr[3], 0, 0x1p53);
}

static bool integer_shape(const hm_call *call, hm_tensor *out) {
  return stream_shape(call, out) && expect_range("n", call->attr[HM_STREAM_ATTRS], 1, INT32_MAX) &&
         (out->dtype == HM_I32 || HM_FAIL("needs i32, got %s", hm_dtype_name(out->dtype)));
}

static bool chance_shape(const hm_call *call, hm_tensor *out) {
  return stream_shape(call, out) && expect_range("p", call->attr[HM_STREAM_ATTRS], 0, 1);
}

static void dropout_gradient(hm_call *call) {
  hm_arguments arguments = {.in = {call->grad}};
  memcpy(arguments.attr, call->attr, sizeof arguments.attr);
  call->grad_in[0] = hm_compose("dropout", &arguments);
}

static bool swap_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("table", call->in[0], 2) || !expect_dims("rows", call->in[1], 1)) return false;
  out->size[0] = call->in[1]->size[0];
  return chance_shape(call, out);
}

const hm_op hm_random_ops[] = {
    {"uniform", "x:f", STREAM, HM_UPDATES, .shape = stream_shape}, /* [0, 1) */
    {"normal", "x:f", STREAM, HM_UPDATES, .shape = stream_shape},
    {"randint", "x:a", STREAM "n:i", HM_UPDATES, .shape = integer_shape}, /* 1..n */
    /* A stretch of an endless sequence of permutations of 1..n. */
    {"shuffle", "x:a", STREAM "n:i", HM_UPDATES, .shape = integer_shape},
    {"dropout", "x:f", STREAM "p:f", 0, chance_shape, .gradient = dropout_gradient},
    /* The given rows, with each cell taken from a random row of its column with chance p. */
    {"swap_noise", "table:n rows:i", STREAM "p:f", .shape = swap_shape},
    {0},
};
