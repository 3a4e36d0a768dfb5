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
  size_t first_percent, first_bare;        /* the same: numbers other than 0, with and without % */
} trial;

static trial try_column(const hm_table *table, size_t column, hm_cell_parser *parse) {
  trial t = {.first_unread = {SIZE_MAX, SIZE_MAX},
             .first_differing = SIZE_MAX,
             .first_percent = SIZE_MAX,
             .first_bare = SIZE_MAX};
  for (size_t row = 0; row < table->rows.count; row++) {
    const char *cell = hm_table_cell(table, row, column);
    if (hm_is_missing_number(cell)) continue;
    if (t.present++ == 100 && t.read[0] + t.read[1] == 0) break; /* plainly words */
    double value[2] = {0};
    for (int way = 0; way < 2; way++)
      if (parse(cell, way, &value[way])) t.read[way]++;
      else if (t.first_unread[way] == SIZE_MAX) t.first_unread[way] = row;
    if (value[0] != value[1] && t.first_differing == SIZE_MAX) t.first_differing = row;
    size_t *first = strchr(cell, '%') ? &t.first_percent : &t.first_bare;
    if (*first == SIZE_MAX && (value[0] != 0 || value[1] != 0)) *first = row;
  }
  return t;
}

static bool mostly_read(const trial *t) {
  return 2 * t->read[t->read[1] > t->read[0]] > t->present;
}

/* The first three are columns of bare digits, with no decimal mark or always the same one. */
typedef enum { WHOLE_NUMBERS, POINT_NUMBERS, COMMA_NUMBERS, OTHER_TEXT } spelling;

static spelling read_plain_cell(const char *cell, double *value) {
  if (hm_parse_plain(cell, value)) return strchr(cell, '.') ? POINT_NUMBERS : WHOLE_NUMBERS;
  char pointed[32];
  const char *comma = strchr(cell, ',');
  if (comma && memccpy(pointed, cell, '\0', sizeof pointed)) {
    pointed[comma - cell] = '.';
    if (hm_parse_plain(pointed, value)) return COMMA_NUMBERS;
  }
  *value = NAN;
  return hm_is_missing(cell) ? WHOLE_NUMBERS : OTHER_TEXT;
}

/* One pass in file order reads the columns of plain numbers, which are most of most tables. */
static void read_plain_columns(hm_table *table, spelling *spelt) {
  for (size_t row = 0; row < table->rows.count; row++)
    for (size_t c = 0; c < table->columns.count; c++) {
      if (spelt[c] == OTHER_TEXT) continue;
      spelling cell =
          read_plain_cell(hm_table_cell(table, row, c), &table->columns.at[c].values[row]);
      if (cell != WHOLE_NUMBERS && cell != spelt[c])
        spelt[c] = spelt[c] == WHOLE_NUMBERS ? cell : OTHER_TEXT;
    }
}

static bool may_be_numeric(const hm_column *column) {
  return column->kind == HM_COLUMN_AUTO || column->kind == HM_COLUMN_NUMERIC;
}

/* Whether some column is all numbers with this decimal mark, and not with the other. */
static bool shows_mark(const hm_table *table, const spelling *spelt, bool comma) {
  for (size_t c = 0; c < table->columns.count; c++) {
    bool may_show = spelt[c] == OTHER_TEXT || spelt[c] == (comma ? COMMA_NUMBERS : POINT_NUMBERS);
    if (!may_show || !may_be_numeric(&table->columns.at[c])) continue;
    trial t = try_column(table, c, hm_parse_number);
    if (t.read[comma] == t.present && t.read[!comma] < t.present) return true;
  }
  return false;
}

/* Settles the columns that could go either way, such as one of 1.234 and 5.678. */
static hm_choice find_decimal_comma(const hm_table *table, const spelling *spelt) {
  if (table->format.decimal) return table->format.decimal == ',' ? HM_YES : HM_NO;
  if (shows_mark(table, spelt, true)) return shows_mark(table, spelt, false) ? HM_AUTO : HM_YES;
  char separator = table->format.separator;
  return separator == ',' || separator == ' ' || shows_mark(table, spelt, false) ? HM_NO : HM_AUTO;
}

static void note_categories(hm_table *table, size_t c, size_t row) {
  hm_column_title title = hm_title_of(table, c);
  hm_table_note(
      table,
      "%s: column %s is read as %zu categories, as '%.60s' on line %u is not a number or a date",
      hm_table_string(table, table->paths.at[table->rows.at[row].file]), title.text,
      table->columns.at[c].levels.count, hm_table_cell(table, row, c), table->rows.at[row].line);
}

static bool has_recurring_words(hm_table *table, size_t c, size_t words) {
  const hm_column *column = &table->columns.at[c];
  if (words < 2 || !hm_parse_levels(table, c) || column->levels.count > FEW_LEVELS) return false;
  size_t different = 0;
  for (size_t i = 0; i < column->levels.count; i++) {
    const char *level = hm_table_string(table, column->levels.at[i]);
    different += !hm_is_value(level) && !hm_is_missing_number(level);
  }
  return different > 0 && words >= 2 * different;
}

/* Many levels with digits in them, such as "12 kg", may have been meant as quantities. */
static bool looks_measured(const hm_table *table, const hm_column *column) {
  size_t with_digits = 0;
  for (size_t i = 0; i < column->levels.count; i++)
    with_digits += strpbrk(hm_table_string(table, column->levels.at[i]), "0123456789") != NULL;
  return with_digits > FEW_LEVELS && 2 * with_digits > column->levels.count;
}

/* `preferred` says whether to take the parser's other way when both fit. */
static bool read_values(hm_table *table, size_t c, hm_cell_parser *parse, const trial *t,
                        hm_choice preferred) {
  hm_column *column = &table->columns.at[c];
  bool date = parse == hm_parse_date;
  bool way = t->read[0] == t->read[1] ? preferred == HM_YES : t->read[1] > t->read[0];
  if (t->read[way] < t->present) {
    if (column->kind == HM_COLUMN_AUTO &&
        has_recurring_words(table, c, t->present - t->read[way])) {
      note_categories(table, c, t->first_unread[way]);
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
  if (t->first_percent != SIZE_MAX && t->first_bare != SIZE_MAX)
    return hm_cell_error(table, t->first_bare, c,
                         "has no percent sign, though others in its column do");
  column->kind = HM_COLUMN_NUMERIC;
  for (size_t row = 0; row < table->rows.count; row++)
    if (!parse(hm_table_cell(table, row, c), way, &column->values[row])) column->values[row] = NAN;
  return true;
}

static bool read_column(hm_table *table, size_t c, hm_choice decimal_comma) {
  hm_column *column = &table->columns.at[c];
  if (!may_be_numeric(column)) return hm_parse_levels(table, c);
  trial numbers = try_column(table, c, hm_parse_number);
  trial dates = mostly_read(&numbers) ? (trial){0} : try_column(table, c, hm_parse_date);
  if (mostly_read(&dates) || (column->is_date && !mostly_read(&numbers)))
    return read_values(table, c, hm_parse_date, &dates, table->format.day_first);
  if (column->kind == HM_COLUMN_NUMERIC || mostly_read(&numbers))
    return read_values(table, c, hm_parse_number, &numbers, decimal_comma);
  column->kind = HM_COLUMN_CATEGORICAL;
  if (!hm_parse_levels(table, c)) return false;
  if (looks_measured(table, column) && numbers.first_unread[0] != SIZE_MAX)
    note_categories(table, c, numbers.first_unread[0]);
  return true;
}

static void read_columns(hm_table *table, spelling *spelt) {
  read_plain_columns(table, spelt);
  hm_choice decimal_comma = find_decimal_comma(table, spelt);
  for (size_t c = 0; c < table->columns.count && !hm_failed(); c++) {
    hm_column *column = &table->columns.at[c];
    if (column->kind == HM_COLUMN_SKIPPED) continue;
    if (spelt[c] == WHOLE_NUMBERS || (spelt[c] == POINT_NUMBERS && decimal_comma == HM_NO) ||
        (spelt[c] == COMMA_NUMBERS && decimal_comma == HM_YES))
      column->kind = HM_COLUMN_NUMERIC;
    else read_column(table, c, decimal_comma);
  }
}

bool hm_table_parse(hm_table *table, hm_column_kind *kinds) {
  hm_clear_error();
  size_t count = table->columns.count;
  if (table->columns.at[0].values) return HM_FAIL("a table is parsed only once");
  spelling *spelt = hm_allocate(count, sizeof *spelt);
  if (!spelt) return false;
  bool ok = true;
  for (size_t c = 0; c < count && ok; c++) {
    hm_column *column = &table->columns.at[c];
    if (kinds[c] != HM_COLUMN_AUTO) column->kind = kinds[c];
    column->values = hm_allocate(table->rows.count, sizeof(double));
    ok = column->values != NULL;
    spelt[c] = may_be_numeric(column) ? WHOLE_NUMBERS : OTHER_TEXT;
  }
  if (ok) read_columns(table, spelt);
  for (size_t c = 0; c < count; c++) kinds[c] = table->columns.at[c].kind;
  free(spelt);
  return table->parsed = !hm_failed();
}
