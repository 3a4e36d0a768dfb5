/* Ops along one dimension: sums, extremes, order and softmax. */
#include "tensor/ops/formula.h"

static bool reduce_shape(const hm_call *call, hm_tensor *out) {
  out->size[hm_axis(call, 0)] = 1;
  if (!call->attr[1]) remove_axis(out, hm_axis(call, 0));
  return true;
}

/* A reduction's result or gradient, with the reduced dimension back in place. */
static hm_tensor *restored(const hm_call *call, hm_tensor *x) {
  return call->attr[1] ? x : unsqueeze(x, call->attr[0]);
}

static void sum_gradient(hm_call *call) {
  call->grad_in[0] = shaped_like("expand", restored(call, call->grad), call->in[0]);
}

static void logsumexp_gradient(hm_call *call) {
  hm_tensor *share = HM_OP("softmax", .in = {call->in[0]}, .attr = {call->attr[0]});
  call->grad_in[0] = mul(restored(call, call->grad), share);
}

static bool extreme_shape(const hm_call *call, hm_tensor *out) {
  if (out->size[hm_axis(call, 0)] == 0)
    return HM_FAIL("dimension %g of shape %s is empty", call->attr[0], HM_SHAPE(out));
  out->dtype = HM_I32;
  return reduce_shape(call, out);
}

static bool argsort_shape(const hm_call *call, hm_tensor *out) {
  (void)call;
  out->dtype = HM_I32;
  return true;
}

static void cumsum_gradient(hm_call *call) {
  call->grad_in[0] = HM_OP("cumsum", .in = {call->grad}, .attr = {call->attr[0], !call->attr[1]});
}

/* p (g - sum(p g)) */
static void softmax_gradient(hm_call *call) {
  hm_tensor *mean = sum(mul(call->out, call->grad), call->attr[0], true);
  call->grad_in[0] = mul(call->out, sub(call->grad, mean));
}

/* g - p sum(g) */
static void log_softmax_gradient(hm_call *call) {
  hm_tensor *total = sum(call->grad, call->attr[0], true);
  call->grad_in[0] = sub(call->grad, mul(unary("exp", call->out), total));
}

const hm_op hm_reduce_ops[] = {
    {"sum", "x:f", "dim:d keepdim:b=0", 0, reduce_shape, .gradient = sum_gradient},
    {"logsumexp", "x:f", "dim:d=-1 keepdim:b=0", HM_SAVES_INPUTS, reduce_shape,
     .gradient = logsumexp_gradient},
    /* The first of equals; NaN beats every number. */
    {"argmax", "x:n", "dim:d keepdim:b=0", .shape = extreme_shape},
    {"argmin", "x:n", "dim:d keepdim:b=0", .shape = extreme_shape},
    /* Stable; NaN is the largest. */
    {"argsort", "x:n", "dim:d=-1 descending:b=0", .shape = argsort_shape},
    {"cumsum", "x:n", "dim:d reverse:b=0", .gradient = cumsum_gradient},
    {"softmax", "x:f", "dim:d=-1", HM_SAVES_OUTPUT, .gradient = softmax_gradient},
    {"log_softmax", "x:f", "dim:d=-1", HM_SAVES_OUTPUT, .gradient = log_softmax_gradient},
    {0},
};
