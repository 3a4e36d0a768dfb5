/* Lines of numbers, separated by semicolons, or else commas, or else blanks. */
#include "data/graph/numbers.h"

#include <math.h>
#include <string.h>

#include "data/cell.h"

enum { MAX_VALUES = 1 << 28, SHOWN = 30 };
static const double MAX_MAGNITUDE = 1e15; /* so that sums of squares stay finite in f32 */
static const char PADDING[] = " \t,;";

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* Without blanks, and one pair of quotes. */
static char *trimmed(char *text, char *end) {
  while (text < end && is_blank(*text)) text++;
  while (end > text && is_blank(end[-1])) end--;
  if (end - text >= 2 && *text == '"' && end[-1] == '"') text++, end--;
  *end = '\0';
  return text;
}

static bool refuse(const hm_numbers *numbers, char *text, const char *cause) {
  for (char *c = text; *c; c++)
    if (*c < ' ' || *c > '~') *c = '?';
  return HM_FAIL_AT(numbers, numbers->lines.count - 1, "'%.*s' %s", SHOWN, text, cause);
}

static bool read_value(hm_numbers *numbers, char *text, hm_number_format format) {
  double value;
  if (!hm_parse_plain(text, &value)) {
    if (!format.may_be_empty || !hm_is_missing(text))
      return refuse(numbers, text,
                    "is not a number; a line holds numbers such as -1.5, with commas between, and "
                    "there is no header");
    value = NAN;
  } else if (format.whole && (value != floor(value) || fabs(value) > INT32_MAX)) {
    return refuse(numbers, text, "is not a whole number of at most 32 bits");
  } else if (fabs(value) > MAX_MAGNITUDE) {
    return refuse(numbers, text, "is beyond the limit of 1e15");
  }
  if (numbers->values.count == MAX_VALUES)
    return refuse(numbers, text, "is past the limit of 2^28 numbers in a file");
  return HM_PUSH(numbers->values, value);
}

/* Empty fields at the end, as a spreadsheet leaves them, are dropped. */
static bool read_line(hm_numbers *numbers, char *text, hm_number_format format) {
  const char *separators = strchr(text, ';') ? ";" : strchr(text, ',') ? "," : " \t";
  int count = 0;
  for (; text[strspn(text, PADDING)]; count++) {
    text += strspn(text, " \t");
    char *end = text + strcspn(text, separators), *next = end + (*end != '\0');
    if (!read_value(numbers, trimmed(text, end), format)) return false;
    text = next;
  }
  if (numbers->columns == 0) numbers->columns = count;
  return count == numbers->columns ||
         HM_FAIL_AT(numbers, numbers->lines.count - 1, "expected %d number%s, found %d",
                    numbers->columns, numbers->columns == 1 ? "" : "s", count);
}

static bool read_lines(hm_numbers *numbers, char *text, hm_number_format format) {
  for (int number = 1; text; number++) {
    char *line = strsep(&text, "\n");
    if (line[strspn(line, PADDING)] &&
        !(HM_PUSH(numbers->lines, number) && read_line(numbers, line, format)))
      return false;
  }
  return true;
}

bool hm_numbers_read(hm_numbers *numbers, const hm_bundle *bundle, int index, const char *encoding,
                     hm_number_format format) {
  *numbers = (hm_numbers){.name = hm_bundle_get_name(bundle, index), .columns = format.columns};
  char *text = hm_bundle_read_text(bundle, index, encoding);
  bool ok = text && read_lines(numbers, text, format);
  free(text);
  return ok;
}

void hm_numbers_free(hm_numbers *numbers) {
  free(numbers->values.at);
  free(numbers->lines.at);
}
