/* From a parsed table to a model's inputs, with statistics from the training rows alone. */
#include <math.h>

#include "data/table.h"
#include "tensor/tensor.h"

/* Each categorical column's codes start with these two, then one for each common level. */
enum { MISSING_CODE, RARE_CODE, FIRST_LEVEL_CODE };

typedef struct {
  const hm_column *column;
  double mean, scale; /* numeric */
  int32_t *code_of;   /* categorical: by level, with 0 for missing */
} encoder;

typedef struct {
  const hm_table_encoding *encoding;
  const int32_t *training;
  int64_t training_count;
  encoder *numeric, *categorical;
  int64_t numeric_count, categorical_count;
  bool any_missing;
  int vocabulary;
} plan;

static encoder fit_numeric(plan *p, const hm_column *column) {
  double count = 0, origin = NAN, total = 0, squares = 0;
  for (int64_t i = 0; i < p->training_count; i++) {
    double value = column->values[p->training[i] - 1];
    if (isnan(value)) continue;
    if (isnan(origin)) origin = value; /* sums about one of the values lose no digits */
    count++;
    total += value - origin;
    squares += (value - origin) * (value - origin);
  }
  p->any_missing |= count < (double)p->training_count;
  double variance = count > 0 ? (squares - total * total / count) / count : 0;
  return variance > 0 ? (encoder){column, origin + total / count, 1 / sqrt(variance), NULL}
                      : (encoder){.column = column};
}

static int descending(const void *a, const void *b) {
  return *(const int32_t *)b - *(const int32_t *)a;
}

static encoder fit_categorical(plan *p, const hm_column *column) {
  size_t levels = column->levels.count, most = p->encoding->max_levels;
  int32_t *code_of = hm_allocate(2 * (levels + 1), sizeof *code_of);
  if (!code_of) return (encoder){.column = column};
  int32_t *count_of = code_of + levels + 1, least = (int32_t)hm_max(p->encoding->min_count, 1);
  for (int64_t i = 0; i < p->training_count; i++) {
    double level = column->values[p->training[i] - 1];
    if (!isnan(level)) code_of[(size_t)level] = ++count_of[(size_t)level];
  }
  if (levels > most) {
    qsort(code_of + 1, levels, sizeof *code_of, descending);
    least = (int32_t)hm_max(least, code_of[1 + most] + 1);
  }
  int32_t first = p->vocabulary + 1;
  p->vocabulary += FIRST_LEVEL_CODE;
  code_of[0] = first + MISSING_CODE;
  for (size_t level = 1; level <= levels; level++)
    code_of[level] = count_of[level] >= least ? ++p->vocabulary : first + RARE_CODE;
  return (encoder){column, .code_of = code_of};
}

static hm_tensor *new_matrix(hm_dtype dtype, int64_t rows, int64_t columns) {
  return hm_tensor_empty(&(hm_tensor){.dtype = dtype, .dims = 2, .size = {rows, columns}});
}

static void apply(const plan *p, int64_t rows, hm_table_features *features) {
  features->numbers = new_matrix(HM_F32, rows, p->numeric_count);
  features->missing = p->any_missing ? new_matrix(HM_F32, rows, p->numeric_count) : NULL;
  features->codes = new_matrix(HM_I32, rows, p->categorical_count);
  features->vocabulary = p->vocabulary;
  if (hm_failed() || !features->numbers || !features->codes) return;
  float *numbers = hm_data(features->numbers), *missing = hm_data(features->missing);
  int32_t *codes = hm_data(features->codes);
  double clip = p->encoding->clip;
  for (int64_t row = 0; row < rows; row++) {
    for (const encoder *e = p->numeric; e < p->numeric + p->numeric_count; e++) {
      double z = (e->column->values[row] - e->mean) * e->scale;
      *numbers++ = isnan(z) ? 0 : (float)(z > clip ? clip : z < -clip ? -clip : z);
      if (missing) *missing++ = isnan(z) ? 1 : 0;
    }
    for (const encoder *e = p->categorical; e < p->categorical + p->categorical_count; e++) {
      double level = e->column->values[row];
      *codes++ = e->code_of[isnan(level) ? 0 : (size_t)level];
    }
  }
}

static void fit(plan *p, const hm_table *table) {
  for (int64_t i = 0; i < p->training_count; i++)
    if (p->training[i] < 1 || p->training[i] > hm_table_rows(table))
      hm_record_error("encode: row %d is outside 1..%d", p->training[i], hm_table_rows(table));
  for (int c = 0; c < hm_table_columns(table) && !hm_failed(); c++) {
    const hm_column *column = &table->columns.at[c];
    if (c + 1 == p->encoding->label) continue;
    if (column->kind == HM_COLUMN_NUMERIC) p->numeric[p->numeric_count++] = fit_numeric(p, column);
    if (column->kind != HM_COLUMN_CATEGORICAL) continue;
    encoder fitted = fit_categorical(p, column);
    if (fitted.code_of) p->categorical[p->categorical_count++] = fitted;
  }
}

bool hm_table_encode(const hm_table *table, hm_tensor *training, const hm_table_encoding *encoding,
                     hm_table_features *features) {
  hm_clear_error();
  *features = (hm_table_features){0};
  if (!table->parsed) return HM_FAIL("encode: the table has not been parsed");
  if (training->dtype != HM_I32) return HM_FAIL("encode: the training rows must be i32");
  if (!(encoding->clip > 0) || encoding->max_levels < 0)
    return HM_FAIL("encode: 'clip' must be above 0, and 'max_levels' at least 0");
  int32_t *rows = hm_tensor_download(training);
  encoder *encoders = hm_allocate(2 * table->columns.count, sizeof *encoders);
  if (rows && encoders) {
    plan p = {encoding, rows, hm_count(training), encoders,
              .categorical = encoders + table->columns.count};
    fit(&p, table);
    if (!hm_failed()) apply(&p, hm_table_rows(table), features);
    for (int64_t i = 0; i < p.categorical_count; i++) free(p.categorical[i].code_of);
  }
  free(rows);
  free(encoders);
  if (!hm_failed()) return true;
  hm_tensor_release(features->numbers);
  hm_tensor_release(features->missing);
  hm_tensor_release(features->codes);
  *features = (hm_table_features){0};
  return false;
}
