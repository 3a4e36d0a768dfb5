/* Reading and building packed sequences, and taking texts from a table. */
#include "data/words/packed.h"

#include <string.h>

#include "data/table.h"
#include "tensor/ops/formula.h"

static bool expect_list(const char *name, const hm_tensor *list, hm_dtype dtype) {
  return expect_dims(name, list, 1) &&
         ((list->dtype == dtype && list->device == HM_CPU) ||
          HM_FAIL("'%s' must be %s, and on the CPU", name, hm_dtype_name(dtype)));
}

bool hm_texts_open(const hm_packed *packed, hm_texts *texts) {
  *texts = (hm_texts){0};
  if (!expect_list("bytes", packed->items, HM_U8) || !expect_list("starts", packed->starts, HM_I32))
    return false;
  if (hm_count(packed->starts) == 0) return HM_FAIL("'starts' is empty");
  *texts = (hm_texts){hm_data(hm_contiguous(packed->items, HM_U8)),
                      hm_data(hm_contiguous(packed->starts, HM_I32)), hm_count(packed->starts) - 1,
                      hm_count(packed->items)};
  return !hm_failed();
}

hm_span hm_text_at(const hm_texts *texts, int64_t index) {
  static const char nothing[] = "";
  if (index < 0 || index >= texts->count)
    hm_record_error("text %" PRId64 " is outside 1..%" PRId64, index + 1, texts->count);
  else if (hm_check_offsets("starts", texts->starts, index, index + 1, texts->size) && texts->size)
    return (hm_span){texts->bytes + texts->starts[index] - 1,
                     texts->bytes + texts->starts[index + 1] - 1};
  return (hm_span){nothing, nothing};
}

const char *hm_texts_get(const hm_packed *texts, int index, size_t *size) {
  hm_clear_error();
  hm_texts opened;
  if (!hm_is_contiguous(texts->items) || !hm_is_contiguous(texts->starts))
    hm_record_error("'bytes' and 'starts' must be contiguous");
  if (hm_failed() || !hm_texts_open(texts, &opened)) return NULL;
  hm_span text = hm_text_at(&opened, (int64_t)index - 1);
  *size = text.end - text.at;
  return hm_failed() ? NULL : text.at;
}

static hm_tensor *byte_tensor(const char *bytes, size_t size) {
  hm_tensor shape = {.device = HM_CPU, .dtype = HM_U8, .dims = 1, .size = {(int64_t)size}};
  return size ? hm_tensor_upload(&shape, bytes) : hm_tensor_empty(&shape);
}

hm_tensor *hm_byte_tensor(const char *bytes, size_t size) {
  hm_clear_error();
  return byte_tensor(bytes, size);
}

bool hm_packer_add_text(hm_packer *packer, hm_span text) {
  size_t size = text.end - text.at;
  if (!HM_RESERVE(packer->bytes, size + 1) || !packer->bytes.at) return false;
  memcpy(packer->bytes.at + packer->bytes.count, text.at, size);
  packer->bytes.count += size;
  return true;
}

static bool begin(hm_packer *packer) { return packer->starts.count || HM_PUSH(packer->starts, 1); }

bool hm_packer_end(hm_packer *packer) {
  size_t items = packer->bytes.count + packer->ids.count;
  if (items >= INT32_MAX) return HM_FAIL("texts may have at most 2 GiB together");
  return !hm_failed() && begin(packer) && HM_PUSH(packer->starts, (int32_t)items + 1);
}

bool hm_packer_finish(hm_packer *packer, hm_dtype dtype, hm_packed *result) {
  size_t scope = hm_scope_open();
  if (!hm_failed() && begin(packer)) {
    hm_tensor *items = dtype == HM_U8
                           ? hm_temporary(byte_tensor(packer->bytes.at, packer->bytes.count))
                           : hm_integer_tensor(packer->ids.at, packer->ids.count);
    hm_tensor *starts = hm_integer_tensor(packer->starts.at, packer->starts.count);
    if (!hm_failed()) *result = (hm_packed){hm_tensor_retain(items), hm_tensor_retain(starts)};
  }
  hm_scope_close(scope);
  free(packer->bytes.at);
  free(packer->ids.at);
  free(packer->starts.at);
  return !hm_failed();
}

static bool add_cell(hm_packer *packer, const char *cell, bool escaped) {
  static const char line_end[] = "\n";
  for (const char *next; escaped && (next = strstr(cell, "\\n")); cell = next + 2)
    if (!hm_packer_add_text(packer, (hm_span){cell, next}) ||
        !hm_packer_add_text(packer, (hm_span){line_end, line_end + 1}))
      return false;
  return hm_packer_add_text(packer, (hm_span){cell, cell + strlen(cell)});
}

static bool add_row(hm_packer *packer, const hm_table *table, size_t row,
                    const hm_text_columns *from) {
  size_t start = packer->bytes.count;
  for (int i = 0; i < from->count; i++) {
    const char *cell = hm_table_cell(table, row, from->columns[i] - 1);
    bool follows = !from->apart && *cell && packer->bytes.count > start;
    if ((follows && !HM_PUSH(packer->bytes, ' ')) || !add_cell(packer, cell, from->escaped) ||
        (from->apart && !hm_packer_end(packer)))
      return false;
  }
  return from->apart || hm_packer_end(packer);
}

bool hm_table_texts(const hm_table *table, const hm_text_columns *from, hm_packed *texts) {
  hm_clear_error();
  for (int i = 0; i < from->count; i++)
    if (!expect_range("column", from->columns[i], 1, hm_table_columns(table))) return false;
  hm_packer packer = {0};
  for (size_t row = 0; row < table->rows.count; row++)
    if (!add_row(&packer, table, row, from)) break;
  return hm_packer_finish(&packer, HM_U8, texts);
}
