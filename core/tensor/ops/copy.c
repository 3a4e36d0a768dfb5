/* Ops that fill, convert and join tensors. */
#include "tensor/ops/formula.h"

static bool cast_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_range("dtype", call->attr[0], 0, HM_DTYPES - 1)) return false;
  out->dtype = (hm_dtype)call->attr[0];
  return true;
}

static bool to_index_shape(const hm_call *call, hm_tensor *out) {
  out->dtype = HM_I32;
  return call->in[0]->dtype == HM_F32 ||
         HM_FAIL("indices and labels must be i32 or f32, got %s (:nonzero() turns a mask into "
                 "indices, :int() into 0 and 1)",
                 hm_dtype_name(call->in[0]->dtype));
}

static bool copy_shape(const hm_call *call, hm_tensor *out) {
  return broadcast(out, call->in[1]) &&
         (hm_same_shape(out, call->in[0]) ||
          HM_FAIL("shape %s does not fit in %s", HM_SHAPE(call->in[1]), HM_SHAPE(call->in[0])));
}

static bool cat_shape(const hm_call *call, hm_tensor *out) {
  int axis = hm_axis(call, 0);
  for (int i = 1; i < call->inputs; i++) {
    if (!call->in[i]) return HM_FAIL("tensor %d is missing", i + 1);
    hm_tensor fitting = *call->in[0];
    if (call->in[i]->dims == fitting.dims) fitting.size[axis] = call->in[i]->size[axis];
    if (!hm_same_shape(call->in[i], &fitting))
      return HM_FAIL("shapes %s and %s differ outside dimension %d", HM_SHAPE(call->in[0]),
                     HM_SHAPE(call->in[i]), axis + 1);
    out->size[axis] += fitting.size[axis];
  }
  return true;
}

static void cat_gradient(hm_call *call) {
  int64_t first = 1;
  for (int i = 0; i < call->inputs; i++) {
    int64_t length = call->in[i]->size[hm_axis(call, 0)];
    call->grad_in[i] = narrow(call->grad, call->attr[0], first, length);
    first += length;
  }
}

const hm_op hm_copy_ops[] = {
    /* Always a contiguous copy. Integers are rounded towards zero and saturate. */
    {"cast", "x:a", "dtype:i", HM_STRIDED, cast_shape, .gradient = pass_gradient},
    /* To i32, refusing fractions. */
    {"to_index", "x:a", "", .shape = to_index_shape},
    {"copy", "x:a source:a", "", HM_STRIDED | HM_UPDATES, .shape = copy_shape},
    {"fill", "x:a", "value:f", .flags = HM_UPDATES},
    {"arange", "x:a", "first:f=1 step:f=1", .flags = HM_UPDATES},
    {"cat", "x:s*", "dim:d=1", 0, cat_shape, .gradient = cat_gradient},
    {0},
};
