/* Delimited text: finds the separator, and has libcsv cut the records. */
#include <csv.h>
#include <string.h>

#include "data/cell.h"
#include "data/layout.h"

enum { SAMPLE_BYTES = 1 << 22, SAMPLE_CELLS = 50 };

typedef struct {
  hm_table *table;
  char separator;
  uint32_t line; /* being fed to the parser */
  hm_record open;
  bool open_has_text, quote_left_open, joined_lines;
  hm_records records;
} cutter;

static void end_field(void *field, size_t length, void *context) {
  cutter *cut = context;
  if (cut->separator == ' ' && length == 0) return; /* a run of spaces is one separator */
  if (cut->open.cells == HM_MAX_COLUMNS) {
    if (!hm_failed())
      hm_record_error("%s, line %u: more than the limit of %d columns", hm_table_path(cut->table),
                      cut->open.line, HM_MAX_COLUMNS);
    return;
  }
  hm_string cell = length ? hm_table_store(cut->table, field, length) : 0;
  cut->open_has_text |= cell != 0;
  cut->open.cells += hm_table_add_cell(cut->table, cell);
}

static void end_record(int terminator, void *context) {
  (void)terminator;
  cutter *cut = context;
  if (cut->open_has_text) (void)HM_PUSH(cut->records, cut->open);
  else cut->table->cells.count = cut->open.first_cell;
  cut->open = (hm_record){.first_cell = (uint32_t)cut->table->cells.count, .file = cut->open.file};
  cut->open_has_text = false;
}

/* Cuts the text, or a sample from its start, into records, leaving out the empty ones. */
static cutter cut_quoted(hm_table *table, const char *text, char separator, bool sample,
                         char quote) {
  cutter cut = {table, separator,
                .open = {.first_cell = (uint32_t)table->cells.count,
                         .file = (uint32_t)table->paths.count - 1}};
  struct csv_parser parser;
  csv_init(&parser, 0);
  csv_set_delim(&parser, (unsigned char)separator);
  csv_set_quote(&parser, (unsigned char)quote);
  csv_set_blk_size(&parser, 1 << 20);
  for (const char *line = text, *end; *line && !cut.quote_left_open && !hm_failed(); line = end) {
    if (sample && (cut.records.count == HM_SAMPLE_RECORDS || line - text > SAMPLE_BYTES)) break;
    end = strchrnul(line, '\n');
    end += *end == '\n';
    cut.line++;
    /* A stray quote, as in 5" disk, is text. On a field's later lines it shows that the opening
     * quote was the stray one, and has swallowed rows. */
    csv_set_opts(&parser, CSV_REPALL_NL | (cut.open.line ? CSV_STRICT : 0));
    cut.joined_lines |= cut.open.line != 0;
    if (!cut.open.line) cut.open.line = cut.line;
    size_t length = end - line;
    if (csv_parse(&parser, line, length, end_field, end_record, &cut) == length) continue;
    if (csv_error(&parser) == CSV_EPARSE) cut.quote_left_open = true;
    else hm_record_error("%s, line %u: out of memory", hm_table_path(table), cut.line);
  }
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (!cut.quote_left_open) cut.quote_left_open = csv_fini(&parser, end_field, end_record, &cut);
  csv_free(&parser);
  return cut;
}

/* Whether all lines that are not empty have equally many. A sample may end within a line. */
static bool has_even_tabs(const char *text, bool sample) {
  size_t usual = 0;
  for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
    end = strchrnul(line, '\n');
    if (sample && (line - text > SAMPLE_BYTES || !*end)) break;
    size_t tabs = 0;
    for (const char *at = line; at < end; at++) tabs += *at == '\t';
    if (end > line && (tabs == 0 || (usual && tabs != usual))) return false;
    if (tabs) usual = tabs;
  }
  return true;
}

/* Prose between tabs is often written without quoting, and may start with a quotation mark. If
 * quotes would join lines that are each a whole row, they are text. */
static cutter cut_records(hm_table *table, const char *text, char separator, bool sample) {
  size_t text_count = table->text.count, cell_count = table->cells.count;
  cutter cut = cut_quoted(table, text, separator, sample, '"');
  if (!table->format.prose || separator != '\t') return cut;
  if (!(cut.quote_left_open || cut.joined_lines) || !has_even_tabs(text, sample)) return cut;
  free(cut.records.at);
  table->text.count = text_count;
  table->cells.count = cell_count;
  return cut_quoted(table, text, separator, sample, '\0');
}

/* How well a separator cuts the first lines. */
typedef struct {
  size_t agreeing; /* records of the usual width, if that is over 1 */
  size_t values;   /* numbers and dates among their first cells */
} merit;

static merit try_separator(hm_table *table, const char *text, char separator) {
  size_t text_count = table->text.count, cell_count = table->cells.count;
  cutter cut = cut_records(table, text, separator, true);
  merit m = {0};
  uint32_t width = hm_usual_width(&cut.records, &m.agreeing);
  for (size_t r = 0; width > 1 && r < cut.records.count; r++)
    for (size_t c = 0; cut.records.at[r].cells == width && c < width && c < SAMPLE_CELLS; c++)
      m.values += hm_is_value(hm_record_cell(table, cut.records.at[r], c));
  free(cut.records.at);
  table->text.count = text_count;
  table->cells.count = cell_count;
  return width > 1 ? m : (merit){0};
}

/* Between two that cut about as many lines evenly, the one that uncovers clearly more numbers. */
static bool is_better(merit a, merit b) {
  bool close = 5 * a.agreeing >= 4 * b.agreeing && 5 * b.agreeing >= 4 * a.agreeing;
  if (close && 2 * b.values > 3 * a.values) return false;
  return a.agreeing > b.agreeing || (close && 2 * a.values > 3 * b.values);
}

/* A comma loses ties, since it may be a decimal mark. Spaces are the last resort. */
static char find_separator(hm_table *table, const char *text) {
  char best = ',';
  merit most = {0};
  for (const char *candidate = "\t;|, "; *candidate && !hm_failed(); candidate++) {
    if (*candidate == ' ' && most.agreeing > 0) break;
    merit m = try_separator(table, text, *candidate);
    if (!is_better(m, most)) continue;
    most = m;
    best = *candidate;
  }
  return best;
}

bool hm_read_csv(hm_table *table, const char *text, char separator) {
  if (separator == '"' || separator == '\n' || (unsigned char)separator > 127)
    return HM_FAIL("the separator must be an ASCII character other than a quote or a line end");
  table->format.separator = (char)(separator ? separator : find_separator(table, text));
  cutter cut = cut_records(table, text, table->format.separator, table->format.sample);
  if (table->format.sample) cut.records.count -= cut.records.count > 1; /* it may be cut short */
  else if (cut.quote_left_open)
    hm_record_error("%s, line %u: a quote is opened and never closed", hm_table_path(table),
                    cut.open.line);
  bool ok = !hm_failed() && (cut.records.count == 0 || hm_take_rows(table, &cut.records));
  free(cut.records.at);
  return ok;
}
