/* Walking strided tensors a row at a time. */
#include "cpu/strided.h"

#include <string.h>

hm_strided hm_strided_of(const hm_tensor *tensor, const hm_tensor *shape) {
  hm_strided walk = {.data = hm_data(tensor), .dtype = tensor->dtype, .size = {1}, .stride = {1}};
  for (int d = 0; d < shape->dims; d++) {
    if (shape->size[d] == 1) continue;
    int own = d - (shape->dims - tensor->dims);
    int64_t stride = own >= 0 && tensor->size[own] > 1 ? tensor->stride[own] : 0;
    bool merges = walk.dims > 0 && walk.stride[walk.dims - 1] == stride * shape->size[d];
    if (!merges) walk.size[walk.dims++] = 1;
    walk.size[walk.dims - 1] *= shape->size[d];
    walk.stride[walk.dims - 1] = stride;
  }
  if (walk.dims == 0) walk.dims = 1;
  walk.contiguous = walk.dims == 1 && walk.stride[0] == 1;
  return walk;
}

/* Inlined for each element size, so that the copies are single moves. */
static inline __attribute__((always_inline)) void transfer(const hm_strided *walk, int64_t first,
                                                           int64_t count, char *restrict packed,
                                                           bool reading, int64_t bytes) {
  int64_t position[HM_MAX_DIMS] = {0}, offset = 0;
  for (int d = walk->dims - 1; d >= 0; d--) {
    position[d] = first % walk->size[d];
    offset += position[d] * walk->stride[d];
    first /= walk->size[d];
  }
  int last = walk->dims - 1;
  int64_t step = walk->stride[last] * bytes;
  while (count > 0) {
    int64_t run = hm_min(count, walk->size[last] - position[last]);
    char *restrict row = walk->data + offset * bytes;
    if (step == bytes) memcpy(reading ? packed : row, reading ? row : packed, run * bytes);
    else if (reading && step == 0)
      for (int64_t i = 0; i < run; i++) memcpy(packed + i * bytes, row, bytes);
    else if (reading)
      for (int64_t i = 0; i < run; i++) memcpy(packed + i * bytes, row + i * step, bytes);
    else
      for (int64_t i = 0; i < run; i++) memcpy(row + i * step, packed + i * bytes, bytes);
    packed += run * bytes;
    count -= run;
    position[last] += run;
    offset += run * walk->stride[last];
    for (int d = last; d > 0 && position[d] == walk->size[d]; d--) {
      offset += walk->stride[d - 1] - walk->size[d] * walk->stride[d];
      position[d] = 0;
      position[d - 1]++;
    }
  }
}

static void transfer_any(const hm_strided *walk, int64_t first, int64_t count, void *packed,
                         bool reading) {
  switch (hm_dtype_bytes(walk->dtype)) {
  case 1: transfer(walk, first, count, packed, reading, 1); break;
  case 2: transfer(walk, first, count, packed, reading, 2); break;
  default: transfer(walk, first, count, packed, reading, 4);
  }
}

void *hm_strided_place(const hm_strided *to, int64_t first, void *buffer) {
  return to->contiguous ? to->data + first * hm_dtype_bytes(to->dtype) : buffer;
}

const void *hm_strided_read(const hm_strided *from, int64_t first, int64_t count, void *buffer) {
  if (!from->contiguous) transfer_any(from, first, count, buffer, true);
  return hm_strided_place(from, first, buffer);
}

void hm_strided_write(const hm_strided *to, int64_t first, int64_t count, const void *values) {
  if (!to->contiguous) transfer_any(to, first, count, (void *)values, false);
}
