/* Finding the table among a delimited file's records. */
#pragma once
#include "data/table.h"

enum { HM_SAMPLE_RECORDS = 200 };

/* A file's records, none of them empty. */
typedef HM_ARRAY(hm_record) hm_records;

/* The commonest number of cells among the first records, and how many have it. */
uint32_t hm_usual_width(const hm_records *records, size_t *agreeing);

/* Whether `rows[0]` names the columns; HM_AUTO if the evidence points both ways. */
hm_choice hm_guess_header(const hm_table *table, const hm_record *rows, size_t count, size_t width);
/* Whether `rows[0]` has words or nothing above every column of numbers, and no known category. */
bool hm_is_units_row(const hm_table *table, const hm_record *rows, size_t count, size_t width);

/* Declares the columns and adds the rows, leaving out titles, units, totals and footnotes. */
bool hm_take_rows(hm_table *table, const hm_records *records);

/* Both records have at least `width` cells. */
bool hm_same_cells(const hm_table *table, hm_record a, hm_record b, size_t width);
