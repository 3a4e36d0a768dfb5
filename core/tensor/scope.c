/* The stack of temporaries behind hm_scope_open(). */
#include <stdlib.h>

#include "tensor/op.h"

static hm_tensor **stack;
static size_t height, capacity;

size_t hm_scope_open(void) { return height; }

void hm_scope_close(size_t scope) {
  while (height > scope) hm_tensor_release(stack[--height]);
}

hm_tensor *hm_scope_close_with(size_t scope, hm_tensor *result) {
  hm_tensor_retain(result);
  hm_scope_close(scope);
  return result;
}

hm_tensor *hm_temporary(hm_tensor *tensor) {
  if (!tensor) return NULL;
  if (height == capacity) {
    hm_tensor **grown = reallocarray(stack, 2 * capacity + 64, sizeof(hm_tensor *));
    if (!grown) {
      hm_tensor_release(tensor);
      hm_record_error("out of memory");
      return NULL;
    }
    stack = grown;
    capacity = 2 * capacity + 64;
  }
  return stack[height++] = tensor;
}

static hm_tensor *workspace(const hm_call *call, size_t bytes) {
  int64_t lines = hm_ceil_div((int64_t)bytes, 64);
  return hm_temporary(hm_tensor_empty(
      &(hm_tensor){.device = call->device, .dtype = HM_U8, .dims = 2, .size = {lines, 64}}));
}

void *hm_scratch(const hm_call *call, size_t bytes) { return hm_data(workspace(call, bytes)); }

void *hm_save(hm_call *call, size_t bytes) {
  call->saved = workspace(call, bytes);
  return hm_data(call->saved);
}

hm_tensor *hm_full(const hm_tensor *shape, double value) {
  if (hm_failed()) return NULL;
  hm_tensor *tensor = hm_temporary(hm_tensor_empty(shape));
  return HM_OP_INPLACE("fill", .in = {tensor}, .attr = {value}) ? tensor : NULL;
}

hm_tensor *hm_contiguous(hm_tensor *tensor, hm_dtype dtype) {
  if (!tensor || (tensor->dtype == dtype && hm_is_contiguous(tensor))) return tensor;
  hm_tensor *plain = hm_temporary(hm_tensor_alias(tensor));
  return HM_OP("cast", .in = {plain}, .attr = {dtype});
}
