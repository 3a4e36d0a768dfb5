/* Applying an op: check the arguments, convert them, run the shape rule and the kernel, and record
 * history. */
#include "tensor/dispatch.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/autograd.h"
#include "tensor/backend.h"

static bool use_bf16, use_fusion = true;
static const hm_op *asked;

const hm_op *hm_outermost_op(const hm_call *call) { return asked ? asked : call->op; }

static bool exchange(bool *setting, bool value) {
  bool previous = *setting;
  *setting = value;
  return previous;
}

bool hm_set_bf16(bool enabled) { return exchange(&use_bf16, enabled); }
bool hm_set_fusion(bool enabled) { return exchange(&use_fusion, enabled); }

/* Fails with "'<name of the index-th word of the signature>' <complaint>". */
static bool fail_argument(const char *signature, int index, const char *complaint) {
  for (; index > 0 && strchr(signature, ' '); index--) signature = strchr(signature, ' ') + 1;
  return HM_FAIL("'%.*s' %s", (int)strcspn(signature, ":"), signature, complaint);
}

static bool is_whole(double value) { return fabs(value) <= 0x1p53 && value == floor(value); }

static bool check_shape_attr(const double *attr) {
  if (!is_whole(attr[0]) || attr[0] < 0 || attr[0] > HM_MAX_DIMS)
    return HM_FAIL("a shape has at most %d dimensions, got %g", HM_MAX_DIMS, attr[0]);
  for (int d = 1; d <= attr[0]; d++)
    if (!is_whole(attr[d])) return HM_FAIL("sizes must be whole numbers, got %g", attr[d]);
  return true;
}

static bool read_attrs(hm_call *call, const hm_arguments *arguments) {
  const char *kinds = hm_signature_of(call->op)->attr_kind;
  memcpy(call->attr, arguments->attr, sizeof call->attr);
  for (int i = 0; i < HM_MAX_ATTRS && kinds[i]; i++) {
    double value = call->attr[i];
    if (kinds[i] == 's') return check_shape_attr(&call->attr[i]);
    if (kinds[i] != 'f' && !is_whole(value))
      return fail_argument(call->op->attrs, i, "must be a whole number");
    if (kinds[i] != 'd') continue;
    int dims = call->in[0]->dims;
    if (value == 0 || fabs(value) > dims)
      return HM_FAIL("a tensor of shape %s has no dimension %g%s", HM_SHAPE(call->in[0]), value,
                     value == 0 ? " (dimensions count from 1)" : "");
    if (value < 0) call->attr[i] += dims + 1;
  }
  return true;
}

static bool read_inputs(hm_call *call, const hm_arguments *arguments) {
  const hm_signature *signature = hm_signature_of(call->op);
  for (int i = 0; i < HM_MAX_INPUTS && signature->input_kind[i]; i++) {
    hm_tensor *input = call->in[i] = arguments->in[i];
    if (!input && !signature->optional[i]) return fail_argument(call->op->inputs, i, "is missing");
    if (!input) continue;
    if (input->device != HM_CPU) call->device = input->device;
    if (signature->input_kind[i] == 'w' && (input->dtype != HM_F32 || !hm_is_contiguous(input)))
      return fail_argument(call->op->inputs, i, "must be a contiguous f32 tensor");
    call->inputs = i + 1;
  }
  return true;
}

/* The type shared by all inputs of one kind, or f32. */
static hm_dtype shared_dtype(const hm_arguments *arguments, const char *kinds, int i) {
  hm_dtype dtype = arguments->in[i]->dtype;
  for (int j = 0; j < HM_MAX_INPUTS; j++)
    if (kinds[j] == kinds[i] && arguments->in[j] && arguments->in[j]->dtype != dtype) return HM_F32;
  return dtype;
}

static hm_tensor *zero_like(const hm_tensor *input) {
  return hm_temporary(hm_tensor_constant(input->device, input->dtype, 0));
}

/* An input on another device is copied over, unless that would lose a change or a gradient. */
static hm_tensor *on_device(const hm_call *call, hm_tensor *input, char kind) {
  if (input->device == call->device) return input;
  if (kind != 'w' && !(input->node && hm_grad_enabled()))
    return hm_temporary(hm_tensor_copy_to(input, call->device));
  hm_record_error("inputs are on both cpu and cuda, and a parameter cannot move; make it in the "
                  "run's `init`, or use :detach():to(device)");
  return NULL;
}

static hm_tensor *converted(const hm_call *call, const hm_arguments *arguments, const char *kinds,
                            int i) {
  hm_tensor *input = on_device(call, arguments->in[i], kinds[i]);
  if (!input) return NULL;
  hm_dtype dtype = input->dtype;
  switch (kinds[i]) {
  case 'f': dtype = HM_F32; break;
  case 's': dtype = shared_dtype(arguments, kinds, i); break;
  case 'n': dtype = shared_dtype(arguments, kinds, i) == HM_I32 ? HM_I32 : HM_F32; break;
  case 'i': return dtype == HM_I32 ? input : HM_OP("to_index", .in = {input});
  case 'w': return input->node && hm_grad_enabled() ? hm_temporary(hm_tensor_alias(input)) : input;
  case 'm': return dtype == HM_U8 ? input : HM_OP("ne", .in = {input, zero_like(input)});
  default: break;
  }
  return dtype == input->dtype ? input : HM_OP("cast", .in = {input}, .attr = {dtype});
}

/* Fills in the call and the shape of its result. It runs where `target` is, if there is one, and
 * otherwise on the GPU if any input is there. */
static bool prepare(hm_call *call, const hm_arguments *arguments, const hm_tensor *target,
                    hm_tensor *shape) {
  if (!read_inputs(call, arguments) || !read_attrs(call, arguments)) return false;
  if (target) call->device = target->device;
  const char *kinds = hm_signature_of(call->op)->input_kind;
  for (int i = 0; i < call->inputs; i++)
    if (call->in[i] && !(call->in[i] = converted(call, arguments, kinds, i))) return false;
  call->bf16 = use_bf16;
  *shape = *call->in[0];
  return (!call->op->shape || call->op->shape(call, shape)) && hm_check_size(shape);
}

static bool pack_inputs(hm_call *call) {
  if (call->op->flags & HM_STRIDED) return true;
  for (int i = 0; i < call->inputs; i++)
    if (call->in[i] && !(call->in[i] = hm_contiguous(call->in[i], call->in[i]->dtype)))
      return false;
  return true;
}

static bool launch(hm_call *call) {
  const hm_kernel *kernel = hm_kernel_of(call->op, call->device);
  if (!kernel) return HM_FAIL("there is no %s kernel", hm_device_name(call->device));
  const char *kinds = hm_signature_of(call->op)->input_kind;
  for (int i = 0; i < call->inputs; i++)
    if (kinds[i] == 'w' && call->in[i]) call->in[i]->storage->version++;
  return hm_count(call->out) == 0 || hm_backend_of(call->device)->launch(kernel->forward, call);
}

static hm_tensor *new_result(const hm_call *call, hm_tensor *shape) {
  if (call->op->flags & HM_VIEW) {
    shape->storage = call->in[0]->storage;
    shape->offset += call->in[0]->offset;
    return hm_temporary(hm_tensor_alias(shape));
  }
  if (!(call->op->flags & HM_UPDATES)) return hm_temporary(hm_tensor_empty(shape));
  return HM_OP("cast", .in = {hm_temporary(hm_tensor_alias(call->in[0]))}, .attr = {shape->dtype});
}

static bool runs_composed(const hm_call *call, const hm_tensor *shape) {
  if (!call->op->composed) return false;
  const hm_kernel *kernel = hm_kernel_of(call->op, call->device);
  return !use_fusion || !kernel || hm_count(shape) == 0 ||
         (kernel->accepts && !kernel->accepts(call));
}

/* Arithmetic is done in f32, and rounded again when no input was wider than bf16. */
static bool returns_bf16(const hm_call *call, const hm_arguments *arguments) {
  const char *kinds = hm_signature_of(call->op)->input_kind;
  bool any = false;
  for (int i = 0; i < call->inputs; i++) {
    if (!arguments->in[i] || (kinds[i] != 'f' && kinds[i] != 'n')) continue;
    if (arguments->in[i]->dtype != HM_BF16) return false;
    any = true;
  }
  return any;
}

static hm_tensor *run(hm_call *call, hm_tensor *shape) {
  hm_node *parents[HM_MAX_INPUTS] = {0};
  bool differentiable = hm_op_is_differentiable(call->op) && hm_grad_enabled() &&
                        (shape->dtype == HM_F32 || shape->dtype == HM_BF16);
  for (int i = 0; differentiable && i < call->inputs; i++)
    if (call->in[i] && (parents[i] = call->in[i]->node)) call->recorded = true;
  shape->offset -= call->in[0]->offset; /* a view's offset is relative until its input is packed */
  if (!pack_inputs(call) || !(call->out = new_result(call, shape))) return NULL;
  if (!(call->op->flags & HM_VIEW) && !launch(call)) return NULL;
  return !call->recorded || hm_record(call, parents) ? call->out : NULL;
}

/* Returns a new reference. */
static hm_tensor *apply(const hm_op *op, const hm_arguments *arguments) {
  size_t scope = hm_scope_open();
  hm_call call = {.op = op};
  hm_tensor shape, *out = NULL;
  if (prepare(&call, arguments, NULL, &shape))
    out = runs_composed(&call, &shape) ? op->composed(&call) : run(&call, &shape);
  if (out && out->dtype == HM_F32 && returns_bf16(&call, arguments))
    out = HM_OP("cast", .in = {out}, .attr = {HM_BF16});
  return hm_scope_close_with(scope, hm_failed() ? NULL : out);
}

static bool check_writable(const hm_arguments *arguments) {
  const hm_tensor *target = arguments->in[0];
  if (!target) return HM_FAIL("there is no tensor to write to");
  for (int d = 0; d < target->dims; d++)
    if (target->size[d] > 1 && target->stride[d] == 0 && hm_count(target) > 0)
      return HM_FAIL("cannot write to an expanded tensor; :clone() it first");
  for (int i = 0; hm_grad_enabled() && i < HM_MAX_INPUTS; i++)
    if (arguments->in[i] && arguments->in[i]->node)
      return HM_FAIL("a change in place would lose a gradient; use the form without '_', "
                     ":detach() or hm.no_grad");
  return true;
}

static bool edits_directly(const hm_call *call, const hm_tensor *target) {
  return call->op->flags & HM_UPDATES && call->in[0] == target &&
         (call->op->flags & HM_STRIDED || hm_is_contiguous(target));
}

static bool edit(hm_call *call) {
  hm_tensor *target = call->out = call->in[0];
  for (int i = 1; i < call->inputs; i++)
    if (call->in[i] && call->in[i]->storage == target->storage) /* overlap: read from a copy */
      call->in[i] = HM_OP("cast", .in = {call->in[i]}, .attr = {call->in[i]->dtype});
  target->storage->version++;
  return !hm_failed() && pack_inputs(call) && launch(call);
}

static bool apply_inplace(const hm_op *op, const hm_arguments *arguments) {
  size_t scope = hm_scope_open();
  hm_call call = {.op = op};
  hm_tensor shape, *target = arguments->in[0];
  bool ok = check_writable(arguments) && prepare(&call, arguments, target, &shape);
  if (ok && !hm_same_shape(&shape, target))
    ok = HM_FAIL("a result of shape %s does not fit in %s", HM_SHAPE(&shape), HM_SHAPE(target));
  if (ok && shape.dtype == HM_F32 && (target->dtype == HM_I32 || target->dtype == HM_U8))
    ok = HM_FAIL("an f32 result does not fit in a tensor of %s; call :float() first",
                 hm_dtype_name(target->dtype));
  if (ok && edits_directly(&call, target)) {
    ok = edit(&call);
  } else if (ok) {
    hm_tensor *result = hm_temporary(apply(op, arguments));
    ok = HM_OP_INPLACE("copy", .in = {target, result});
  }
  hm_scope_close(scope);
  return ok;
}

hm_tensor *hm_compose(const char *name, const hm_arguments *arguments) {
  const hm_op *op = hm_op_find(name);
  assert(op);
  return hm_failed() ? NULL : hm_temporary(apply(op, arguments));
}

bool hm_compose_inplace(const char *name, const hm_arguments *arguments) {
  const hm_op *op = hm_op_find(name);
  assert(op);
  return !hm_failed() && apply_inplace(op, arguments);
}

hm_tensor *hm_apply(const hm_op *op, const hm_arguments *arguments) {
  hm_clear_error();
  asked = op;
  hm_tensor *out = apply(op, arguments);
  asked = NULL;
  if (!out) hm_prefix_error(op->name);
  return out;
}

bool hm_apply_inplace(const hm_op *op, const hm_arguments *arguments) {
  hm_clear_error();
  if (apply_inplace(op, arguments)) return true;
  hm_prefix_error(op->name);
  return false;
}
