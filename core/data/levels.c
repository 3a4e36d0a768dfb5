/* The levels of a categorical column, in an order that does not depend on the order of the rows. */
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <wctype.h>

#include "data/cell.h"
#include "data/table.h"

typedef struct {
  const char *name;
  size_t length; /* without a final ".", or the ".0" of a whole number */
  double number; /* infinity for a word, so that words sort last */
  uint32_t position;
  bool used;
} level;

/* Open addressing; a slot holds a position in `levels` plus one. */
typedef struct {
  bool fold_case;
  locale_t unicode; /* for letter case beyond ASCII; may be 0 */
  HM_ARRAY(level) levels;
  uint32_t *slots;
  size_t slot_count;
} level_set;

/* Spreadsheets and pandas write the label 1 as 1.0 or 1,00. */
static size_t significant_length(const char *name) {
  size_t whole = (*name == '-') + strspn(name + (*name == '-'), "0123456789");
  const char *rest = name + whole;
  bool zeros = whole > 0 && (*rest == '.' || (*rest == ',' && strlen(rest) <= 3)) && rest[1] &&
               !rest[1 + strspn(rest + 1, "0")];
  return zeros ? whole : whole + strlen(rest);
}

/* Steps over one character of UTF-8, and returns it in lower case if the set ignores case. */
static wint_t next_letter(const level_set *set, const char **text) {
  wint_t letter = (unsigned char)*(*text)++;
  if (!set->fold_case) return letter;
  if (letter < 0x80) return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
  letter &= letter >= 0xF0 ? 0x07 : letter >= 0xE0 ? 0x0F : 0x1F;
  while ((**text & 0xC0) == 0x80) letter = letter << 6 | (*(*text)++ & 0x3F);
  return set->unicode ? towlower_l(letter, set->unicode) : letter;
}

static bool is_named(const level_set *set, const level *known, const char *name, size_t length) {
  if (known->length == length && memcmp(known->name, name, length) == 0) return true;
  const char *a = known->name, *a_end = a + known->length, *b = name, *b_end = b + length;
  while (a < a_end && b < b_end)
    if (next_letter(set, &a) != next_letter(set, &b)) return false;
  return a == a_end && b == b_end;
}

static uint32_t *find_slot(const level_set *set, const char *name, size_t length) {
  uint64_t hash = 0;
  for (const char *at = name; at < name + length;)
    hash = (hash + next_letter(set, &at)) * 0x9E3779B97F4A7C15U;
  for (hash >>= 32;; hash++) {
    uint32_t *slot = &set->slots[hash & (set->slot_count - 1)];
    if (!*slot || is_named(set, &set->levels.at[*slot - 1], name, length)) return slot;
  }
}

static bool grow_slots(level_set *set) {
  free(set->slots);
  set->slot_count = set->slot_count ? 4 * set->slot_count : 64;
  set->slots = hm_allocate(set->slot_count, sizeof *set->slots);
  for (uint32_t i = 0; set->slots && i < set->levels.count; i++)
    *find_slot(set, set->levels.at[i].name, set->levels.at[i].length) = i + 1;
  return set->slots;
}

/* NULL if memory ran out. */
static level *intern(level_set *set, const char *name) {
  if (!HM_RESERVE(set->levels, 1) || !set->levels.at) return NULL;
  if (2 * set->levels.count >= set->slot_count && !grow_slots(set)) return NULL;
  size_t length = significant_length(name);
  if (set->fold_case && length > 1 && name[length - 1] == '.') length--; /* "yes." is "yes" */
  uint32_t *slot = find_slot(set, name, length);
  if (!*slot) {
    level added = {name, length, .position = (uint32_t)set->levels.count};
    if (!hm_parse_number(name, false, &added.number) && !hm_parse_number(name, true, &added.number))
      added.number = INFINITY;
    set->levels.at[set->levels.count++] = added;
    *slot = (uint32_t)set->levels.count;
  }
  return &set->levels.at[*slot - 1];
}

static int compare_levels(const void *left, const void *right) {
  const level *a = left, *b = right;
  if (a->number != b->number) return a->number < b->number ? -1 : 1;
  int order = strcasecmp(a->name, b->name);
  return order ? order : strcmp(a->name, b->name);
}

/* Leaves each row's position in the set in `values`. */
static bool collect(const hm_table *table, size_t c, level_set *set) {
  const hm_column *column = &table->columns.at[c];
  for (uint32_t i = 0; i < column->declared; i++)
    if (!intern(set, hm_table_string(table, table->cells.at[column->first_declared + i])))
      return false;
  size_t declared = set->levels.count;
  for (size_t row = 0; row < table->rows.count; row++) {
    const char *cell = hm_table_cell(table, row, c);
    column->values[row] = NAN;
    if (declared ? !*cell || strcmp(cell, "?") == 0 : hm_is_missing(cell)) continue;
    level *found = intern(set, cell);
    if (!found) return false;
    if (declared && found->position >= declared)
      return hm_cell_error(table, row, c, "is not among the attribute's declared values");
    if (table->format.match_case == HM_AUTO && isalpha((unsigned char)*cell) && !cell[1] &&
        *cell != *found->name)
      return hm_cell_error(table, row, c,
                           "also appears in the other letter case; set data.match_case to true if "
                           "they differ, or to false if they are the same");
    found->used = true;
    column->values[row] = found->position;
  }
  return true;
}

static bool renumber(hm_table *table, hm_column *column, level_set *set) {
  if (!set->levels.at) return true; /* every cell is missing */
  double *number_of = hm_allocate(set->levels.count, sizeof *number_of);
  if (!number_of) return false;
  qsort(set->levels.at, set->levels.count, sizeof(level), compare_levels);
  for (size_t i = 0; i < set->levels.count; i++) {
    const level *next = &set->levels.at[i];
    if (next->used && HM_PUSH(column->levels, (hm_string)(next->name - table->text.at)))
      number_of[next->position] = (double)column->levels.count;
  }
  for (size_t row = 0; row < table->rows.count; row++)
    if (!isnan(column->values[row])) column->values[row] = number_of[(size_t)column->values[row]];
  free(number_of);
  return !hm_failed();
}

bool hm_parse_levels(hm_table *table, size_t c) {
  hm_column *column = &table->columns.at[c];
  level_set set = {.fold_case = !column->declared && table->format.match_case != HM_YES};
  if (set.fold_case) set.unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
  bool ok = collect(table, c, &set) && renumber(table, column, &set);
  if (set.unicode) freelocale(set.unicode);
  free(set.levels.at);
  free(set.slots);
  return ok;
}
