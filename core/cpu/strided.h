/* Reading and writing runs of a strided or broadcast tensor as if it were contiguous. */
#pragma once
#include "tensor/tensor.h"

typedef struct {
  char *data;
  hm_dtype dtype;
  bool contiguous;
  int dims; /* merged where possible; at least 1 */
  int64_t size[HM_MAX_DIMS], stride[HM_MAX_DIMS];
} hm_strided;

/* `tensor` broadcast to `shape`. */
hm_strided hm_strided_of(const hm_tensor *tensor, const hm_tensor *shape);
/* Elements [first, first + count) in row-major order: where they lie, or copied into `buffer`. */
const void *hm_strided_read(const hm_strided *from, int64_t first, int64_t count, void *buffer);
/* Where to compute those elements before hm_strided_write(): in place, or `buffer`. */
void *hm_strided_place(const hm_strided *to, int64_t first, void *buffer);
void hm_strided_write(const hm_strided *to, int64_t first, int64_t count, const void *values);
