/* One file of a TU set: a line of numbers for each arc, node or graph. */
#pragma once
#include "data/array.h"

typedef struct {
  int columns;       /* on every line; 0 takes the first line's */
  bool whole;        /* 32-bit integers only */
  bool may_be_empty; /* "?", "NA" and the like are read as NaN */
} hm_number_format;

typedef struct {
  const char *name; /* NULL for a file that the set does not have */
  int columns;
  HM_ARRAY(double) values;
  HM_ARRAY(int) lines; /* the line of each row; blank lines are skipped */
} hm_numbers;

/* Reads file `index`. An error starts with its name and the line. */
bool hm_numbers_read(hm_numbers *numbers, const hm_bundle *bundle, int index, const char *encoding,
                     hm_number_format format);
void hm_numbers_free(hm_numbers *numbers);

/* Fails with "NAME, line L: ...", for one row of a file. */
#define HM_FAIL_AT(numbers, row, format, ...)                                                      \
  HM_FAIL("%s, line %d: " format, (numbers)->name, (numbers)->lines.at[row], __VA_ARGS__)
