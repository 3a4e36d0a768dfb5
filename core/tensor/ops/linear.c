/* Matrix products and the linear layer. */
#include "kernels/activation.h"
#include "tensor/ops/formula.h"

/* [..., M, K] x [..., K, N]; the leading dimensions broadcast. */
static bool matmul_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *a = call->in[0], *b = call->in[1];
  if (a->dims < 2 || b->dims < 2)
    return HM_FAIL("needs matrices, got shapes %s and %s", HM_SHAPE(a), HM_SHAPE(b));
  if (hm_width(a) != b->size[b->dims - 2])
    return HM_FAIL("inner sizes %" PRId64 " and %" PRId64 " differ, in shapes %s and %s",
                   hm_width(a), b->size[b->dims - 2], HM_SHAPE(a), HM_SHAPE(b));
  hm_tensor batch = *b;
  batch.dims -= 2;
  out->dims -= 2;
  if (!broadcast(out, &batch)) return false;
  out->size[out->dims++] = a->size[a->dims - 2];
  out->size[out->dims++] = hm_width(b);
  return true;
}

static void matmul_gradient(hm_call *call) {
  if (call->needs[0]) call->grad_in[0] = matmul(call->grad, transpose(call->in[1], -1, -2));
  if (call->needs[1]) call->grad_in[1] = matmul(transpose(call->in[0], -1, -2), call->grad);
}

/* activation(x W^T + b); x: [..., K], W: [N, K], b: [N]. */
static bool linear_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *x = call->in[0], *weight = call->in[1];
  if (!expect_dims("weight", weight, 2)) return false;
  if (x->dims == 0 || hm_width(x) != weight->size[1])
    return HM_FAIL("a weight of shape %s takes %" PRId64 " features, but the input has shape %s",
                   HM_SHAPE(weight), weight->size[1], HM_SHAPE(x));
  out->size[out->dims - 1] = weight->size[0];
  return expect_shape("bias", call->in[2], SHAPE(weight->size[0])) &&
         expect_range("activation", call->attr[0], HM_IDENTITY, HM_GELU);
}

static hm_tensor *linear_composed(const hm_call *call) {
  hm_tensor *x = call->in[0], shape = *x;
  shape.size[shape.dims - 1] = call->in[1]->size[0];
  hm_tensor *y = matmul(reshape(x, SHAPE(hm_rows(x), hm_width(x))), transpose(call->in[1], 1, 2));
  if (call->in[2]) y = add(y, call->in[2]);
  if (call->attr[0] != HM_IDENTITY) y = unary(call->attr[0] == HM_RELU ? "relu" : "gelu", y);
  return reshape(y, &shape);
}

const hm_op hm_linear_ops[] = {
    {"matmul", "a:f b:f", "", HM_STRIDED | HM_SAVES_INPUTS, matmul_shape,
     .gradient = matmul_gradient},
    {"linear", "x:f weight:f bias:f?", "activation:i=0", HM_SAVES_INPUTS | HM_SAVES_OUTPUT,
     linear_shape, .composed = linear_composed},
    {0},
};
