/* Delimited text: libcsv cuts the records, and this file finds the separator, any title and the
 * header. */
#include <csv.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "data/cell.h"
#include "data/table.h"

enum { SAMPLE_LINES = 200, MOST_TITLE_ROWS = 50, HEADER_EVIDENCE_ROWS = 2000 };

typedef struct {
  hm_table *table;
  char separator;
  uint32_t line; /* being fed to the parser */
  hm_record open;
  HM_ARRAY(hm_record) records;
} cutter;

/* The number of cells that are not empty, and in `extent` one past the last of them. */
static size_t filled_cells(const hm_table *table, hm_record record, size_t *extent) {
  size_t filled = *extent = 0;
  for (size_t c = 0; c < record.cells; c++)
    if (table->cells.at[record.first_cell + c]) {
      filled++;
      *extent = c + 1;
    }
  return filled;
}

static void end_field(void *field, size_t length, void *context) {
  cutter *cut = context;
  if (cut->separator == ' ' && length == 0) return; /* a run of spaces is one separator */
  if (!cut->open.line) cut->open.line = cut->line;
  if (hm_table_add_cell(cut->table, length ? hm_table_store(cut->table, field, length) : 0))
    cut->open.cells++;
  if (cut->open.cells > HM_MAX_COLUMNS)
    hm_record_error("%s, line %u: more than the limit of %d columns", hm_table_path(cut->table),
                    cut->open.line, HM_MAX_COLUMNS);
}

static void end_record(int terminator, void *context) {
  (void)terminator;
  cutter *cut = context;
  size_t extent;
  if (filled_cells(cut->table, cut->open, &extent) > 0) (void)HM_PUSH(cut->records, cut->open);
  cut->open = (hm_record){.first_cell = (uint32_t)cut->table->cells.count, .file = cut->open.file};
}

/* Cuts up to `most_lines` lines into records, leaving out the empty ones. */
static cutter cut_records(hm_table *table, const char *text, char separator, uint32_t most_lines) {
  cutter cut = {table, separator,
                .open = {.first_cell = (uint32_t)table->cells.count,
                         .file = (uint32_t)table->paths.count - 1}};
  struct csv_parser parser;
  csv_init(&parser, 0);
  csv_set_delim(&parser, (unsigned char)separator);
  csv_set_blk_size(&parser, 1 << 16);
  for (size_t length; *text && cut.line < most_lines && !hm_failed(); text += length) {
    length = strcspn(text, "\n");
    length += text[length] == '\n';
    cut.line++;
    if (!cut.open.line && length > 1) cut.open.line = cut.line;
    if (csv_parse(&parser, text, length, end_field, end_record, &cut) != length)
      hm_record_error("%s, line %u: %s", hm_table_path(table), cut.line,
                      csv_strerror(csv_error(&parser)));
  }
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, end_field, end_record, &cut) != 0 && most_lines != SAMPLE_LINES)
    hm_record_error("%s, line %u: a quote is opened and never closed", hm_table_path(table),
                    cut.open.line);
  csv_free(&parser);
  return cut;
}

/* The commonest number of cells among the first records, and how many have it. */
static uint32_t usual_width(const cutter *cut, size_t *agreeing) {
  size_t sample = cut->records.count < SAMPLE_LINES ? cut->records.count : SAMPLE_LINES;
  uint32_t usual = 0;
  *agreeing = 0;
  for (size_t i = 0; i < sample; i++) {
    size_t same = 0;
    for (size_t j = i; j < sample; j++) same += cut->records.at[j].cells == cut->records.at[i].cells;
    if (same < *agreeing || (same == *agreeing && cut->records.at[i].cells < usual)) continue;
    *agreeing = same;
    usual = cut->records.at[i].cells;
  }
  return usual;
}

/* The one that cuts the most lines evenly. A comma loses ties, since it may be a decimal mark, and
 * spaces count only when nothing else cuts the lines. */
static char find_separator(hm_table *table, const char *text) {
  char best = ',';
  size_t most = 0, text_count = table->text.count, cell_count = table->cells.count;
  for (const char *candidate = "\t;|, "; *candidate && !(*candidate == ' ' && most); candidate++) {
    cutter cut = cut_records(table, text, *candidate, SAMPLE_LINES);
    size_t agreeing;
    if (usual_width(&cut, &agreeing) > 1 && agreeing > most) {
      most = agreeing;
      best = *candidate;
    }
    free(cut.records.at);
    table->text.count = text_count;
    table->cells.count = cell_count;
  }
  return best;
}

static bool is_value(const char *text) {
  double value;
  for (int way = 0; way < 2; way++)
    if (hm_parse_number(text, way, &value) || hm_parse_date(text, way, &value)) return true;
  return false;
}

/* 0, 1, 2, ... or 1, 2, 3, ..., as pandas writes unnamed columns. */
static bool counts_columns(const hm_table *table, hm_record record, size_t width) {
  size_t start = strcmp(hm_record_cell(table, record, 0), "1") == 0, c = 0;
  for (char expected[24]; c < width; c++) {
    snprintf(expected, sizeof expected, "%zu", start + c);
    if (strcmp(hm_record_cell(table, record, c), expected) != 0) break;
  }
  return c == width || (c >= 4 && c + 1 == width && !is_value(hm_record_cell(table, record, c)));
}

/* A header has words above numbers, or, when no column holds numbers, cells that do not recur. */
static bool is_header(const cutter *cut, size_t first, size_t width) {
  const hm_table *table = cut->table;
  if (table->format.header != HM_AUTO) return table->format.header == HM_YES;
  const hm_record *records = cut->records.at;
  size_t names = 0, numbers = 0, recurring = 0, fresh = 0;
  for (size_t c = 0; c < width; c++) {
    const char *top = hm_record_cell(table, records[first], c);
    if (hm_is_missing_number(top)) continue;
    size_t sampled = 0, values = 0;
    bool recurs = false;
    for (size_t r = first + 1; r < cut->records.count && r < first + HEADER_EVIDENCE_ROWS; r++) {
      const char *cell = c < records[r].cells ? hm_record_cell(table, records[r], c) : "";
      recurs |= strcasecmp(cell, top) == 0;
      if (sampled == 20 || hm_is_missing_number(cell)) continue;
      sampled++;
      values += is_value(cell);
    }
    if (2 * values <= sampled) *(recurs ? &recurring : &fresh) += 1;
    else *(is_value(top) ? &numbers : &names) += 1;
  }
  if (names > 0 && names >= numbers) return true;
  if (width >= 3 && counts_columns(table, records[first], width)) return true;
  return numbers == 0 && fresh > 2 * recurring;
}

/* The usual width, less any columns at the end that are empty throughout. */
static size_t table_width(const cutter *cut) {
  size_t agreeing, usual = usual_width(cut, &agreeing), width = 0, extent;
  for (size_t r = 0; r < cut->records.count && width < usual; r++) {
    filled_cells(cut->table, cut->records.at[r], &extent);
    if (extent > width && extent <= usual) width = extent;
  }
  return width;
}

static bool fits(const hm_table *table, hm_record record, size_t width) {
  size_t extent = record.cells;
  if (extent > width) filled_cells(table, record, &extent);
  return record.cells >= width && extent <= width;
}

/* The header's record, or SIZE_MAX. Anything above a header is a title. */
static size_t find_header(const cutter *cut, size_t width) {
  for (size_t r = 0, extent; r < cut->records.count && r < MOST_TITLE_ROWS; r++) {
    hm_record record = cut->records.at[r];
    if (!fits(cut->table, record, width) || 2 * filled_cells(cut->table, record, &extent) <= width)
      continue;
    return is_header(cut, r, width) ? r : SIZE_MAX;
  }
  return SIZE_MAX;
}

/* Without a header, only a lone piece of text counts as a title. */
static bool is_title(const hm_table *table, hm_record record, size_t width) {
  size_t extent;
  return filled_cells(table, record, &extent) == 1 && (width > 2 || record.cells < width) &&
         !is_value(hm_record_cell(table, record, extent - 1));
}

static bool same_cells(const hm_table *table, hm_record a, hm_record b, size_t width) {
  for (size_t c = 0; c < width; c++)
    if (strcmp(hm_record_cell(table, a, c), hm_record_cell(table, b, c)) != 0) return false;
  return true;
}

static bool take_rows(const cutter *cut) {
  hm_table *table = cut->table;
  const hm_record *records = cut->records.at;
  size_t width = table_width(cut), header = find_header(cut, width), start = 0;
  if (header != SIZE_MAX) start = header;
  else
    while (start < cut->records.count && width > 1 && is_title(table, records[start], width)) start++;
  if (start > 0)
    hm_table_note(table, "%s: skipped a title on line %u%s", hm_table_path(table), records[0].line,
                  start > 1 ? " and below" : "");
  for (size_t c = 0; c < width; c++) {
    hm_string name = header == SIZE_MAX ? 0 : table->cells.at[records[header].first_cell + c];
    if (!hm_table_declare(table, c, (hm_column){.name = name})) return false;
  }
  for (size_t r = start; r < cut->records.count; r++) {
    hm_record row = records[r];
    if (!fits(table, row, width))
      return HM_FAIL("%s, line %u: %u field%s where the other rows have %zu", hm_table_path(table),
                     row.line, row.cells, row.cells == 1 ? "" : "s", width);
    if (header != SIZE_MAX && same_cells(table, row, records[header], width)) continue;
    row.cells = (uint32_t)width;
    if (!HM_PUSH(table->rows, row)) return false;
  }
  return true;
}

bool hm_read_csv(hm_table *table, const char *text, char separator) {
  table->format.separator = (char)(separator ? separator : find_separator(table, text));
  cutter cut = cut_records(table, text, table->format.separator, UINT32_MAX);
  bool ok = !hm_failed() && (cut.records.count == 0 || take_rows(&cut));
  free(cut.records.at);
  return ok;
}
