/* A table is read in two stages: a format's reader cuts the text into cells, and hm_table_parse()
 * turns each column's cells into values. Columns count from 0 here. */
#pragma once
#include "data/array.h"
#include "data/digest.h"

enum { HM_MAX_COLUMNS = 100000, HM_MAX_CELLS = 1 << 28 };

typedef uint32_t hm_string; /* an offset into the table's text */

typedef struct {
  uint32_t first_cell, cells;
  uint32_t file, line;
} hm_record;

typedef struct {
  hm_string name;
  hm_column_kind kind; /* as declared, until parsed */
  bool is_date;
  uint32_t first_declared, declared; /* ARFF's nominal values, among the cells */
  double *values;                    /* a number, or a level from 1; NaN if missing */
  HM_ARRAY(hm_string) levels;
} hm_column;

struct hm_table {
  hm_table_format format; /* `separator` is the one found */
  HM_ARRAY(char) text;
  HM_ARRAY(hm_string) cells;
  HM_ARRAY(hm_record) rows;
  HM_ARRAY(hm_column) columns;
  HM_ARRAY(hm_string) paths;
  HM_ARRAY(char) notes;
  char digest[HM_DIGEST_CHARS];
  bool parsed;
};

/* Readers add the rows of the last path. The first file also defines the columns. */
bool hm_read_csv(hm_table *table, const char *text, char separator);
bool hm_is_json(const char *text);
bool hm_read_json(hm_table *table, const char *text);
bool hm_is_arff(const char *text);
bool hm_read_arff(hm_table *table, const char *text);

/* Stores a string without its outer blanks; on failure records an error and returns 0, which is "".
 */
hm_string hm_table_store(hm_table *table, const char *text, size_t length);
bool hm_table_add_cell(hm_table *table, hm_string cell);
/* Defines column `index`, or checks it against an earlier file's. A name of 0 matches any. */
bool hm_table_declare(hm_table *table, size_t index, hm_column column);
__attribute__((format(printf, 2, 3))) void hm_table_note(hm_table *table, const char *format, ...);

static inline const char *hm_table_string(const hm_table *table, hm_string string) {
  return table->text.at + string;
}

static inline const char *hm_record_cell(const hm_table *table, hm_record record, size_t column) {
  return hm_table_string(table, table->cells.at[record.first_cell + column]);
}

static inline const char *hm_table_cell(const hm_table *table, size_t row, size_t column) {
  return hm_record_cell(table, table->rows.at[row], column);
}

/* The file being read. */
static inline const char *hm_table_path(const hm_table *table) {
  return hm_table_string(table, table->paths.at[table->paths.count - 1]);
}

/* A column in a message: its name in quotes, or else its number. */
typedef struct {
  char text[64];
} hm_column_title;
hm_column_title hm_title_of(const hm_table *table, size_t column);

/* Fails with "<file>, line <n>, column '<name>': '<cell>' <complaint>". */
bool hm_cell_error(const hm_table *table, size_t row, size_t column, const char *complaint);

/* Fills a column's values and levels from its cells. */
bool hm_parse_levels(hm_table *table, size_t column);
