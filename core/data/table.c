/* The table's storage, and reading its files. */
#include "data/table.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "data/bundle.h"
#include "data/text.h"
#include "tensor/tensor.h"

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }

hm_string hm_table_store(hm_table *table, const char *text, size_t length) {
  const char *end = text + length, *const hard_space = "\xc2\xa0";
  for (; text < end; text++) {
    if (end - text >= 2 && !memcmp(text, hard_space, 2)) text++;
    else if (!is_blank(*text)) break;
  }
  for (; text < end; end--) {
    if (end - text >= 2 && !memcmp(end - 2, hard_space, 2)) end--;
    else if (!is_blank(end[-1])) break;
  }
  length = end - text;
  bool full = table->text.count + length >= UINT32_MAX;
  if (full) hm_record_error("a table holds at most 4 GiB of text");
  if (length == 0 || full || !HM_RESERVE(table->text, length + 1)) return 0;
  hm_string string = (hm_string)table->text.count;
  memcpy(table->text.at + string, text, length);
  table->text.at[string + length] = '\0';
  table->text.count += length + 1;
  return string;
}

bool hm_table_add_cell(hm_table *table, hm_string cell) {
  if (table->cells.count < HM_MAX_CELLS) return HM_PUSH(table->cells, cell);
  return HM_FAIL("%s: more than the limit of %d cells", hm_table_path(table), HM_MAX_CELLS);
}

bool hm_table_declare(hm_table *table, size_t index, hm_column column) {
  if (index >= HM_MAX_COLUMNS)
    return HM_FAIL("%s: more than the limit of %d columns", hm_table_path(table), HM_MAX_COLUMNS);
  if (table->paths.count == 1) return HM_PUSH(table->columns, column);
  if (index >= table->columns.count) return true; /* reported with the file's first row */
  const char *name = hm_table_string(table, column.name);
  const char *earlier = hm_table_string(table, table->columns.at[index].name);
  return !*name || !*earlier || strcasecmp(name, earlier) == 0 ||
         HM_FAIL("%s: column %zu is '%.60s', but '%.60s' in the first file", hm_table_path(table),
                 index + 1, name, earlier);
}

void hm_table_note(hm_table *table, const char *format, ...) {
  enum { LONGEST = 512 };
  if (!HM_RESERVE(table->notes, LONGEST + 2)) return;
  char *line = table->notes.at + table->notes.count;
  va_list values;
  va_start(values, format);
  vsnprintf(line, LONGEST, format, values);
  va_end(values);
  for (char *end = line; (end = strchr(end, '\n'));) *end = ' ';
  table->notes.count += strlen(line) + 1;
  memcpy(table->notes.at + table->notes.count - 1, "\n", 2);
}

hm_column_title hm_title_of(const hm_table *table, size_t column) {
  hm_column_title title;
  const char *name = hm_table_string(table, table->columns.at[column].name);
  if (*name) snprintf(title.text, sizeof title.text, "'%.60s'", name);
  else snprintf(title.text, sizeof title.text, "%zu", column + 1);
  return title;
}

bool hm_cell_error(const hm_table *table, size_t row, size_t column, const char *complaint) {
  hm_record record = table->rows.at[row];
  hm_column_title title = hm_title_of(table, column);
  return HM_FAIL("%s, line %u, column %s: '%.60s' %s",
                 hm_table_string(table, table->paths.at[record.file]), record.line, title.text,
                 hm_table_cell(table, row, column), complaint);
}

/* `path` receives the name for messages. */
static char *read_member(const hm_table_format *format, const char *name, char *path,
                         EVP_MD_CTX *digest) {
  const hm_bundle *bundle = format->bundle;
  snprintf(path, PATH_MAX, "%s/%s", bundle->path, name);
  for (int index = 1; index <= hm_bundle_count(bundle); index++) {
    if (strcmp(hm_bundle_get_name(bundle, index), name) != 0) continue;
    char *text = hm_bundle_read_text(bundle, index, format->encoding);
    if (text) EVP_DigestUpdate(digest, text, strlen(text));
    return text;
  }
  hm_record_error("%s: there is no such file", path);
  return NULL;
}

static bool read_rows(hm_table *table, const char *text, char separator) {
  const char *path = hm_table_path(table), *extension = strrchr(path, '.');
  bool named_json = extension && !strchr(extension, '/') && strcasestr(extension, "json");
  if (table->format.prose && (named_json || hm_is_json(text))) return hm_read_json(table, text);
  return hm_is_arff(text) ? hm_read_arff(table, text) : hm_read_csv(table, text, separator);
}

static bool read_file(hm_table *table, const char *path, const hm_table_format *format,
                      EVP_MD_CTX *digest) {
  size_t earlier_rows = table->rows.count;
  char member[PATH_MAX];
  char *text = format->bundle   ? read_member(format, path, member, digest)
               : format->sample ? hm_read_text_start(path, format->encoding)
                                : hm_read_text(path, format->encoding, digest);
  if (format->bundle) path = member;
  bool ok = text && HM_PUSH(table->paths, hm_table_store(table, path, strlen(path))) &&
            read_rows(table, text, format->separator);
  free(text);
  if (!ok || hm_failed()) return false;
  if (table->rows.count == earlier_rows) return HM_FAIL("%s: there are no rows of data", path);
  size_t width = table->rows.at[earlier_rows].cells;
  return width == table->columns.count ||
         HM_FAIL("%s: %zu columns, but the first file has %zu", path, width, table->columns.count);
}

hm_table *hm_table_read(const char *const *paths, int count, const hm_table_format *format) {
  hm_clear_error();
  if (count < 1) hm_record_error("no file was named");
  hm_table *table = hm_allocate(1, sizeof *table);
  EVP_MD_CTX *digest = table ? hm_digest_start() : NULL;
  if (digest) {
    table->format = *format;
    table->format.encoding = NULL;
    table->format.bundle = NULL;
    bool ok = HM_PUSH(table->text, '\0');
    for (int i = 0; ok && i < count; i++) ok = read_file(table, paths[i], format, digest);
    hm_digest_finish(digest, table->digest);
  }
  if (!hm_failed()) return table;
  hm_table_release(table);
  return NULL;
}

void hm_table_release(hm_table *table) {
  if (!table) return;
  for (size_t c = 0; c < table->columns.count; c++) {
    free(table->columns.at[c].values);
    free(table->columns.at[c].levels.at);
  }
  free(table->text.at);
  free(table->cells.at);
  free(table->rows.at);
  free(table->columns.at);
  free(table->paths.at);
  free(table->notes.at);
  free(table);
}

int hm_table_rows(const hm_table *table) { return (int)table->rows.count; }
int hm_table_columns(const hm_table *table) { return (int)table->columns.count; }
const char *hm_table_get_digest(const hm_table *table) { return table->digest; }
const char *hm_table_get_notes(const hm_table *table) {
  return table->notes.at ? table->notes.at : "";
}

int hm_table_file_rows(const hm_table *table, int file) {
  int rows = 0;
  for (size_t r = 0; r < table->rows.count; r++) rows += (int)table->rows.at[r].file + 1 == file;
  return rows;
}

static const hm_column *column_at(const hm_table *table, int column) {
  return column >= 1 && column <= hm_table_columns(table) ? &table->columns.at[column - 1] : NULL;
}

const char *hm_table_get_name(const hm_table *table, int column) {
  return column_at(table, column) ? hm_table_string(table, column_at(table, column)->name) : NULL;
}

const char *hm_table_get_cell(const hm_table *table, int row, int column) {
  bool inside = row >= 1 && row <= hm_table_rows(table) && column_at(table, column);
  return inside ? hm_table_cell(table, row - 1, column - 1) : NULL;
}

int hm_table_levels(const hm_table *table, int column) {
  return column_at(table, column) ? (int)column_at(table, column)->levels.count : 0;
}

const char *hm_table_get_level(const hm_table *table, int column, int level) {
  if (level < 1 || level > hm_table_levels(table, column)) return NULL;
  return hm_table_string(table, column_at(table, column)->levels.at[level - 1]);
}

hm_tensor *hm_table_column(const hm_table *table, int column) {
  hm_clear_error();
  const hm_column *source = column_at(table, column);
  if (!source || !table->parsed || source->kind == HM_COLUMN_SKIPPED) {
    hm_record_error("column %d has no values", column);
    return NULL;
  }
  hm_tensor *tensor =
      hm_tensor_empty(&(hm_tensor){.dtype = source->kind == HM_COLUMN_NUMERIC ? HM_F32 : HM_I32,
                                   .dims = 1,
                                   .size = {hm_table_rows(table)}});
  if (!tensor || hm_tensor_write(tensor, source->values)) return tensor;
  hm_tensor_release(tensor);
  return NULL;
}
