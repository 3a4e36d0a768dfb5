/* Moving elements between a tensor and the host. */
#include <stdlib.h>

#include "kernels/convert.h"
#include "tensor/backend.h"

void *hm_tensor_download(hm_tensor *tensor) {
  size_t scope = hm_scope_open();
  hm_tensor *packed = hm_contiguous(tensor, tensor->dtype);
  if (packed && packed->storage->narrowed)
    packed = HM_OP("cast", .in = {hm_temporary(hm_tensor_alias(packed))}, .attr = {HM_F32});
  void *elements = packed ? hm_allocate(hm_bytes(packed), 1) : NULL;
  if (elements &&
      !hm_backend_of(packed->device)->download(elements, hm_data(packed), hm_bytes(packed))) {
    free(elements);
    elements = NULL;
  }
  hm_scope_close(scope);
  return elements;
}

hm_tensor *hm_tensor_upload(const hm_tensor *shape, const void *elements) {
  hm_tensor *tensor = hm_tensor_empty(shape);
  if (!tensor || hm_backend_of(shape->device)->upload(hm_data(tensor), elements, hm_bytes(tensor)))
    return tensor;
  hm_tensor_release(tensor);
  return NULL;
}

hm_tensor *hm_tensor_copy_to(hm_tensor *tensor, hm_device device) {
  hm_clear_error();
  hm_tensor shape = *tensor;
  shape.device = device;
  if (tensor->device == HM_CPU && hm_is_contiguous(tensor))
    return hm_tensor_upload(&shape, hm_data(tensor));
  void *elements = hm_tensor_download(tensor);
  hm_tensor *copy = elements ? hm_tensor_upload(&shape, elements) : NULL;
  free(elements);
  return copy;
}

bool hm_tensor_read(hm_tensor *tensor, double *values) {
  hm_clear_error();
  void *elements = hm_tensor_download(tensor);
  if (!elements) return false;
  for (int64_t i = 0, n = hm_count(tensor); i < n; i++)
    values[i] = hm_load(elements, tensor->dtype, i);
  free(elements);
  return true;
}

bool hm_tensor_write(hm_tensor *tensor, const double *values) {
  hm_clear_error();
  void *elements = hm_allocate(hm_bytes(tensor), 1);
  if (!elements) return false;
  for (int64_t i = 0, n = hm_count(tensor); i < n; i++)
    hm_store(elements, tensor->dtype, i, values[i]);
  size_t scope = hm_scope_open();
  hm_tensor *source = hm_temporary(hm_tensor_upload(tensor, elements));
  bool ok = HM_OP_INPLACE("copy", .in = {tensor, source});
  hm_scope_close(scope);
  free(elements);
  return ok;
}
