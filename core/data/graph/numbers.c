/* Lines of numbers, separated by commas or else by blanks. */
#include "data/graph/numbers.h"

#include <math.h>
#include <string.h>

#include "data/cell.h"

enum { MAX_VALUES = 1 << 28, SHOWN = 30 };
static const double MAX_MAGNITUDE = 1e15; /* so that sums of squares stay finite in f32 */

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static char *trimmed(char *text, char *end) {
  while (text < end && is_blank(*text)) text++;
  while (end > text && is_blank(end[-1])) end--;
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
      return refuse(numbers, text, "is not a number; a line holds numbers separated by commas");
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

static bool read_line(hm_numbers *numbers, char *text, hm_number_format format) {
  const char *separators = strchr(text, ',') ? "," : " \t";
  int count = 0;
  for (bool more = true; more; count++) {
    while (is_blank(*text)) text++;
    char *end = text + strcspn(text, separators);
    more = *end;
    if (!read_value(numbers, trimmed(text, end), format)) return false;
    text = end + 1;
  }
  if (numbers->columns == 0) numbers->columns = count;
  return count == numbers->columns ||
         HM_FAIL_AT(numbers, numbers->lines.count - 1, "expected %d number%s, found %d",
                    numbers->columns, numbers->columns == 1 ? "" : "s", count);
}

static bool read_lines(hm_numbers *numbers, char *text, size_t size, hm_number_format format) {
  const char *text_end = text + size;
  if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
  for (int line = 1; text < text_end; line++) {
    char *end = text + strcspn(text, "\r\n");
    if (line == INT32_MAX) return HM_FAIL("%s: more than 2^31 lines", numbers->name);
    if (!*end && end < text_end)
      return HM_FAIL("%s, line %d: a NUL byte; save the file as ASCII or UTF-8 text", numbers->name,
                     line);
    char *next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    text = trimmed(text, end);
    if (*text && !(HM_PUSH(numbers->lines, line) && read_line(numbers, text, format))) return false;
    text = next;
  }
  return true;
}

bool hm_numbers_read(hm_numbers *numbers, const hm_bundle *bundle, int index,
                     hm_number_format format) {
  *numbers = (hm_numbers){.name = hm_bundle_get_name(bundle, index), .columns = format.columns};
  size_t size;
  char *text = hm_bundle_read(bundle, index, &size);
  bool ok = text && read_lines(numbers, text, size, format);
  free(text);
  return ok;
}

void hm_numbers_free(hm_numbers *numbers) {
  free(numbers->values.at);
  free(numbers->lines.at);
}
