/* JSON records as rows, with a column for each key. Records follow one another, as in JSON Lines,
 * or lie in one array, or are the values of one object, as USB writes them. */
#include <jansson.h>
#include <string.h>

#include "data/table.h"

enum { MOST_KEYS = 1000 };

typedef struct {
  hm_table *table;
  json_t *known; /* the keys that have columns */
  uint32_t line;
} reader;

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t\n"); }

bool hm_is_json(const char *text) {
  text = skip_blanks(text);
  if (*text == '[') text = skip_blanks(text + 1);
  return *text == '{' && strchr("\"}'", *skip_blanks(text + 1));
}

static hm_string store(hm_table *table, const json_t *value) {
  if (!value || json_is_null(value)) return 0;
  if (json_is_string(value))
    return hm_table_store(table, json_string_value(value), json_string_length(value));
  char *written = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
  hm_string cell = written ? hm_table_store(table, written, strlen(written)) : 0;
  free(written);
  return cell;
}

static bool add_columns(reader *r, json_t *record) {
  hm_table *table = r->table;
  for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at)) {
    const char *key = json_object_iter_key(at);
    if (json_object_get(r->known, key)) continue;
    if (table->columns.count >= MOST_KEYS)
      return HM_FAIL("%s, line %u: more than the limit of %d different keys", hm_table_path(table),
                     r->line, MOST_KEYS);
    json_object_set_new(r->known, key, json_integer((json_int_t)table->columns.count));
    if (!HM_PUSH(table->columns, (hm_column){.name = hm_table_store(table, key, strlen(key))}))
      return false;
  }
  return true;
}

/* A row of empty cells, as wide as the table is now. */
static bool widen(hm_table *table, hm_record *row) {
  row->first_cell = (uint32_t)table->cells.count;
  row->cells = (uint32_t)table->columns.count;
  for (uint32_t c = 0; c < row->cells; c++)
    if (!hm_table_add_cell(table, 0)) return false;
  return true;
}

static bool add_record(reader *r, json_t *record) {
  hm_table *table = r->table;
  if (!json_is_object(record))
    return HM_FAIL("%s, line %u: each record must be an object, as in {\"text\": \"...\", "
                   "\"label\": 1}",
                   hm_table_path(table), r->line);
  hm_record row = {.file = (uint32_t)table->paths.count - 1, .line = r->line};
  if (!add_columns(r, record) || !widen(table, &row)) return false;
  for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at)) {
    json_int_t column = json_integer_value(json_object_get(r->known, json_object_iter_key(at)));
    table->cells.at[row.first_cell + column] = store(table, json_object_iter_value(at));
  }
  return !hm_failed() && HM_PUSH(table->rows, row);
}

static bool holds_only_objects(json_t *value) {
  for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
    if (!json_is_object(json_object_iter_value(at))) return false;
  return json_is_object(value);
}

static void add_value(reader *r, json_t *value) {
  if (json_is_array(value)) {
    for (size_t i = 0; i < json_array_size(value); i++)
      if (!add_record(r, json_array_get(value, i))) return;
  } else if (holds_only_objects(value)) {
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
      if (!add_record(r, json_object_iter_value(at))) return;
  } else {
    add_record(r, value);
  }
}

/* Gives empty cells to the rows that came before some key's first use. */
static bool pad_rows(hm_table *table) {
  for (size_t i = 0; i < table->rows.count; i++) {
    hm_record *row = &table->rows.at[i], old = *row;
    if (old.cells == table->columns.count) continue;
    if (!widen(table, row)) return false;
    memcpy(table->cells.at + row->first_cell, table->cells.at + old.first_cell,
           old.cells * sizeof(hm_string));
  }
  return true;
}

bool hm_read_json(hm_table *table, const char *text) {
  reader r = {table, json_object(), 1};
  for (size_t c = 0; c < table->columns.count; c++)
    json_object_set_new(r.known, hm_table_string(table, table->columns.at[c].name),
                        json_integer((json_int_t)c));
  const char *counted = text, *end = text + strlen(text);
  for (text = skip_blanks(text); text < end && !hm_failed();) {
    for (; counted < text; counted++) r.line += *counted == '\n';
    json_error_t error;
    json_t *value =
        json_loadb(text, end - text, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    if (value) add_value(&r, value);
    else
      hm_record_error("%s, line %u: %s", hm_table_path(table), r.line + error.line - 1, error.text);
    json_decref(value);
    text = skip_blanks(text + error.position);
  }
  json_decref(r.known);
  return !hm_failed() && pad_rows(table);
}
