/* What one cell's text means. */
#pragma once
#include <stdbool.h>

/* Empty, "?", "NA", "NaN", "null" and the like. */
bool hm_is_missing(const char *text);
/* Those, and placeholders such as "-" and "None" that could be a category's name. */
bool hm_is_missing_number(const char *text);

/* "Total", "Average:" and the like. */
bool hm_is_summary_word(const char *text);

/* Digits, a decimal point and an exponent, with nothing around them. */
bool hm_parse_plain(const char *text, double *value);

/* Text that can be read in two ways; `other_way` picks the second. */
typedef bool hm_cell_parser(const char *text, bool other_way, double *value);
/* Also takes grouped digits, a currency sign and a percent sign. The other way is a decimal comma.
 */
hm_cell_parser hm_parse_number;
/* A date and perhaps a time, as days since 1970. The other way puts the day before the month. */
hm_cell_parser hm_parse_date;

/* A number or a date, either way. */
bool hm_is_value(const char *text);
