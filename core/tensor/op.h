/* The op table's record, and what its shape rules, gradients and composed forms are written with.
 */
#pragma once
#include "tensor/tensor.h"

/* One application of an op. */
typedef struct {
  const hm_op *op;
  hm_device device;
  int inputs;
  hm_tensor *in[HM_MAX_INPUTS];
  double attr[HM_MAX_ATTRS]; /* a dimension is positive here, and counts from 1 */
  hm_tensor *out;
  bool bf16;        /* products may round their operands */
  bool recorded;    /* a backward pass may follow */
  hm_tensor *saved; /* what a fused kernel keeps for its backward kernel; see hm_save() */

  /* Backward only. */
  hm_tensor *grad;
  bool needs[HM_MAX_INPUTS];
  hm_tensor *grad_in[HM_MAX_INPUTS];
} hm_call;

enum {
  HM_STRIDED = 1 << 0,      /* the kernel takes inputs that are not contiguous */
  HM_VIEW = 1 << 1,         /* the shape rule sets strides, and there is no kernel */
  HM_UPDATES = 1 << 2,      /* the result starts as the first input, and the kernel edits it */
  HM_SAVES_INPUTS = 1 << 3, /* the gradient reads the inputs' elements, not just their shapes */
  HM_SAVES_OUTPUT = 1 << 4,
};

struct hm_op {
  const char *name;
  /* "name:kind ...", with `?` after an optional input and `*` after a repeated one. Kinds:
   *   f  converted to f32           i  indices, converted to i32     m  a mask, converted to u8
   *   n  i32 if all such are, else f32                               a  any type, as it is
   *   s  their shared type, or f32 if they differ                    w  f32, written in place;
   *                                                                     it gets no gradient */
  const char *inputs;
  /* "name:kind=default ...". Kinds: d a dimension of the first input, i whole, f real, b boolean,
   * s a shape. */
  const char *attrs;
  int flags;
  /* Validates the call and edits `out`, which starts as the first input's shape and type. */
  bool (*shape)(const hm_call *call, hm_tensor *out);
  /* Sets grad_in where needs[] says so. The backward walk undoes broadcasting. */
  void (*gradient)(hm_call *call);
  /* Makes the op a fused one: the same result from other ops, on any device. */
  hm_tensor *(*composed)(const hm_call *call);
};

/* An op's parsed signature. */
typedef struct {
  char input_kind[HM_MAX_INPUTS];
  bool optional[HM_MAX_INPUTS];
  char attr_kind[HM_MAX_ATTRS];
} hm_signature;

const hm_signature *hm_signature_of(const hm_op *op);

/* ---- Scopes: temporaries live until the scope that was open at their birth closes. ---- */

HM_EXPORT size_t hm_scope_open(void);
HM_EXPORT void hm_scope_close(size_t scope);
/* Closes the scope and returns a new reference to `result`. */
hm_tensor *hm_scope_close_with(size_t scope, hm_tensor *result);
/* Hands a reference to the open scope. */
hm_tensor *hm_temporary(hm_tensor *tensor);
/* Uninitialised memory on the call's device, aligned to 64 bytes, until the kernel returns. */
HM_EXPORT void *hm_scratch(const hm_call *call, size_t bytes);
/* The same, kept as call->saved for the backward kernel. */
HM_EXPORT void *hm_save(hm_call *call, size_t bytes);

/* ---- Composition. Results are temporaries. After a failure every call returns NULL at once, so a
 * formula needs no checks between its steps. ---- */

hm_tensor *hm_compose(const char *name, const hm_arguments *arguments);
bool hm_compose_inplace(const char *name, const hm_arguments *arguments);
#define HM_OP(name, ...) hm_compose(name, &(hm_arguments){__VA_ARGS__})
#define HM_OP_INPLACE(name, ...) hm_compose_inplace(name, &(hm_arguments){__VA_ARGS__})

hm_tensor *hm_full(const hm_tensor *shape, double value);
/* `tensor` itself if it already is contiguous and of that type; otherwise a copy without history.
 */
HM_EXPORT hm_tensor *hm_contiguous(hm_tensor *tensor, hm_dtype dtype);

/* The zero-based axis named by a dimension attribute. */
static inline int hm_axis(const hm_call *call, int attr) { return (int)call->attr[attr] - 1; }
