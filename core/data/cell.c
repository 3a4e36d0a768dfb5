/* Missing values, numbers and dates, as people and spreadsheets write them. */
#include "data/cell.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static bool is_one_of(const char *text, const char *const *words) {
  for (; *words; words++)
    if ((*text | 32) == (**words | 32) && strcasecmp(text, *words) == 0) return true;
  return false;
}

bool hm_is_missing(const char *text) {
  return !*text ||
         is_one_of(text, (const char *[]){"?", "NA", "N/A", "NaN", "null", "#N/A", "<NA>", 0});
}

bool hm_is_missing_number(const char *text) {
  return hm_is_missing(text) ||
         is_one_of(text, (const char *[]){"-", "--", ".", "None", "missing", 0});
}

bool hm_is_summary_word(const char *text) {
  const char *const words[] = {"total", "totals", "grand total", "subtotal", "sum", "average",
                               "mean",  "median", "count",       "min",      "max", 0};
  for (const char *const *word = words; *word; word++) {
    size_t length = strlen(*word);
    if (strncasecmp(text, *word, length) == 0 && !text[length + (text[length] == ':')]) return true;
  }
  return false;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Up to 15 digits without an exponent are exact as one division; strtod() does the rest. */
bool hm_parse_plain(const char *text, double *value) {
  const char *c = text + (*text == '-' || *text == '+');
  uint64_t whole = 0, scale = 1;
  int digits = 0;
  for (; is_digit(*c); c++, digits++) whole = 10 * whole + (*c - '0');
  if (*c == '.')
    for (c++; is_digit(*c); c++, digits++, scale *= 10) whole = 10 * whole + (*c - '0');
  if (digits == 0 || (*c && *c != 'e' && *c != 'E')) return false;
  if (!*c && digits <= 15) {
    *value = (*text == '-' ? -(double)whole : (double)whole) / (double)scale;
    return true;
  }
  char *end;
  *value = strtod(text, &end);
  return !*end && fabs(*value) < 1e150; /* so that squares stay finite */
}

/* Steps over one of the prefixes, if there is one. */
static bool skip(const char **text, const char *const *prefixes) {
  for (; *prefixes; prefixes++)
    if (strncmp(*text, *prefixes, strlen(*prefixes)) == 0) {
      *text += strlen(*prefixes);
      return true;
    }
  return false;
}

bool hm_parse_number(const char *text, bool other_way, double *value) {
  const char *const minus[] = {"-", "−", 0}, *const space[] = {" ", "\u00a0", "\u202f", 0};
  const char *const money[] = {"$", "€", "£", "¥", 0};
  const char *const grouping[] = {other_way ? "." : ",", "'", "’", " ", "\u00a0", "\u202f", 0};
  const char *const digits = "0123456789";
  char plain[400];
  size_t n = 0;
  if (strlen(text) >= sizeof plain) return false;

  bool bracketed = skip(&text, (const char *[]){"(", 0}),
       negative = bracketed || skip(&text, minus);
  if (skip(&text, money)) skip(&text, space);
  if (negative || skip(&text, minus)) plain[n++] = '-';
  else skip(&text, (const char *[]){"+", 0});
  bool may_group = *text != '0' && is_digit(*text) && strspn(text, digits) <= 3;
  for (const char *next;;) {
    while (is_digit(*text)) plain[n++] = *text++;
    next = text;
    if (!may_group || !skip(&next, grouping) || strspn(next, digits) != 3) break;
    text = next;
  }
  if (*text == (other_way ? ',' : '.')) {
    plain[n++] = '.';
    text++;
  }
  while (is_digit(*text)) plain[n++] = *text++;
  if (*text == 'e' || *text == 'E') do
      plain[n++] = *text++;
    while (*text && strchr("0123456789+-", *text));
  plain[n] = '\0';
  bool trailing_minus = *plain != '-' && skip(&text, minus);

  skip(&text, space);
  bool percent = skip(&text, (const char *[]){"%", 0});
  skip(&text, money);
  if (strcmp(text, bracketed ? ")" : "") != 0 || !hm_parse_plain(plain, value)) return false;
  if (percent) *value /= 100;
  if (trailing_minus) *value = -*value;
  return true;
}

/* The rest of `text` after the first format that fits, or NULL. */
static const char *scan(const char *text, const char *const *formats, struct tm *moment) {
  for (; *formats; formats++) {
    struct tm trial = *moment;
    const char *rest = strptime(text, *formats, &trial);
    if (!rest || is_digit(*rest)) continue;
    *moment = trial;
    return rest;
  }
  return NULL;
}

bool hm_parse_date(const char *text, bool other_way, double *value) {
  const char *const year_first[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", 0};
  const char *const clear[] = {"%d.%m.%Y",      "%d %b %Y",     "%d-%b-%Y",
                               "%b %d, %Y",     "%b %d %Y",     "%d/%b/%Y",
                               "%a, %b %d, %Y", "%a, %d %b %Y", 0};
  const char *const month_first[] = {"%m/%d/%Y", "%m-%d-%Y", 0};
  const char *const day_first[] = {"%d/%m/%Y", "%d-%m-%Y", 0};
  const char *const times[] = {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M", 0};
  struct tm moment = {0};
  if (!strpbrk(text, "0123456789")) return false;
  const char *rest = scan(text, strspn(text, "0123456789") == 4 ? year_first : clear, &moment);
  if (!rest) rest = scan(text, other_way ? day_first : month_first, &moment);
  if (!rest) return false;
  int year = moment.tm_year + 1900;
  /* A year of two digits; 1.2.3 is more likely a version. */
  if (year < 100 && is_digit(rest[-2])) moment.tm_year = year < 69 ? year + 100 : year;
  else if (year < 1000) return false;

  if (*rest && !(rest = scan(rest + (*rest == 'T' || *rest == ','), times, &moment))) return false;
  if (*rest == '.') rest += 1 + strspn(rest + 1, "0123456789");
  if (*rest && !((rest = scan(rest, (const char *[]){" %z", " UTC", 0}, &moment)) && !*rest))
    return false;
  long zone = moment.tm_gmtoff;
  int day = moment.tm_mday;
  *value = (double)(timegm(&moment) - zone) / 86400;
  return moment.tm_mday == day; /* timegm() moves 30 February */
}

bool hm_is_value(const char *text) {
  double value;
  for (int way = 0; way < 2; way++)
    if (hm_parse_number(text, way, &value) || hm_parse_date(text, way, &value)) return true;
  return false;
}
