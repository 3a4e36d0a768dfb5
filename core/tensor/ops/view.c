/* Ops that share their input's elements. */
#include "tensor/ops/formula.h"

static void read_shape(const hm_call *call, hm_tensor *out) {
  out->dims = (int)call->attr[0];
  for (int d = 0; d < out->dims; d++) out->size[d] = (int64_t)call->attr[d + 1];
}

static bool reshape_shape(const hm_call *call, hm_tensor *out) {
  read_shape(call, out);
  hm_tensor asked = *out;
  int inferred = -1;
  for (int d = 0; d < out->dims && inferred < 0; d++)
    if (out->size[d] == -1) out->size[inferred = d] = 1;
  if (!hm_check_size(out)) return false;
  int64_t count = hm_count(call->in[0]);
  if (inferred >= 0 && hm_count(out) > 0) out->size[inferred] = count / hm_count(out);
  if (hm_count(out) != count)
    return HM_FAIL("cannot turn shape %s into %s", HM_SHAPE(call->in[0]), HM_SHAPE(&asked));
  hm_set_contiguous_strides(out);
  return true;
}

static void reshape_gradient(hm_call *call) { call->grad_in[0] = reshape(call->grad, call->in[0]); }

static bool expand_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *x = call->in[0];
  read_shape(call, out);
  bool fits = out->dims >= x->dims;
  for (int d = 0; fits && d < out->dims; d++) {
    int source = d - (out->dims - x->dims);
    if (source >= 0 && out->size[d] == -1) out->size[d] = x->size[source];
    bool kept = source >= 0 && x->size[source] == out->size[d];
    fits = kept || source < 0 || x->size[source] == 1;
    out->stride[d] = kept ? x->stride[source] : 0;
  }
  return fits || HM_FAIL("cannot expand shape %s to %s", HM_SHAPE(x), HM_SHAPE(out));
}

static bool transpose_shape(const hm_call *call, hm_tensor *out) {
  for (int i = 0; i < 2; i++) {
    out->size[hm_axis(call, i)] = call->in[0]->size[hm_axis(call, 1 - i)];
    out->stride[hm_axis(call, i)] = call->in[0]->stride[hm_axis(call, 1 - i)];
  }
  return true;
}

static void transpose_gradient(hm_call *call) {
  call->grad_in[0] = transpose(call->grad, call->attr[0], call->attr[1]);
}

static bool narrow_shape(const hm_call *call, hm_tensor *out) {
  int axis = hm_axis(call, 0);
  int64_t first = (int64_t)call->attr[1], length = (int64_t)call->attr[2];
  if (first < 1 || length < 0 || first - 1 + length > out->size[axis])
    return HM_FAIL("positions %" PRId64 " to %" PRId64 " are outside dimension %d of shape %s",
                   first, first - 1 + length, axis + 1, HM_SHAPE(out));
  out->size[axis] = length;
  if (hm_count(out) > 0) out->offset += (first - 1) * out->stride[axis];
  return true;
}

static void narrow_gradient(hm_call *call) {
  hm_tensor *whole = zeros_like(call->in[0]);
  hm_tensor *part = narrow(whole, call->attr[0], (int64_t)call->attr[1], (int64_t)call->attr[2]);
  HM_OP_INPLACE("copy", .in = {part, call->grad});
  call->grad_in[0] = whole;
}

static bool squeeze_shape(const hm_call *call, hm_tensor *out) {
  if (out->size[hm_axis(call, 0)] == 1) remove_axis(out, hm_axis(call, 0));
  return true;
}

static bool unsqueeze_shape(const hm_call *call, hm_tensor *out) {
  double dim = call->attr[0];
  if (out->dims == HM_MAX_DIMS) return HM_FAIL("a tensor has at most %d dimensions", HM_MAX_DIMS);
  if (dim == 0 || fabs(dim) > out->dims + 1)
    return HM_FAIL("cannot insert dimension %g into shape %s (dimensions count from 1)", dim,
                   HM_SHAPE(out));
  int axis = dim > 0 ? (int)dim - 1 : out->dims + 1 + (int)dim;
  for (int d = out->dims++; d > axis; d--) {
    out->size[d] = out->size[d - 1];
    out->stride[d] = out->stride[d - 1];
  }
  out->size[axis] = out->stride[axis] = 1;
  return true;
}

enum { ANY_VIEW = HM_VIEW | HM_STRIDED };

const hm_op hm_view_ops[] = {
    {"reshape", "x:a", "shape:s", HM_VIEW, reshape_shape, .gradient = reshape_gradient},
    {"expand", "x:a", "shape:s", ANY_VIEW, expand_shape, .gradient = pass_gradient},
    {"transpose", "x:a", "dim1:d dim2:d", ANY_VIEW, transpose_shape,
     .gradient = transpose_gradient},
    {"narrow", "x:a", "dim:d first:i length:i", ANY_VIEW, narrow_shape,
     .gradient = narrow_gradient},
    {"squeeze", "x:a", "dim:d", ANY_VIEW, squeeze_shape, .gradient = reshape_gradient},
    {"unsqueeze", "x:a", "dim:i", ANY_VIEW, unsqueeze_shape, .gradient = reshape_gradient},
    {0},
};
