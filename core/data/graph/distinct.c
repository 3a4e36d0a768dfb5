/* Finding the different rows of a matrix, through a hash table of their bits. */
#include <string.h>

#include "data/graph/adjacency.h"
#include "tensor/ops/formula.h"

static const uint64_t GOLDEN = 0x9e3779b97f4a7c15;

static uint32_t hash_row(const float *row, const uint32_t *multipliers, int64_t width) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < width; i++) {
    uint32_t bits;
    memcpy(&bits, row + i, sizeof bits);
    sum += (uint64_t)bits * multipliers[i];
  }
  return (uint32_t)((sum ^ sum >> 32) * GOLDEN >> 32);
}

/* Numbers the rows in order of first appearance, until `firsts` holds more than `most`. */
static bool number_rows(const hm_tensor *x, int64_t most, int32_t *codes, hm_integers *firsts) {
  const int64_t width = x->size[1], slots = 4 * (most + 1);
  const float *rows = hm_data(x);
  int32_t *table = hm_allocate(slots, sizeof *table);
  uint32_t *multipliers = hm_allocate(width + 1, sizeof *multipliers);
  bool ok = table && multipliers;
  for (uint64_t i = 0, state = 1; ok && i < (uint64_t)width; i++)
    multipliers[i] = (uint32_t)((state *= GOLDEN) >> 32);
  for (int32_t row = 0; ok && row < x->size[0] && firsts->count <= (size_t)most; row++) {
    const float *values = rows + row * width;
    int64_t slot = (int64_t)((uint64_t)hash_row(values, multipliers, width) * slots >> 32);
    while (table[slot] && memcmp(values, rows + (firsts->at[table[slot] - 1] - 1) * width,
                                 width * sizeof(float)) != 0)
      slot = (slot + 1) % slots;
    if (!table[slot] && (ok = HM_PUSH(*firsts, row + 1))) table[slot] = (int32_t)firsts->count;
    codes[row] = table[slot];
  }
  free(table);
  free(multipliers);
  return ok;
}

bool hm_distinct_rows(hm_tensor *x, int most, hm_distinct *result) {
  hm_clear_error();
  *result = (hm_distinct){0};
  if (!expect_dims("x", x, 2) || !expect_range("most", most, 0, 1 << 28)) return false;
  if (x->device != HM_CPU || hm_count(x) == 0 || x->size[0] >= INT32_MAX) return true;
  size_t scope = hm_scope_open();
  hm_tensor shape = {.dtype = HM_I32, .dims = 1, .size = {x->size[0]}};
  hm_tensor *rows = hm_contiguous(x, HM_F32), *codes = hm_temporary(hm_tensor_empty(&shape));
  hm_integers firsts = {0};
  if (!hm_failed() && number_rows(rows, most, hm_data(codes), &firsts) &&
      firsts.count <= (size_t)most &&
      (result->firsts = hm_integer_tensor(firsts.at, firsts.count))) {
    hm_tensor_retain(result->firsts);
    hm_tensor_retain(result->codes = codes);
  }
  free(firsts.at);
  hm_scope_close(scope);
  return !hm_failed();
}
