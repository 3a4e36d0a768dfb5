/* Telling a row of names from a row of data, by comparing each cell with those below it. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "data/cell.h"
#include "data/layout.h"

enum { EVIDENCE_ROWS = 2000, SAMPLE_CELLS = 20, LEAST_REPEATS = 4, SURE_COUNT = 5 };

/* Numbers of columns, by what the top cell is. */
typedef struct {
  size_t numeric;   /* columns of numbers or dates, whatever is on top */
  size_t names;     /* a word above numbers */
  size_t numbers;   /* a number above numbers */
  size_t fresh;     /* a word that never comes again, above categories */
  size_t recurring; /* a word that comes again */
  size_t copied;    /* the same, but only in copies of the whole row */
} evidence;

static void weigh_column(const hm_table *table, const hm_record *rows, const bool *is_copy,
                         size_t count, size_t column, evidence *e) {
  const char *top = hm_record_cell(table, rows[0], column), *sample[SAMPLE_CELLS];
  size_t sampled = 0, values = 0, repeats = 0;
  bool recurs = false, copied = false;
  for (size_t r = 1; r < count && !(recurs && sampled == SAMPLE_CELLS); r++) {
    const char *cell = column < rows[r].cells ? hm_record_cell(table, rows[r], column) : "";
    if (strcasecmp(cell, top) == 0) *(is_copy[r] ? &copied : &recurs) = true;
    if (sampled == SAMPLE_CELLS || hm_is_missing_number(cell)) continue;
    size_t earlier = 0;
    while (earlier < sampled && strcasecmp(sample[earlier], cell) != 0) earlier++;
    repeats += earlier < sampled;
    values += hm_is_value(cell);
    sample[sampled++] = cell;
  }
  bool numeric = 2 * values > sampled;
  e->numeric += numeric;
  if (hm_is_missing_number(top)) return;
  if (hm_is_value(top) && (numeric || sampled == 0)) e->numbers++;
  else if (recurs) e->recurring++;
  else if (numeric) e->names++;
  else if (copied) e->copied++;
  else e->fresh += repeats >= LEAST_REPEATS && 2 * repeats > sampled;
}

static evidence weigh(const hm_table *table, const hm_record *rows, size_t count, size_t width) {
  bool is_copy[EVIDENCE_ROWS] = {false};
  if (count > EVIDENCE_ROWS) count = EVIDENCE_ROWS;
  for (size_t r = 1; r < count; r++)
    is_copy[r] = rows[r].cells >= width && hm_same_cells(table, rows[0], rows[r], width);
  evidence e = {0};
  for (size_t c = 0; c < width; c++) weigh_column(table, rows, is_copy, count, c, &e);
  /* Joined files repeat their header, but a copy of a row of categories is just another row. */
  if (e.names == 0) e.recurring += e.copied;
  return e;
}

/* How many of the first cells run from `start` upwards, as pandas names unnamed columns. */
static size_t counting_cells(const hm_table *table, hm_record record, size_t width, size_t start) {
  size_t c = 0;
  for (char expected[24]; c < width; c++) {
    snprintf(expected, sizeof expected, "%zu", start + c);
    if (strcmp(hm_record_cell(table, record, c), expected) != 0) break;
  }
  return c;
}

hm_choice hm_guess_header(const hm_table *table, const hm_record *rows, size_t count,
                          size_t width) {
  evidence e = weigh(table, rows, count, width);
  size_t from_zero = counting_cells(table, rows[0], width, 0);
  size_t counting = from_zero + counting_cells(table, rows[0], width, 1);
  if (e.recurring == 0 && counting >= SURE_COUNT && counting + 1 >= width) return HM_YES;
  if (e.recurring == 0 && width >= 3 && from_zero == width) return HM_AUTO;

  size_t for_names = e.names + e.fresh, for_data = e.numbers + e.recurring;
  if (for_data == 0) return HM_YES;
  if (for_names == 0 || (e.numbers > 0 && e.recurring > 0 && for_data > for_names)) return HM_NO;
  if (e.names + for_names > 2 * for_data) return HM_YES;
  return e.names == 0 && e.recurring > e.fresh ? HM_NO : HM_AUTO;
}

bool hm_is_units_row(const hm_table *table, const hm_record *rows, size_t count, size_t width) {
  evidence e = weigh(table, rows, count, width);
  if (e.numeric == 0 || e.numbers + e.recurring > 0) return false;
  /* "l2" is a mistyped number, and "m2" a unit. */
  for (size_t c = 0; c < width; c++) {
    const char *cell = hm_record_cell(table, rows[0], c);
    if (e.numeric == 1 && cell[strcspn(cell, "0123456789")]) return false;
  }
  return e.numeric > 1 || e.names > 0;
}
