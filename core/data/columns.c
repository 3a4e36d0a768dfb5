/* Deciding what each column holds, and reading its numbers and dates. */
#include <math.h>
#include <string.h>

#include "data/cell.h"
#include "data/table.h"

/* A column of numbers with a few words is a set of categories ("2", "3", "5more") only if it has
 * at most this many values, and the words recur. Otherwise the words are mistakes. */
enum { FEW_LEVELS = 12 };

/* How a column fares under a parser's two ways. */
typedef struct {
  size_t present, read[2];
  size_t first_unread[2], first_differing; /* rows, or SIZE_MAX */
} trial;

static trial try_column(const hm_table *table, size_t column, hm_cell_parser *parse) {
  trial t = {.first_unread = {SIZE_MAX, SIZE_MAX}, .first_differing = SIZE_MAX};
  for (size_t row = 0; row < table->rows.count; row++) {
    const char *cell = hm_table_cell(table, row, column);
    if (hm_is_missing_number(cell)) continue;
    if (t.present++ == 100 && t.read[0] + t.read[1] == 0) break; /* plainly words */
    double value[2] = {0};
    for (int way = 0; way < 2; way++)
      if (parse(cell, way, &value[way])) t.read[way]++;
      else if (t.first_unread[way] == SIZE_MAX) t.first_unread[way] = row;
    if (value[0] != value[1] && t.first_differing == SIZE_MAX) t.first_differing = row;
  }
  return t;
}

static bool mostly_read(const trial *t) { return 2 * t->read[t->read[1] > t->read[0]] > t->present; }

/* One pass in file order reads the columns of plain numbers, which are most of most tables. */
static void read_plain_columns(hm_table *table, bool *plain) {
  for (size_t row = 0; row < table->rows.count; row++)
    for (size_t c = 0; c < table->columns.count; c++) {
      if (!plain[c]) continue;
      const char *cell = hm_table_cell(table, row, c);
      double *value = &table->columns.at[c].values[row];
      if (hm_parse_plain(cell, value)) continue;
      *value = NAN;
      plain[c] = hm_is_missing(cell);
    }
}

static bool may_be_numeric(const hm_column *column) {
  return column->kind == HM_COLUMN_AUTO || column->kind == HM_COLUMN_NUMERIC;
}

/* A column that only a decimal comma explains settles the columns that could go either way. */
static bool shows_decimal_comma(const hm_table *table, const bool *plain) {
  for (size_t c = 0; c < table->columns.count; c++) {
    if (plain[c] || !may_be_numeric(&table->columns.at[c])) continue;
    trial t = try_column(table, c, hm_parse_number);
    if (t.read[1] == t.present && t.read[0] < t.present) return true;
  }
  return false;
}

static bool has_recurring_words(hm_table *table, size_t column, size_t words) {
  return words > 1 && hm_parse_levels(table, column) &&
         table->columns.at[column].levels.count <= FEW_LEVELS;
}

/* `preferred` says whether to take the parser's other way when both fit. */
static bool read_values(hm_table *table, size_t c, hm_cell_parser *parse, const trial *t,
                        hm_choice preferred) {
  hm_column *column = &table->columns.at[c];
  bool date = parse == hm_parse_date;
  bool way = t->read[0] == t->read[1] ? preferred == HM_YES : t->read[1] > t->read[0];
  if (t->read[way] < t->present) {
    if (column->kind == HM_COLUMN_AUTO && has_recurring_words(table, c, t->present - t->read[way])) {
      column->kind = HM_COLUMN_CATEGORICAL;
      return true;
    }
    return hm_cell_error(table, t->first_unread[way], c,
                         date ? "is not a date like the rest of its column; correct it, or list "
                                "the column in data.categorical or data.drop"
                              : "is not a number like the rest of its column; correct it, or list "
                                "the column in data.categorical or data.drop");
  }
  if (t->read[0] == t->read[1] && t->first_differing != SIZE_MAX && preferred == HM_AUTO)
    return hm_cell_error(table, t->first_differing, c,
                         date ? "could have the day or the month first; set data.day_first to "
                                "true or false"
                              : "could have a decimal mark or grouped thousands; set data.decimal "
                                "to point or comma");
  column->kind = HM_COLUMN_NUMERIC;
  for (size_t row = 0; row < table->rows.count; row++)
    if (!parse(hm_table_cell(table, row, c), way, &column->values[row])) column->values[row] = NAN;
  return true;
}

static bool read_column(hm_table *table, size_t c, hm_choice decimal_comma) {
  hm_column *column = &table->columns.at[c];
  if (may_be_numeric(column)) {
    trial numbers = try_column(table, c, hm_parse_number);
    trial dates = mostly_read(&numbers) ? (trial){0} : try_column(table, c, hm_parse_date);
    if (column->is_date || mostly_read(&dates))
      return read_values(table, c, hm_parse_date, &dates, table->format.day_first);
    if (column->kind == HM_COLUMN_NUMERIC || mostly_read(&numbers))
      return read_values(table, c, hm_parse_number, &numbers, decimal_comma);
  }
  column->kind = HM_COLUMN_CATEGORICAL;
  return hm_parse_levels(table, c);
}

static hm_choice find_decimal_comma(const hm_table *table, const bool *plain) {
  if (table->format.decimal) return table->format.decimal == ',' ? HM_YES : HM_NO;
  if (shows_decimal_comma(table, plain)) return HM_YES;
  return table->format.separator == ',' ? HM_NO : HM_AUTO;
}

bool hm_table_parse(hm_table *table, hm_column_kind *kinds) {
  hm_clear_error();
  size_t count = table->columns.count;
  if (table->columns.at[0].values) return HM_FAIL("a table is parsed only once");
  bool *plain = hm_allocate(count, sizeof *plain);
  for (size_t c = 0; plain && c < count && !hm_failed(); c++) {
    hm_column *column = &table->columns.at[c];
    if (kinds[c] != HM_COLUMN_AUTO) column->kind = kinds[c];
    column->values = hm_allocate(table->rows.count, sizeof(double));
    plain[c] = may_be_numeric(column);
  }
  if (plain && !hm_failed()) {
    read_plain_columns(table, plain);
    hm_choice decimal_comma = find_decimal_comma(table, plain);
    for (size_t c = 0; c < count && !hm_failed(); c++) {
      hm_column *column = &table->columns.at[c];
      if (plain[c] && decimal_comma != HM_YES) column->kind = HM_COLUMN_NUMERIC;
      else if (column->kind != HM_COLUMN_SKIPPED) read_column(table, c, decimal_comma);
      kinds[c] = column->kind;
    }
  }
  free(plain);
  return table->parsed = !hm_failed();
}
