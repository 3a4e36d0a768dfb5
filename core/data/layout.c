/* A saved sheet, of which only the rows are required:
 *
 *   Sales, 2024         a title, of one line or several
 *   city,price,label    the header
 *   ,EUR,               units
 *   Paris,3.5,yes       the rows, and the header again where files were joined
 *   Total,3.5,          totals
 *   Source: a survey,,  footnotes
 *
 * Whatever is left out gets a note. */
#include "data/layout.h"

#include <math.h>
#include <string.h>

#include "data/cell.h"

enum { MOST_TITLE_ROWS = 50, MOST_FOOTER_ROWS = 10, LEAST_TERMS = 3 };

/* The records that are still taken to be rows. */
typedef struct {
  hm_table *table;
  const hm_record *rows;
  size_t count, width;
} sheet;

uint32_t hm_usual_width(const hm_records *records, size_t *agreeing) {
  size_t sample = records->count < HM_SAMPLE_RECORDS ? records->count : HM_SAMPLE_RECORDS;
  uint32_t usual = 0;
  *agreeing = 0;
  for (size_t i = 0; i < sample; i++) {
    size_t same = 0;
    for (size_t j = i; j < sample; j++) same += records->at[j].cells == records->at[i].cells;
    if (same < *agreeing || (same == *agreeing && records->at[i].cells < usual)) continue;
    *agreeing = same;
    usual = records->at[i].cells;
  }
  return usual;
}

bool hm_same_cells(const hm_table *table, hm_record a, hm_record b, size_t width) {
  for (size_t c = 0; c < width; c++)
    if (strcmp(hm_record_cell(table, a, c), hm_record_cell(table, b, c)) != 0) return false;
  return true;
}

/* One past the last cell that is not empty. */
static size_t extent(const hm_table *table, hm_record record) {
  size_t end = record.cells;
  while (end > 0 && !*hm_record_cell(table, record, end - 1)) end--;
  return end;
}

/* Cells that are not empty, and in `words` those that are not numbers or dates either. */
static size_t filled_cells(const hm_table *table, hm_record record, size_t *words) {
  size_t filled = *words = 0;
  for (size_t c = 0; c < record.cells; c++) {
    const char *cell = hm_record_cell(table, record, c);
    filled += *cell != '\0';
    *words += *cell && !hm_is_value(cell);
  }
  return filled;
}

/* The usual width, less any columns at the end that are empty throughout. */
static size_t table_width(const hm_table *table, const hm_records *records) {
  size_t agreeing, usual = hm_usual_width(records, &agreeing), width = 0;
  for (size_t r = 0; r < records->count && width < usual; r++) {
    size_t end = extent(table, records->at[r]);
    if (end > width && end <= usual) width = end;
  }
  return width;
}

static bool fits(const sheet *s, hm_record record) {
  return record.cells >= s->width && extent(s->table, record) <= s->width;
}

static bool is_lone_text(const sheet *s, hm_record record) {
  size_t words;
  return (s->width > 2 || record.cells < s->width) && filled_cells(s->table, record, &words) == 1 &&
         words == 1;
}

static void note_skipped(const sheet *s, const char *what, hm_record record) {
  hm_table_note(s->table, "%s: skipped %s on line %u", hm_table_path(s->table), what, record.line);
}

static void drop_first(sheet *s, size_t count) {
  s->rows += count;
  s->count -= count;
}

/* The header's place, or SIZE_MAX. Only the first record that is over half full can be one. */
static size_t find_header(const sheet *s) {
  if (s->table->format.header == HM_NO) return SIZE_MAX;
  for (size_t r = 0, words; r < s->count && r < MOST_TITLE_ROWS; r++) {
    hm_record record = s->rows[r];
    if (!fits(s, record) || 2 * filled_cells(s->table, record, &words) <= s->width) continue;
    hm_choice found = s->table->format.header;
    if (found == HM_AUTO) found = hm_guess_header(s->table, s->rows + r, s->count - r, s->width);
    if (found == HM_AUTO)
      hm_record_error("%s, line %u: this could be a header or a row of data; set data.header to "
                      "true or false",
                      hm_table_path(s->table), record.line);
    return found == HM_YES ? r : SIZE_MAX;
  }
  return s->table->format.header == HM_YES && fits(s, s->rows[0]) ? 0 : SIZE_MAX;
}

/* Anything above a header is a title. Without a header, only lone pieces of text are. */
static const hm_record *take_top(sheet *s) {
  size_t place = find_header(s), title = place == SIZE_MAX ? 0 : place;
  while (place == SIZE_MAX && title < s->count && is_lone_text(s, s->rows[title])) title++;
  if (title == 1) note_skipped(s, "a title", s->rows[0]);
  else if (title > 1)
    hm_table_note(s->table, "%s: skipped a title on lines %u to %u", hm_table_path(s->table),
                  s->rows[0].line, s->rows[title - 1].line);
  drop_first(s, title);
  if (place == SIZE_MAX) return NULL;

  const hm_record *header = s->rows;
  drop_first(s, 1);
  if (s->count > 0 && fits(s, s->rows[0]) &&
      hm_is_units_row(s->table, s->rows, s->count, s->width)) {
    note_skipped(s, "a row of units", s->rows[0]);
    drop_first(s, 1);
  }
  return header;
}

/* The last row starts with a word such as "Total", new to its column, and has no other words. */
static bool ends_with_summary(const sheet *s) {
  hm_record last = s->rows[s->count - 1];
  size_t first = 0, words;
  while (!*hm_record_cell(s->table, last, first)) first++;
  const char *word = hm_record_cell(s->table, last, first);
  filled_cells(s->table, last, &words);
  if (words > 1 || !hm_is_summary_word(word)) return false;
  for (size_t r = 0; r + 1 < s->count; r++)
    if (first < s->rows[r].cells && strcmp(hm_record_cell(s->table, s->rows[r], first), word) == 0)
      return false;
  return true;
}

/* Each number in the last row is the sum of those above it. */
static bool ends_with_sums(const sheet *s, bool decimal_comma) {
  bool any = false;
  for (size_t c = 0; c < s->width; c++) {
    double claimed, value, sum = 0;
    size_t terms = 0;
    if (!hm_parse_number(hm_record_cell(s->table, s->rows[s->count - 1], c), decimal_comma,
                         &claimed))
      continue;
    for (size_t r = 0; r + 1 < s->count; r++) {
      if (c >= s->rows[r].cells ||
          !hm_parse_number(hm_record_cell(s->table, s->rows[r], c), decimal_comma, &value))
        continue;
      sum += value;
      terms += value != 0;
    }
    if (fabs(sum - claimed) > 1e-6 * fabs(claimed)) return false;
    any |= terms >= LEAST_TERMS && claimed != 0;
  }
  return any;
}

static void drop_footer(sheet *s) {
  for (int dropped = 0; dropped < MOST_FOOTER_ROWS && s->count > 1; dropped++, s->count--) {
    hm_record last = s->rows[s->count - 1];
    if (!fits(s, last)) return;
    size_t words;
    filled_cells(s->table, last, &words);
    if (ends_with_summary(s) ||
        (words == 0 && (ends_with_sums(s, false) || ends_with_sums(s, true))))
      note_skipped(s, "a row of totals", last);
    else if (extent(s->table, last) == 1 && is_lone_text(s, last))
      note_skipped(s, "a footnote", last);
    else return;
  }
}

bool hm_take_rows(hm_table *table, const hm_records *records) {
  sheet s = {table, records->at, records->count, table_width(table, records)};
  const hm_record *header = take_top(&s);
  if (hm_failed()) return false;
  drop_footer(&s);
  for (size_t c = 0; c < s.width; c++) {
    hm_string name = header ? table->cells.at[header->first_cell + c] : 0;
    if (!hm_table_declare(table, c, (hm_column){.name = name})) return false;
  }
  size_t header_words = 0, repeats = 0;
  if (header) filled_cells(table, *header, &header_words);
  for (size_t r = 0; r < s.count; r++) {
    hm_record row = s.rows[r];
    if (!fits(&s, row))
      return HM_FAIL("%s, line %u: %u field%s where the other rows have %zu", hm_table_path(table),
                     row.line, row.cells, row.cells == 1 ? "" : "s", s.width);
    row.cells = (uint32_t)s.width;
    if (header && header_words > 0 && hm_same_cells(table, row, *header, s.width)) {
      if (repeats++ == 0) note_skipped(&s, "copies of the header, the first", row);
    } else if (!HM_PUSH(table->rows, row)) return false;
  }
  return true;
}
