/* Normalisation along the last dimension. */
#include "tensor/ops/formula.h"

static bool norm_shape(const hm_call *call, hm_tensor *out) {
  if (out->dims == 0) return HM_FAIL("needs at least one dimension");
  return expect_shape("weight", call->in[1], SHAPE(hm_width(out))) &&
         expect_shape("bias", call->in[2], SHAPE(hm_width(out))) &&
         expect_positive("eps", call->attr[0]);
}

/* (x - mean) / sqrt(variance + eps) * weight + bias */
static hm_tensor *layer_norm_composed(const hm_call *call) {
  hm_tensor *x = call->in[0], *n = number(call, (double)hm_width(x));
  hm_tensor *centred = sub(x, divide(sum(x, -1, true), n));
  hm_tensor *variance = divide(sum(mul(centred, centred), -1, true), n);
  hm_tensor *unit = divide(centred, unary("sqrt", add(variance, number(call, call->attr[0]))));
  return add(mul(unit, call->in[1]), call->in[2]);
}

/* x / max(|x|, eps) */
static hm_tensor *normalize_composed(const hm_call *call) {
  hm_tensor *x = call->in[0], *least = number(call, call->attr[0] * call->attr[0]);
  return divide(x, unary("sqrt", HM_OP("maximum", .in = {sum(mul(x, x), -1, true), least})));
}

const hm_op hm_norm_ops[] = {
    {"layer_norm", "x:f weight:f bias:f", "eps:f=1e-5", HM_SAVES_INPUTS, norm_shape,
     .composed = layer_norm_composed},
    {"normalize", "x:f", "eps:f=1e-12", HM_SAVES_INPUTS, norm_shape,
     .composed = normalize_composed},
    {0},
};
