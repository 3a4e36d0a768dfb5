/* Tensor headers: creation, counting and shapes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/autograd.h"

/* Indices are i32, so no dimension may pass this. */
static const int64_t MAX_SIZE = INT32_MAX;
static const double MAX_COUNT = 0x1p44;

const char *hm_dtype_name(hm_dtype dtype) {
  static const char *const names[HM_DTYPES] = {"f32", "bf16", "i32", "u8"};
  return names[dtype];
}

hm_shape_text hm_format_shape(const hm_tensor *tensor) {
  hm_shape_text shape = {"["};
  size_t length = 1;
  for (int d = 0; d < tensor->dims; d++)
    length += snprintf(shape.text + length, sizeof shape.text - length, "%s%" PRId64, d ? ", " : "",
                       tensor->size[d]);
  shape.text[length] = ']';
  return shape;
}

bool hm_check_size(const hm_tensor *shape) {
  double count = 1;
  for (int d = 0; d < shape->dims; d++) {
    if (shape->size[d] < 0) return HM_FAIL("the shape %s has a negative size", HM_SHAPE(shape));
    count *= (double)hm_max(shape->size[d], 1);
    if (shape->size[d] > MAX_SIZE || count > MAX_COUNT)
      return HM_FAIL("the shape %s is too large (the limits are 2^31 - 1 a dimension and 2^44 "
                     "elements)",
                     HM_SHAPE(shape));
  }
  return true;
}

void hm_set_contiguous_strides(hm_tensor *tensor) {
  int64_t stride = 1;
  for (int d = tensor->dims - 1; d >= 0; d--) {
    tensor->stride[d] = stride;
    stride *= tensor->size[d];
  }
}

bool hm_is_contiguous(const hm_tensor *tensor) {
  int64_t stride = 1;
  for (int d = tensor->dims - 1; d >= 0; d--) {
    if (tensor->size[d] != 1 && tensor->stride[d] != stride) return false;
    stride *= tensor->size[d];
  }
  return true;
}

bool hm_same_shape(const hm_tensor *a, const hm_tensor *b) {
  if (a->dims != b->dims) return false;
  for (int d = 0; d < a->dims; d++)
    if (a->size[d] != b->size[d]) return false;
  return true;
}

hm_tensor *hm_tensor_alias(const hm_tensor *tensor) {
  hm_tensor *alias = hm_allocate(1, sizeof *alias);
  if (!alias) return NULL;
  *alias = *tensor;
  alias->references = 1;
  alias->node = NULL;
  if (alias->storage) alias->storage->references++;
  return alias;
}

hm_tensor *hm_tensor_empty(const hm_tensor *shape) {
  if (!hm_check_size(shape)) return NULL;
  hm_tensor header = *shape;
  header.offset = 0;
  hm_set_contiguous_strides(&header);
  header.storage = hm_storage_new(header.device, hm_bytes(&header));
  if (!header.storage) return NULL;
  hm_tensor *tensor = hm_tensor_alias(&header);
  hm_storage_release(header.storage);
  return tensor;
}

hm_tensor *hm_tensor_unfilled(hm_device device, hm_dtype dtype, int dims, const int64_t *size) {
  hm_clear_error();
  if (dims < 0 || dims > HM_MAX_DIMS || (unsigned)dtype >= HM_DTYPES) {
    hm_record_error("a tensor has a known type and at most %d dimensions, got %d", HM_MAX_DIMS,
                    dims);
    return NULL;
  }
  hm_tensor shape = {.device = device, .dtype = dtype, .dims = dims};
  for (int d = 0; d < dims; d++) shape.size[d] = size[d];
  return hm_tensor_empty(&shape);
}

static hm_tensor *filled(hm_device device, hm_dtype dtype, int dims, const int64_t *size,
                         double value) {
  hm_tensor *tensor = hm_tensor_unfilled(device, dtype, dims, size);
  if (!tensor || HM_OP_INPLACE("fill", .in = {tensor}, .attr = {value})) return tensor;
  hm_tensor_release(tensor);
  return NULL;
}

hm_tensor *hm_tensor_new(hm_device device, hm_dtype dtype, int dims, const int64_t *size) {
  return filled(device, dtype, dims, size, 0);
}

hm_tensor *hm_tensor_scalar(hm_device device, hm_dtype dtype, double value) {
  return filled(device, dtype, 0, NULL, value);
}

hm_tensor *hm_tensor_constant(hm_device device, hm_dtype dtype, double value) {
  enum { BITS = 10 };
  static struct {
    uint64_t bits;
    hm_tensor *tensor;
  } kept[1 << BITS];
  if (device == HM_CPU) return hm_tensor_scalar(device, dtype, value);
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint64_t place = ((bits ^ bits >> 32) + dtype) * 0x9e3779b97f4a7c15 >> (64 - BITS);
  if (!kept[place].tensor || kept[place].bits != bits || kept[place].tensor->dtype != dtype) {
    hm_tensor_release(kept[place].tensor);
    kept[place].tensor = hm_tensor_scalar(device, dtype, value);
    kept[place].bits = bits;
  }
  return hm_tensor_retain(kept[place].tensor);
}

hm_tensor *hm_tensor_retain(hm_tensor *tensor) {
  if (tensor) tensor->references++;
  return tensor;
}

void hm_tensor_release(hm_tensor *tensor) {
  if (!tensor || --tensor->references > 0) return;
  hm_node_release(tensor->node);
  hm_storage_release(tensor->storage);
  free(tensor);
}

hm_device hm_tensor_device(const hm_tensor *tensor) { return tensor->device; }
hm_dtype hm_tensor_dtype(const hm_tensor *tensor) { return tensor->dtype; }
int hm_tensor_dims(const hm_tensor *tensor) { return tensor->dims; }
const int64_t *hm_tensor_get_size(const hm_tensor *tensor) { return tensor->size; }
int64_t hm_tensor_count(const hm_tensor *tensor) { return hm_count(tensor); }
