/* Reading and writing by index. Kernels check the indices' range before they write anything. */
#include "tensor/ops/formula.h"

static bool select_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("index", call->in[1], 1)) return false;
  out->size[hm_axis(call, 0)] = call->in[1]->size[0];
  return true;
}

static bool gather_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *index = call->in[1];
  int axis = hm_axis(call, 0);
  if (index->dims == out->dims) out->size[axis] = index->size[axis];
  return hm_same_shape(index, out) ||
         HM_FAIL("the index, of shape %s, must match shape %s outside dimension %d",
                 HM_SHAPE(index), HM_SHAPE(call->in[0]), axis + 1);
}

/* The source of a write has the shape that the matching read gives. */
static bool write_shape(const hm_call *call, bool (*read_shape)(const hm_call *, hm_tensor *)) {
  hm_tensor read = *call->in[0];
  if (call->attr[1] && read.dtype != HM_F32 && read.dtype != HM_I32)
    return HM_FAIL("sums need f32 or i32, got %s", hm_dtype_name(read.dtype));
  if (!read_shape(call, &read) || !expect_shape("source", call->in[2], &read)) return false;
  return hm_count(call->in[0]) > 0 || hm_count(&read) == 0 ||
         HM_FAIL("dimension %g of shape %s is empty", call->attr[0], HM_SHAPE(call->in[0]));
}

static bool put_shape(const hm_call *call, hm_tensor *out) {
  (void)out;
  return write_shape(call, select_shape);
}

static bool scatter_shape(const hm_call *call, hm_tensor *out) {
  (void)out;
  return write_shape(call, gather_shape);
}

static void read_gradient(hm_call *call, const char *write) {
  call->grad_in[0] = zeros_like(call->in[0]);
  HM_OP_INPLACE(write, .in = {call->grad_in[0], call->in[1], call->grad},
                .attr = {call->attr[0], true});
}

static void write_gradient(hm_call *call, const char *read, const char *write) {
  call->grad_in[0] = call->grad;
  if (call->needs[0] && !call->attr[1])
    call->grad_in[0] = HM_OP(write, .in = {call->grad, call->in[1], zeros_like(call->in[2])},
                             .attr = {call->attr[0]});
  if (call->needs[2])
    call->grad_in[2] = HM_OP(read, .in = {call->grad, call->in[1]}, .attr = {call->attr[0]});
}

static void select_gradient(hm_call *call) { read_gradient(call, "index_put"); }
static void gather_gradient(hm_call *call) { read_gradient(call, "scatter"); }
static void put_gradient(hm_call *call) { write_gradient(call, "index_select", "index_put"); }
static void scatter_gradient(hm_call *call) { write_gradient(call, "gather", "scatter"); }

static bool nonzero_shape(const hm_call *call, hm_tensor *out) {
  out->dtype = HM_I32;
  return expect_dims("mask", call->in[0], 1) && set_shape(out, SHAPE((int64_t)call->attr[0]));
}

enum { WRITES = HM_UPDATES | HM_SAVES_INPUTS };

const hm_op hm_index_ops[] = {
    {"index_select", "x:a index:i", "dim:d", HM_SAVES_INPUTS, select_shape,
     .gradient = select_gradient},
    {"gather", "x:a index:i", "dim:d", HM_SAVES_INPUTS, gather_shape, .gradient = gather_gradient},
    /* Without `accumulate`, the last write to a place wins. */
    {"index_put", "x:s index:i source:s", "dim:d accumulate:b=0", WRITES, put_shape,
     .gradient = put_gradient},
    {"scatter", "x:s index:i source:s", "dim:d accumulate:b=0", WRITES, scatter_shape,
     .gradient = scatter_gradient},
    /* The first `count` positions that are set, then zeros: the shape does not depend on the data.
     */
    {"nonzero", "mask:m", "count:i", .shape = nonzero_shape},
    {0},
};
