/* The first layers of models for tables. */
#include "tensor/ops/columns.h"

#include "tensor/ops/formula.h"

/* [B, c] -> [B, c, D] */
static hm_tensor *look_up(hm_tensor *table, hm_tensor *codes) {
  hm_tensor *flat = reshape(codes, SHAPE(hm_count(codes)));
  hm_tensor *rows = HM_OP("index_select", .in = {table, flat}, .attr = {1});
  return reshape(rows, SHAPE(codes->size[0], codes->size[1], table->size[1]));
}

static bool embedding_sum_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *codes = call->in[1], *table = call->in[2];
  return expect_dims("codes", codes, 2) && expect_dims("table", table, 2) &&
         expect_shape("x", out, SHAPE(codes->size[0], table->size[1]));
}

/* x + the sum of each row's embeddings: a linear layer on one-hot columns. */
static hm_tensor *embedding_sum_composed(const hm_call *call) {
  hm_tensor *y = add(call->in[0], sum(look_up(call->in[2], call->in[1]), 2, false));
  return call->attr[0] ? unary("relu", y) : y;
}

static bool tokens_shape(const hm_call *call, hm_tensor *out) {
  hm_tensor *const *in = call->in;
  if (!expect_dims("numbers", in[HM_TOKENS_NUMBERS], 2) ||
      !expect_dims("codes", in[HM_TOKENS_CODES], 2) ||
      !expect_dims("table", in[HM_TOKENS_TABLE], 2))
    return false;
  if (!in[HM_TOKENS_MISSING] != !in[HM_TOKENS_ABSENT])
    return HM_FAIL("'missing' and 'absent' go together");
  int64_t rows = out->size[0], n = out->size[1], c = in[HM_TOKENS_CODES]->size[1];
  int64_t width = in[HM_TOKENS_TABLE]->size[1];
  return expect_shape("scale", in[HM_TOKENS_SCALE], SHAPE(n, width)) &&
         expect_shape("codes", in[HM_TOKENS_CODES], SHAPE(rows, c)) &&
         expect_shape("class", in[HM_TOKENS_CLASS], SHAPE(width)) &&
         expect_shape("position", in[HM_TOKENS_POSITION], SHAPE(1 + n + c, width)) &&
         expect_shape("missing", in[HM_TOKENS_MISSING], SHAPE(rows, n)) &&
         expect_shape("absent", in[HM_TOKENS_ABSENT], SHAPE(n, width)) &&
         set_shape(out, SHAPE(rows, 1 + n + c, width));
}

/* [class, number * scale ..., table[code] ...] + position */
static hm_tensor *tokens_composed(const hm_call *call) {
  hm_tensor *const *in = call->in;
  hm_tensor *numeric = mul(unsqueeze(in[HM_TOKENS_NUMBERS], 3), in[HM_TOKENS_SCALE]);
  if (in[HM_TOKENS_MISSING])
    numeric = add(numeric, mul(unsqueeze(in[HM_TOKENS_MISSING], 3), in[HM_TOKENS_ABSENT]));
  hm_tensor *class =
      shaped_like("expand", in[HM_TOKENS_CLASS], SHAPE(in[HM_TOKENS_NUMBERS]->size[0], 1, -1));
  hm_tensor *categorical = look_up(in[HM_TOKENS_TABLE], in[HM_TOKENS_CODES]);
  return add(HM_OP("cat", .in = {class, numeric, categorical}, .attr = {2}),
             in[HM_TOKENS_POSITION]);
}

const hm_op hm_column_ops[] = {
    {"embedding_sum", "x:f codes:i table:f", "relu:b=0", HM_SAVES_INPUTS | HM_SAVES_OUTPUT,
     embedding_sum_shape, .composed = embedding_sum_composed},
    {"column_tokens", "numbers:f scale:f codes:i table:f class:f position:f missing:f? absent:f?",
     "", HM_SAVES_INPUTS, tokens_shape, .composed = tokens_composed},
    {0},
};
