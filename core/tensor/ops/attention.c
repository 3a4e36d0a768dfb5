/* Multi-head attention and the pre-norm transformer block. */
#include "tensor/ops/attention.h"

#include "kernels/activation.h"
#include "tensor/ops/formula.h"

static bool check_heads(const hm_tensor *x, double heads) {
  return (heads >= 1 && x->size[2] > 0 && x->size[2] % (int64_t)heads == 0) ||
         HM_FAIL("%g heads do not divide the width of shape %s", heads, HM_SHAPE(x));
}

/* q: [B, S, D]; k, v: [B, T, D]. */
static bool attention_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *k = call->in[1];
  return expect_dims("q", out, 3) && expect_dims("k", k, 3) &&
         expect_shape("k", k, SHAPE(out->size[0], k->size[1], out->size[2])) &&
         expect_shape("v", call->in[2], k) && check_heads(out, call->attr[0]);
}

/* [B, T, D] -> [B, H, T, D / H] */
static hm_tensor *split_heads(hm_tensor *x, int64_t heads) {
  return transpose(reshape(x, SHAPE(x->size[0], x->size[1], heads, x->size[2] / heads)), 2, 3);
}

/* softmax(q k^T / sqrt(D / H)) v, head by head. */
static hm_tensor *attention_composed(const hm_call *call) {
  int64_t heads = (int64_t)call->attr[0];
  hm_tensor *scale = number(call, sqrt((double)heads / (double)call->in[0]->size[2]));
  hm_tensor *q = mul(split_heads(call->in[0], heads), scale);
  hm_tensor *scores = matmul(q, transpose(split_heads(call->in[1], heads), 3, 4));
  hm_tensor *p = HM_OP("softmax", .in = {scores}, .attr = {-1});
  return reshape(transpose(matmul(p, split_heads(call->in[2], heads)), 2, 3), call->in[0]);
}

/* qkv: [B, T, 3 D], the queries, keys and values side by side. */
static bool self_attention_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("qkv", out, 3)) return false;
  if (out->size[1] == 0 || out->size[2] % 3 != 0)
    return HM_FAIL("'qkv' must have shape [B, T, 3 D] with some tokens, got %s", HM_SHAPE(out));
  out->size[2] /= 3;
  if (call->attr[1]) out->size[1] = 1;
  return check_heads(out, call->attr[0]);
}

static hm_tensor *self_attention_composed(const hm_call *call) {
  hm_tensor *qkv = call->in[0];
  int64_t width = qkv->size[2] / 3, queries = call->attr[1] ? 1 : qkv->size[1];
  hm_tensor *q = narrow(narrow(qkv, 2, 1, queries), 3, 1, width);
  hm_tensor *k = narrow(qkv, 3, 1 + width, width), *v = narrow(qkv, 3, 1 + 2 * width, width);
  return HM_OP("attention", .in = {q, k, v}, .attr = {call->attr[0]});
}

static bool expect_layer(const hm_call *call, int layer, const char *name, const hm_tensor *shape) {
  return expect_shape(name, call->in[layer], shape) &&
         expect_shape("bias", call->in[layer + 1], SHAPE(shape->size[0]));
}

static bool block_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("x", out, 3) || !expect_dims("up", call->in[HM_BLOCK_UP], 2) ||
      !check_heads(out, call->attr[HM_BLOCK_HEADS]))
    return false;
  if (out->size[1] == 0) return HM_FAIL("shape %s has no tokens", HM_SHAPE(out));
  if (call->attr[HM_BLOCK_FIRST_ONLY]) out->size[1] = 1;
  int64_t width = out->size[2], hidden = call->in[HM_BLOCK_UP]->size[0];
  return expect_layer(call, HM_BLOCK_NORM1, "norm1", SHAPE(width)) &&
         expect_layer(call, HM_BLOCK_QKV, "qkv", SHAPE(3 * width, width)) &&
         expect_layer(call, HM_BLOCK_OUT, "out", SHAPE(width, width)) &&
         expect_layer(call, HM_BLOCK_NORM2, "norm2", SHAPE(width)) &&
         expect_layer(call, HM_BLOCK_UP, "up", SHAPE(hidden, width)) &&
         expect_layer(call, HM_BLOCK_DOWN, "down", SHAPE(width, hidden)) &&
         expect_positive("eps", call->attr[HM_BLOCK_EPS]);
}

static hm_tensor *layer(const hm_call *call, const char *op, int weight, hm_tensor *x,
                        double attr) {
  return HM_OP(op, .in = {x, call->in[weight], call->in[weight + 1]}, .attr = {attr});
}

/* x += out(attention(qkv(norm1(x)))); x += down(gelu(up(norm2(x)))) */
static hm_tensor *block_composed(const hm_call *call) {
  hm_tensor *x = call->in[HM_BLOCK_X];
  bool first_only = call->attr[HM_BLOCK_FIRST_ONLY] != 0;
  double eps = call->attr[HM_BLOCK_EPS];

  hm_tensor *normed = layer(call, "layer_norm", HM_BLOCK_NORM1, x, eps);
  hm_tensor *qkv = layer(call, "linear", HM_BLOCK_QKV, normed, HM_IDENTITY);
  hm_tensor *mixed =
      HM_OP("self_attention", .in = {qkv}, .attr = {call->attr[HM_BLOCK_HEADS], first_only});
  x = add(first_only ? narrow(x, 2, 1, 1) : x,
          layer(call, "linear", HM_BLOCK_OUT, mixed, HM_IDENTITY));

  normed = layer(call, "layer_norm", HM_BLOCK_NORM2, x, eps);
  hm_tensor *hidden = layer(call, "linear", HM_BLOCK_UP, normed, HM_GELU);
  return add(x, layer(call, "linear", HM_BLOCK_DOWN, hidden, HM_IDENTITY));
}

const hm_op hm_attention_ops[] = {
    {"attention", "q:f k:f v:f", "heads:i=1", HM_SAVES_INPUTS, attention_shape,
     .composed = attention_composed},
    {"self_attention", "qkv:f", "heads:i=1 first_only:b=0", HM_SAVES_INPUTS, self_attention_shape,
     .composed = self_attention_composed},
    {"transformer_block",
     "x:f norm1:f norm1_bias:f qkv:f qkv_bias:f out:f out_bias:f "
     "norm2:f norm2_bias:f up:f up_bias:f down:f down_bias:f",
     "heads:i first_only:b=0 eps:f=1e-5", HM_SAVES_INPUTS, block_shape, .composed = block_composed},
    {0},
};
