/* Weka's ARFF, dense or sparse:
 *
 *   % a comment
 *   @relation name
 *   @attribute 'a name' numeric | real | integer | string | date [format] | {a, 'b c'}
 *   @data
 *   1.5, 'b c', ?
 *   {0 1.5, 2 a}          absent entries are 0, or the first nominal value
 */
#include <string.h>
#include <strings.h>

#include "data/table.h"

typedef struct {
  hm_table *table;
  const char *at;
  uint32_t line;
  HM_ARRAY(hm_string) defaults; /* of each column, in a sparse row */
} scanner;

static bool fail(const scanner *s, const char *cause) {
  return HM_FAIL("%s, line %u: %s", hm_table_path(s->table), s->line, cause);
}

static bool at_line_end(scanner *s) {
  s->at += strspn(s->at, " \t");
  return !*s->at || *s->at == '\n' || *s->at == '%';
}

static void skip_line(scanner *s) { s->at += strcspn(s->at, "\n"); }

/* Moves to the next thing that is not blank or a comment; false at the end of the text. */
static bool next_content(scanner *s) {
  for (; at_line_end(s); s->at++, s->line++) {
    skip_line(s);
    if (!*s->at) return false;
  }
  return true;
}

static bool accept(scanner *s, const char *word) {
  if (at_line_end(s) || strncasecmp(s->at, word, strlen(word)) != 0) return false;
  s->at += strlen(word);
  return true;
}

/* A quoted string, or the text up to one of `stops`. */
static hm_string read_token(scanner *s, const char *stops) {
  s->at += strspn(s->at, " \t");
  const char *start = s->at, quote = *start;
  if (quote != '\'' && quote != '"') {
    s->at += strcspn(start, stops);
    return hm_table_store(s->table, start, s->at - start);
  }
  for (s->at++; *s->at != quote; s->at++) {
    if (*s->at == '\\') s->at++;
    if (!*s->at || *s->at == '\n') return fail(s, "a quote is opened and never closed");
  }
  hm_string token = hm_table_store(s->table, start + 1, s->at++ - start - 1);
  char *to = s->table->text.at + token;
  for (const char *from = to; *from; from++) {
    if (*from == '\\' && from[1]) from++;
    *to++ = *from;
  }
  *to = '\0';
  return token;
}

static bool read_nominal(scanner *s, hm_column *column) {
  column->kind = HM_COLUMN_CATEGORICAL;
  column->first_declared = (uint32_t)s->table->cells.count;
  do {
    if (!hm_table_add_cell(s->table, read_token(s, ",}\n"))) return false;
    column->declared++;
  } while (accept(s, ","));
  return accept(s, "}") || fail(s, "the list of values has no closing '}'");
}

static bool read_attribute(scanner *s) {
  hm_column column = {.name = read_token(s, " \t{\n"), .kind = HM_COLUMN_NUMERIC};
  if (accept(s, "{")) read_nominal(s, &column);
  else if (accept(s, "string")) column.kind = HM_COLUMN_CATEGORICAL;
  else if (accept(s, "date")) column.is_date = true;
  else if (!accept(s, "numeric") && !accept(s, "real") && !accept(s, "integer"))
    return fail(s, "the type must be numeric, real, integer, string, date or a {list}");
  if (hm_failed()) return false;
  hm_string absent = column.declared ? s->table->cells.at[column.first_declared]
                                     : hm_table_store(s->table, "0", 1);
  return hm_table_declare(s->table, s->defaults.count, column) && HM_PUSH(s->defaults, absent);
}

static bool read_header(scanner *s) {
  for (; next_content(s); skip_line(s)) {
    if (accept(s, "@data"))
      return s->defaults.count > 0 || fail(s, "no @attribute comes before @data");
    if (accept(s, "@relation")) continue;
    if (!accept(s, "@attribute")) return fail(s, "expected @relation, @attribute or @data");
    if (!read_attribute(s)) return false;
  }
  return fail(s, "the file ends before @data");
}

static bool read_sparse_row(scanner *s, uint32_t first_cell) {
  for (size_t c = 0; c < s->defaults.count; c++)
    if (!hm_table_add_cell(s->table, s->defaults.at[c])) return false;
  if (accept(s, "}")) return true;
  do {
    char *end = NULL;
    unsigned long column = at_line_end(s) ? SIZE_MAX : strtoul(s->at, &end, 10);
    if (end == s->at || column >= s->defaults.count)
      return fail(s, "a sparse entry must start with a column's number, from 0");
    s->at = end;
    hm_string cell = read_token(s, ",}\n");
    s->table->cells.at[first_cell + column] = cell;
  } while (accept(s, ","));
  return accept(s, "}") || fail(s, "the sparse row has no closing '}'");
}

static bool read_row(scanner *s) {
  hm_table *table = s->table;
  hm_record row = {(uint32_t)table->cells.count, 0, (uint32_t)table->paths.count - 1, s->line};
  if (accept(s, "{")) read_sparse_row(s, row.first_cell);
  else
    while (hm_table_add_cell(table, read_token(s, ",\t%\n")) && !hm_failed() && !at_line_end(s))
      accept(s, ",");
  row.cells = (uint32_t)table->cells.count - row.first_cell;
  if (row.cells != s->defaults.count)
    return HM_FAIL("%s, line %u: %u values for %zu attributes", hm_table_path(table), row.line,
                   row.cells, s->defaults.count);
  return !hm_failed() && HM_PUSH(table->rows, row);
}

bool hm_is_arff(const char *text) {
  scanner s = {.at = text};
  return next_content(&s) && (accept(&s, "@relation") || accept(&s, "@attribute"));
}

bool hm_read_arff(hm_table *table, const char *text) {
  scanner s = {table, text, .line = 1};
  table->format.decimal = '.';
  bool ok = read_header(&s);
  while (ok && next_content(&s)) ok = read_row(&s);
  free(s.defaults.at);
  return ok;
}
