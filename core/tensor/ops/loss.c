/* Losses, one value a row. A row labelled 0 has no loss and no gradient. */
#include "tensor/ops/formula.h"

static bool labelled_rows_shape(const char *name, const hm_call *call, hm_tensor *out) {
  return expect_dims(name, out, 2) && expect_shape("labels", call->in[1], SHAPE(out->size[0])) &&
         set_shape(out, call->in[1]);
}

static bool cross_entropy_shape(const hm_call *call, hm_tensor *out) {
  return labelled_rows_shape("logits", call, out);
}

/* -log softmax(logits)[label] */
static hm_tensor *cross_entropy_composed(const hm_call *call) {
  hm_tensor *labels = call->in[1], one = {.device = call->device, .dtype = HM_I32};
  hm_tensor *index = unsqueeze(where(labels, labels, hm_full(&one, 1)), 2);
  hm_tensor *log_p = HM_OP("log_softmax", .in = {call->in[0]}, .attr = {2});
  hm_tensor *picked = reshape(HM_OP("gather", .in = {log_p, index}, .attr = {2}), labels);
  return where(labels, unary("neg", picked), number(call, 0));
}

static bool contrastive_shape(const hm_call *call, hm_tensor *out) {
  return labelled_rows_shape("z", call, out) && expect_positive("temperature", call->attr[0]);
}

/* Supervised contrast (Khosla et al., 2020), with s = z z^T / temperature:
 *   loss_i = logsumexp over others j of s_ij - mean over positives j of s_ij.
 * Others are the other labelled rows, or with `negatives_only` those of another class.
 * A row without a positive, or without any other, has no loss. */
static hm_tensor *contrastive_composed(const hm_call *call) {
  hm_tensor *z = call->in[0], *labels = call->in[1], *zero = number(call, 0);
  hm_tensor *position = count_to(call, z->size[0]), *column = unsqueeze(labels, 2);
  hm_tensor *labelled = HM_OP("gt", .in = {labels, zero});
  hm_tensor *pairs = mul(mul(labelled, unsqueeze(labelled, 2)),
                         HM_OP("ne", .in = {position, unsqueeze(position, 2)}));
  hm_tensor *positive = mul(pairs, HM_OP("eq", .in = {labels, column}));
  hm_tensor *others = call->attr[1] ? sub(pairs, positive) : pairs;

  hm_tensor *s = divide(matmul(z, transpose(z, 1, 2)), number(call, call->attr[0]));
  hm_tensor *spread =
      HM_OP("logsumexp", .in = {where(others, s, number(call, -1e30))}, .attr = {2});
  hm_tensor *positives = sum(positive, 2, false);
  hm_tensor *pull =
      divide(sum(mul(s, positive), 2, false), HM_OP("maximum", .in = {positives, number(call, 1)}));
  return where(mul(positives, sum(others, 2, false)), sub(spread, pull), zero);
}

const hm_op hm_loss_ops[] = {
    {"cross_entropy", "logits:f labels:i", "", HM_SAVES_INPUTS, cross_entropy_shape,
     .composed = cross_entropy_composed},
    {"contrastive", "z:f labels:i", "temperature:f=0.07 negatives_only:b=0", HM_SAVES_INPUTS,
     contrastive_shape, .composed = contrastive_composed},
    {0},
};
