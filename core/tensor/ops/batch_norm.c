/* Batch norm with its activation. */
#include "tensor/ops/batch_norm.h"

#include "tensor/ops/formula.h"

bool hm_check_norm(const hm_tensor *x, hm_tensor *const *in, const double *attr) {
  if (x->dims < 2) return HM_FAIL("needs rows of channels, got shape %s", HM_SHAPE(x));
  if (!in[HM_NORM_GAIN] || !in[HM_NORM_SHIFT] || !in[HM_NORM_RUNNING])
    return HM_FAIL("a norm needs 'gain', 'shift' and 'running' together");
  return expect_shape("gain", in[HM_NORM_GAIN], SHAPE(hm_width(x))) &&
         expect_shape("shift", in[HM_NORM_SHIFT], SHAPE(hm_width(x))) &&
         expect_shape("running", in[HM_NORM_RUNNING], SHAPE(2, hm_width(x))) &&
         expect_range("momentum", attr[HM_NORM_MOMENTUM], 0, 1) &&
         expect_positive("eps", attr[HM_NORM_EPS]) &&
         expect_range("slope", attr[HM_NORM_SLOPE], 0, 1);
}

static bool batch_norm_shape(const hm_call *call, hm_tensor *out) {
  return hm_check_norm(out, call->in + 1, call->attr);
}

static void move_towards(const hm_call *call, hm_tensor *running, hm_tensor *value) {
  bool was_enabled = hm_set_grad(false);
  hm_tensor *step = mul(sub(value, running), number(call, call->attr[HM_NORM_MOMENTUM]));
  HM_OP_INPLACE("add", .in = {running, step});
  hm_set_grad(was_enabled);
}

/* activation((x - mean) / sqrt(variance + eps) * gain + shift). The running variance is unbiased.
 */
static hm_tensor *batch_norm_composed(const hm_call *call) {
  hm_tensor *const *in = call->in + 1;
  double n = (double)hm_rows(call->in[0]);
  hm_tensor *x = reshape(call->in[0], SHAPE(hm_rows(call->in[0]), hm_width(call->in[0])));
  hm_tensor *mean = narrow(in[HM_NORM_RUNNING], 1, 1, 1);
  hm_tensor *variance = narrow(in[HM_NORM_RUNNING], 1, 2, 1);
  if (call->attr[HM_NORM_TRAINING] && n > 0) {
    hm_tensor *own_mean = divide(sum(x, 1, true), number(call, n)), *centred = sub(x, own_mean);
    hm_tensor *squares = sum(mul(centred, centred), 1, true);
    if (call->attr[HM_NORM_MOMENTUM] > 0) {
      move_towards(call, mean, own_mean);
      move_towards(call, variance, divide(squares, number(call, fmax(n - 1, 1))));
    }
    mean = own_mean;
    variance = divide(squares, number(call, n));
  }
  hm_tensor *deviation = unary("sqrt", add(variance, number(call, call->attr[HM_NORM_EPS])));
  hm_tensor *y = add(mul(divide(sub(x, mean), deviation), in[HM_NORM_GAIN]), in[HM_NORM_SHIFT]);
  hm_tensor *positive = HM_OP("gt", .in = {y, number(call, 0)});
  return reshape(where(positive, y, mul(y, number(call, call->attr[HM_NORM_SLOPE]))), call->in[0]);
}

const hm_op hm_batch_norm_ops[] = {
    {"batch_norm", "x:f gain:f shift:f running:w", HM_NORM_ATTRS, HM_SAVES_INPUTS, batch_norm_shape,
     .composed = batch_norm_composed},
    {0},
};
