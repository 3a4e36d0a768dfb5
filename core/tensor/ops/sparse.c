/* Sums over compressed sparse rows, and the layer of a graph network. Row r of the matrix S has a 1
 * in columns[offsets[r]], ..., columns[offsets[r + 1] - 1]. Without `columns` they are 1, 2, 3,
 * ..., which pools runs of rows. Kernels check the indices before they write anything. */
#include "tensor/ops/sparse.h"

#include "tensor/ops/formula.h"

static bool expect_offsets(const char *name, const hm_tensor *offsets) {
  return expect_dims(name, offsets, 1) && (offsets->size[0] > 0 || HM_FAIL("'%s' is empty", name));
}

static bool expect_sparse(const hm_call *call) {
  return expect_dims("x", call->in[0], 2) && expect_offsets("offsets", call->in[1]) &&
         (!call->in[2] || expect_dims("columns", call->in[2], 1));
}

/* S x */
static bool sum_shape(const hm_call *call, hm_tensor *out) {
  return expect_sparse(call) && set_shape(out, SHAPE(call->in[1]->size[0] - 1, hm_width(out)));
}

static void sum_gradient(hm_call *call) {
  call->grad_in[0] = HM_OP("sparse_spread", .in = {call->grad, call->in[1], call->in[2]},
                           .attr = {(double)call->in[0]->size[0]});
}

/* S^T x, where S has `rows` columns. */
static bool spread_shape(const hm_call *call, hm_tensor *out) {
  return expect_sparse(call) && expect_shape("offsets", call->in[1], SHAPE(out->size[0] + 1)) &&
         expect_range("rows", call->attr[0], 0, INT32_MAX - 1) &&
         set_shape(out, SHAPE((int64_t)call->attr[0], hm_width(out)));
}

static void spread_gradient(hm_call *call) {
  call->grad_in[0] = HM_OP("sparse_sum", .in = {call->grad, call->in[1], call->in[2]});
}

static bool expect_graphs(hm_tensor *const *in) {
  if (!in[HM_LAYER_STARTS] || !in[HM_LAYER_OFFSETS] || !in[HM_LAYER_NEIGHBOURS])
    return HM_FAIL("mixing needs 'starts', 'offsets' and 'neighbours'");
  return expect_offsets("starts", in[HM_LAYER_STARTS]) &&
         expect_shape("offsets", in[HM_LAYER_OFFSETS], SHAPE(in[HM_LAYER_X]->size[0] + 1)) &&
         expect_dims("neighbours", in[HM_LAYER_NEIGHBOURS], 1);
}

static bool layer_shape(const hm_call *call, hm_tensor *out) {
  hm_tensor *const *in = call->in, *const *norm = in + HM_LAYER_NORM;
  const hm_tensor *x = in[HM_LAYER_X], *weight = in[HM_LAYER_WEIGHT];
  if (!expect_dims("x", x, 2) || !expect_dims("weight", weight, 2)) return false;
  out->size[1] = call->attr[HM_LAYER_RESIDUAL] ? x->size[1] : weight->size[0];
  bool has_norm = norm[HM_NORM_GAIN] || norm[HM_NORM_SHIFT] || norm[HM_NORM_RUNNING];
  return expect_shape("weight", weight, SHAPE(out->size[1], x->size[1])) &&
         expect_shape("bias", in[HM_LAYER_BIAS], SHAPE(out->size[1])) &&
         (!has_norm || hm_check_norm(x, norm, call->attr + HM_LAYER_NORM_ATTRS)) &&
         expect_range("mixing", call->attr[HM_LAYER_MIXING], HM_MIX_NONE, HM_MIX_SYMMETRIC) &&
         (call->attr[HM_LAYER_MIXING] == HM_MIX_NONE || expect_graphs(in));
}

/* M h. The arcs are two inputs, from `first`. */
static hm_tensor *mixed(const hm_call *call, hm_tensor *h, int first) {
  hm_tensor *offsets = call->in[first], *root = NULL;
  if (call->attr[HM_LAYER_MIXING] == HM_MIX_NONE) return h;
  if (call->attr[HM_LAYER_MIXING] == HM_MIX_SYMMETRIC) {
    int64_t nodes = offsets->size[0] - 1;
    hm_tensor *degree = sub(narrow(offsets, 1, 2, nodes), narrow(offsets, 1, 1, nodes));
    root = unsqueeze(unary("sqrt", add(degree, number(call, 1))), 2);
    h = divide(h, root);
  }
  h = add(h, HM_OP("sparse_sum", .in = {h, offsets, call->in[first + 1]}));
  return root ? divide(h, root) : h;
}

/* relu(M norm(x) W^T + b), and perhaps + x. */
static hm_tensor *layer_composed(const hm_call *call) {
  hm_tensor *const *in = call->in, *h = in[HM_LAYER_X], *bias = in[HM_LAYER_BIAS];
  if (in[HM_LAYER_NORM]) {
    const double *attr = call->attr + HM_LAYER_NORM_ATTRS;
    h = HM_OP("batch_norm",
              .in = {h, in[HM_LAYER_NORM], in[HM_LAYER_NORM + 1], in[HM_LAYER_NORM + 2]},
              .attr = {attr[0], attr[1], attr[2], attr[3]});
  }
  bool bias_first = call->attr[HM_LAYER_BIAS_FIRST];
  h = HM_OP("linear", .in = {h, in[HM_LAYER_WEIGHT], bias_first ? bias : NULL});
  h = mixed(call, h, HM_LAYER_OFFSETS);
  h = unary("relu", bias && !bias_first ? add(h, bias) : h);
  return call->attr[HM_LAYER_RESIDUAL] ? add(in[HM_LAYER_X], h) : h;
}

static bool lookup_shape(const hm_call *call, hm_tensor *out) {
  hm_tensor *const *in = call->in, *table = in[HM_LOOKUP_TABLE], *codes = in[HM_LOOKUP_CODES];
  return expect_dims("table", table, 2) && expect_dims("codes", codes, 1) &&
         expect_shape("offsets", in[HM_LOOKUP_OFFSETS], SHAPE(codes->size[0] + 1)) &&
         expect_dims("neighbours", in[HM_LOOKUP_NEIGHBOURS], 1) &&
         expect_shape("bias", in[HM_LOOKUP_BIAS], SHAPE(table->size[1])) &&
         expect_shape("skip", in[HM_LOOKUP_SKIP], table) &&
         expect_range("mixing", call->attr[HM_LAYER_MIXING], HM_MIX_SUM, HM_MIX_SYMMETRIC) &&
         set_shape(out, SHAPE(codes->size[0], table->size[1]));
}

static hm_tensor *looked_up(const hm_call *call, int table) {
  return HM_OP("index_select", .in = {call->in[table], call->in[HM_LOOKUP_CODES]}, .attr = {1});
}

/* relu(M table[codes] + b), and perhaps + skip[codes]: a layer on nodes that repeat a few rows. */
static hm_tensor *lookup_composed(const hm_call *call) {
  hm_tensor *h = mixed(call, looked_up(call, HM_LOOKUP_TABLE), HM_LOOKUP_OFFSETS);
  h = unary("relu", call->in[HM_LOOKUP_BIAS] ? add(h, call->in[HM_LOOKUP_BIAS]) : h);
  return call->in[HM_LOOKUP_SKIP] ? add(looked_up(call, HM_LOOKUP_SKIP), h) : h;
}

const hm_op hm_sparse_ops[] = {
    {"sparse_sum", "x:f offsets:i columns:i?", "", HM_SAVES_INPUTS, sum_shape,
     .gradient = sum_gradient},
    {"sparse_spread", "x:f offsets:i columns:i?", "rows:i", HM_SAVES_INPUTS, spread_shape,
     .gradient = spread_gradient},
    {"graph_layer",
     "x:f weight:f bias:f? gain:f? shift:f? running:w? starts:i? offsets:i? neighbours:i?",
     "mixing:i=0 residual:b=0 bias_first:b=0 " HM_NORM_ATTRS, HM_SAVES_INPUTS, layer_shape,
     .composed = layer_composed},
    {"graph_lookup", "table:f codes:i offsets:i neighbours:i bias:f? skip:f?", "mixing:i=2",
     HM_SAVES_INPUTS, lookup_shape, .composed = lookup_composed},
    {0},
};
