/* Short names for writing gradients, composed forms and shape rules. */
#pragma once
#include <inttypes.h>
#include <math.h>

#include "tensor/ops/families.h"

static inline hm_tensor *add(hm_tensor *a, hm_tensor *b) { return HM_OP("add", .in = {a, b}); }
static inline hm_tensor *sub(hm_tensor *a, hm_tensor *b) { return HM_OP("sub", .in = {a, b}); }
static inline hm_tensor *mul(hm_tensor *a, hm_tensor *b) { return HM_OP("mul", .in = {a, b}); }
static inline hm_tensor *divide(hm_tensor *a, hm_tensor *b) { return HM_OP("div", .in = {a, b}); }
static inline hm_tensor *unary(const char *op, hm_tensor *x) { return HM_OP(op, .in = {x}); }

static inline hm_tensor *where(hm_tensor *mask, hm_tensor *a, hm_tensor *b) {
  return HM_OP("where", .in = {mask, a, b});
}

static inline hm_tensor *matmul(hm_tensor *a, hm_tensor *b) {
  return HM_OP("matmul", .in = {a, b});
}

/* One f32 on the call's device. */
static inline hm_tensor *number(const hm_call *call, double value) {
  return hm_failed() ? NULL : hm_temporary(hm_tensor_constant(call->device, HM_F32, value));
}

static inline hm_tensor *zeros_like(const hm_tensor *shape) {
  hm_tensor f32 = *shape;
  f32.dtype = HM_F32;
  return hm_full(&f32, 0);
}

/* 1, 2, ..., n as i32. */
static inline hm_tensor *count_to(const hm_call *call, int64_t n) {
  hm_tensor shape = {.device = call->device, .dtype = HM_I32, .dims = 1, .size = {n}};
  return HM_OP("arange", .in = {hm_full(&shape, 0)}, .attr = {1, 1});
}

static inline hm_tensor *sum(hm_tensor *x, double dim, bool keepdim) {
  return HM_OP("sum", .in = {x}, .attr = {dim, keepdim});
}

static inline hm_tensor *transpose(hm_tensor *x, double first, double second) {
  return HM_OP("transpose", .in = {x}, .attr = {first, second});
}

static inline hm_tensor *narrow(hm_tensor *x, double dim, int64_t first, int64_t length) {
  return HM_OP("narrow", .in = {x}, .attr = {dim, (double)first, (double)length});
}

static inline hm_tensor *unsqueeze(hm_tensor *x, double dim) {
  return HM_OP("unsqueeze", .in = {x}, .attr = {dim});
}

/* `op` is "reshape" or "expand". */
static inline hm_tensor *shaped_like(const char *op, hm_tensor *x, const hm_tensor *shape) {
  hm_arguments arguments = {.in = {x}, .attr = {shape->dims}};
  for (int d = 0; d < shape->dims; d++) arguments.attr[d + 1] = (double)shape->size[d];
  return hm_compose(op, &arguments);
}

/* A shape literal: SHAPE(rows, 3). */
#define SHAPE(...)                                                                                 \
  (&(hm_tensor){.dims = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .size = {__VA_ARGS__}})

static inline hm_tensor *reshape(hm_tensor *x, const hm_tensor *shape) {
  return shaped_like("reshape", x, shape);
}

static inline bool set_shape(hm_tensor *out, const hm_tensor *shape) {
  out->dims = shape->dims;
  for (int d = 0; d < shape->dims; d++) out->size[d] = shape->size[d];
  return true;
}

static inline void remove_axis(hm_tensor *shape, int axis) {
  shape->dims--;
  for (int d = axis; d < shape->dims; d++) {
    shape->size[d] = shape->size[d + 1];
    shape->stride[d] = shape->stride[d + 1];
  }
}

/* Passes for an optional input that is absent. */
static inline bool expect_shape(const char *name, const hm_tensor *x, const hm_tensor *shape) {
  return !x || hm_same_shape(x, shape) ||
         HM_FAIL("'%s' must have shape %s, got %s", name, HM_SHAPE(shape), HM_SHAPE(x));
}

static inline bool expect_dims(const char *name, const hm_tensor *x, int dims) {
  return x->dims == dims || HM_FAIL("'%s' must have %d dimension%s, got shape %s", name, dims,
                                    dims == 1 ? "" : "s", HM_SHAPE(x));
}

static inline bool expect_range(const char *name, double value, double low, double high) {
  return (value >= low && value <= high) ||
         HM_FAIL("'%s' must be between %.10g and %.10g, got %.10g", name, low, high, value);
}

static inline bool expect_positive(const char *name, double value) {
  return (value > 0 && isfinite(value)) || HM_FAIL("'%s' must be above 0, got %g", name, value);
}

/* Widens `out` so that `other` broadcasts to it. */
static inline bool broadcast(hm_tensor *out, const hm_tensor *other) {
  hm_tensor joint = out->dims >= other->dims ? *out : *other;
  const hm_tensor *shorter = out->dims >= other->dims ? other : out;
  for (int d = 0; d < shorter->dims; d++) {
    int64_t *size = &joint.size[joint.dims - shorter->dims + d];
    if (*size == 1) *size = shorter->size[d];
    else if (shorter->size[d] != 1 && shorter->size[d] != *size)
      return HM_FAIL("shapes %s and %s do not broadcast", HM_SHAPE(out), HM_SHAPE(other));
  }
  return set_shape(out, &joint);
}

static inline void pass_gradient(hm_call *call) {
  for (int i = 0; i < call->inputs; i++) call->grad_in[i] = call->grad;
}
