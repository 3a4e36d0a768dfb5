/* Optimiser updates, with gradient scaling and the weights' running average in the same pass.
 * Their arithmetic and the order of their arguments are in kernels/optimiser.h. */
#include "kernels/optimiser.h"

#include "tensor/ops/formula.h"

static bool update_shape(const hm_call *call, hm_tensor *out) {
  for (int i = HM_UPDATE_GRAD; i < call->inputs; i++)
    if (i != HM_UPDATE_SCALE && !expect_shape("each buffer", call->in[i], out)) return false;
  const hm_tensor *scale = call->in[HM_UPDATE_SCALE];
  return !scale || hm_count(scale) == 1 ||
         HM_FAIL("'scale' must be one number, got shape %s", HM_SHAPE(scale));
}

static bool adam_shape(const hm_call *call, hm_tensor *out) {
  return update_shape(call, out) && expect_positive("step", call->attr[HM_ADAM_STEP]);
}

static bool add_squares_shape(const hm_call *call, hm_tensor *out) {
  (void)call;
  return expect_dims("total", out, 0);
}

const hm_op hm_optimiser_ops[] = {
    {"sgd", "weight:f grad:f scale:f? average:w? velocity:w",
     "lr:f weight_decay:f average_rate:f momentum:f nesterov:b", HM_UPDATES, .shape = update_shape},
    {"adam", "weight:f grad:f scale:f? average:w? mean:w square:w",
     "lr:f weight_decay:f average_rate:f beta1:f beta2:f eps:f step:i decoupled:b", HM_UPDATES,
     .shape = adam_shape},
    /* total + sum(x^2), for the gradient's norm. */
    {"add_squares", "total:f x:f", "", HM_UPDATES, .shape = add_squares_shape},
    {0},
};
