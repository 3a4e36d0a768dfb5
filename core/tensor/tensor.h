/* Tensors are strided views over counted storage. */
#pragma once
#include "tensor/error.h"

typedef struct hm_storage {
  int references;
  hm_device device;
  int size_class;
  size_t bytes;
  uint64_t version; /* counts writes in place, so that backward can notice one */
  /* A GPU's layer rounded these f32 elements, and `data` holds them as bf16. The backend widens
   * them again before any kernel that does not expect this. */
  bool narrowed;
  void *data;
  struct hm_storage *next_free;
} hm_storage;

typedef struct hm_node hm_node;

struct hm_tensor {
  int references;
  hm_device device;
  hm_dtype dtype;
  int dims;
  int64_t size[HM_MAX_DIMS];
  int64_t stride[HM_MAX_DIMS]; /* in elements */
  int64_t offset;
  hm_storage *storage; /* NULL in a tensor that only describes a shape */
  hm_node *node;       /* NULL unless a gradient is required */
};

HM_EXPORT hm_storage *hm_storage_new(hm_device device, size_t bytes);
HM_EXPORT void hm_storage_release(hm_storage *storage);

/* Contiguous and uninitialised, with the device, type and sizes of `shape`. */
hm_tensor *hm_tensor_empty(const hm_tensor *shape);
/* A new header for the same elements, without history. */
hm_tensor *hm_tensor_alias(const hm_tensor *tensor);
bool hm_check_size(const hm_tensor *shape);
void hm_set_contiguous_strides(hm_tensor *tensor);
HM_EXPORT bool hm_is_contiguous(const hm_tensor *tensor);
HM_EXPORT bool hm_same_shape(const hm_tensor *a, const hm_tensor *b);
const char *hm_dtype_name(hm_dtype dtype);

/* The elements in row-major order on the host, for free(). */
void *hm_tensor_download(hm_tensor *tensor);
/* A tensor of the given shape holding a copy of `elements`. */
hm_tensor *hm_tensor_upload(const hm_tensor *shape, const void *elements);

static inline size_t hm_dtype_bytes(hm_dtype dtype) {
  return dtype == HM_U8 ? 1 : dtype == HM_BF16 ? 2 : 4;
}

static inline void *hm_data(const hm_tensor *tensor) {
  if (!tensor) return NULL;
  return (char *)tensor->storage->data + tensor->offset * hm_dtype_bytes(tensor->dtype);
}

/* The product of size[first..last). */
static inline int64_t hm_extent(const hm_tensor *tensor, int first, int last) {
  int64_t count = 1;
  for (int d = first; d < last; d++) count *= tensor->size[d];
  return count;
}

static inline int64_t hm_count(const hm_tensor *t) { return hm_extent(t, 0, t->dims); }
static inline size_t hm_bytes(const hm_tensor *t) { return hm_count(t) * hm_dtype_bytes(t->dtype); }
/* A tensor seen as a matrix of rows along its last dimension. */
static inline int64_t hm_rows(const hm_tensor *t) { return hm_extent(t, 0, t->dims - 1); }
static inline int64_t hm_width(const hm_tensor *t) { return t->dims ? t->size[t->dims - 1] : 1; }

static inline int64_t hm_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t hm_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t hm_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

typedef struct {
  char text[160];
} hm_shape_text;
hm_shape_text hm_format_shape(const hm_tensor *tensor);
/* "[2, 3]", valid until the end of the enclosing expression. */
#define HM_SHAPE(tensor) (hm_format_shape(tensor).text)
