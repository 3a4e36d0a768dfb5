/* Multi-head attention and the pre-norm transformer block. */
#include "tensor/ops/attention.h"

#include "kernels/activation.h"
#include "tensor/ops/formula.h"

static bool check_heads(const hm_tensor *x, double heads) {
  return (heads >= 1 && hm_width(x) > 0 && hm_width(x) % (int64_t)heads == 0) ||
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

/* softmax(q k^T / sqrt(D / H)) v, head by head, over the keys that are `visible`, or all. */
static hm_tensor *attend(const hm_call *call, hm_tensor *const *qkv, hm_tensor *visible) {
  if (hm_failed()) return NULL;
  int64_t heads = (int64_t)call->attr[0];
  hm_tensor *scale = number(call, sqrt((double)heads / (double)qkv[0]->size[2]));
  hm_tensor *q = mul(split_heads(qkv[0], heads), scale);
  hm_tensor *scores = matmul(q, transpose(split_heads(qkv[1], heads), 3, 4));
  if (visible) scores = where(visible, scores, number(call, -INFINITY));
  hm_tensor *p = HM_OP("softmax", .in = {scores}, .attr = {-1});
  return reshape(transpose(matmul(p, split_heads(qkv[2], heads)), 2, 3), qkv[0]);
}

static hm_tensor *attention_composed(const hm_call *call) { return attend(call, call->in, NULL); }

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

/* qkv: [N, 3 D], the tokens of B sequences; starts: [B + 1], each one's first token and then N + 1.
 * A sequence has 1 to `longest` tokens. The result is [N, D], or [B, D] with `first_only`. */
static bool packed_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("qkv", out, 2) || !expect_dims("starts", call->in[1], 1) ||
      !expect_range("longest", call->attr[HM_PACKED_LONGEST], 1, 1 << 20))
    return false;
  int64_t sequences = call->in[1]->size[0] - 1, tokens = out->size[0];
  if (out->size[1] % 3 != 0)
    return HM_FAIL("'qkv' must have shape [N, 3 D], got %s", HM_SHAPE(out));
  if (sequences < 0 || sequences > tokens ||
      (double)tokens > (double)sequences * call->attr[HM_PACKED_LONGEST])
    return HM_FAIL("%" PRId64 " tokens cannot be %" PRId64 " sequences of 1 to %g", tokens,
                   sequences, call->attr[HM_PACKED_LONGEST]);
  set_shape(out, SHAPE(call->attr[HM_BLOCK_FIRST_ONLY] ? sequences : tokens, out->size[1] / 3));
  return check_heads(out, call->attr[HM_BLOCK_HEADS]);
}

static hm_tensor *rows_at(hm_tensor *x, hm_tensor *index) {
  return HM_OP("index_select", .in = {x, index}, .attr = {1});
}

/* Pads each sequence to `longest` with copies of its first token, which no query sees. */
static hm_tensor *packed_composed(const hm_call *call) {
  hm_tensor *starts = call->in[1];
  bool first_only = call->attr[HM_BLOCK_FIRST_ONLY] != 0;
  int64_t count = starts->size[0] - 1, longest = (int64_t)call->attr[HM_PACKED_LONGEST];
  int64_t tokens = call->in[0]->size[0], width = call->in[0]->size[1] / 3;
  hm_tensor *first = unsqueeze(narrow(starts, 1, 1, count), 2), *steps = count_to(call, longest);
  hm_tensor *places = add(first, sub(steps, narrow(steps, 1, 1, 1))); /* [B, T] */
  hm_tensor *real = HM_OP("lt", .in = {places, unsqueeze(narrow(starts, 1, 2, count), 2)});
  hm_tensor *padded =
      rows_at(call->in[0], reshape(where(real, places, first), SHAPE(count * longest)));
  padded = reshape(padded, SHAPE(count, longest, 3 * width));
  hm_tensor *qkv[] = {narrow(narrow(padded, 2, 1, first_only ? 1 : longest), 3, 1, width),
                      narrow(padded, 3, 1 + width, width), narrow(padded, 3, 1 + 2 * width, width)};
  hm_tensor *mixed = attend(call, qkv, reshape(real, SHAPE(count, 1, 1, longest)));
  if (first_only) return reshape(mixed, SHAPE(count, width));
  return rows_at(
      reshape(mixed, SHAPE(count * longest, width)),
      HM_OP("nonzero", .in = {reshape(real, SHAPE(count * longest))}, .attr = {(double)tokens}));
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
    {"packed_attention", "qkv:f starts:i", "heads:i first_only:b longest:i", HM_SAVES_INPUTS,
     packed_shape, .composed = packed_composed},
    {"transformer_block",
     "x:f norm1:f norm1_bias:f qkv:f qkv_bias:f out:f out_bias:f "
     "norm2:f norm2_bias:f up:f up_bias:f down:f down_bias:f",
     "heads:i first_only:b=0 eps:f=1e-5", HM_SAVES_INPUTS, block_shape, .composed = block_composed},
    {0},
};
