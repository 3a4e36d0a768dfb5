/* Embedding a table's columns. */
#include "tensor/ops/columns.h"

#include "cpu/kernels/kernels.h"
#include "cpu/simd.h"

/* ---- embedding_sum ---- */

/* The width is cut into slices that stay in registers while a row's codes go by, and whose part
 * of the table stays in cache. A slice has one owner, so the gradient needs no partial sums. */
enum { SLICE_VECTORS = 4, SLICE = SLICE_VECTORS * LANES };

static bool embedding_sum_accepts(const hm_call *call) {
  return hm_width(call->in[0]) % SLICE == 0;
}

static double slice_row_ns(const hm_call *call) { return 4 + 2 * (double)call->in[1]->size[1]; }

/* Items are (slice, row) pairs, slice by slice. */
static void embedding_sum_items(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t rows = call->out->size[0], width = call->out->size[1], columns = call->in[1]->size[1];
  const float *x = hm_data(call->in[0]), *table = hm_data(call->in[2]);
  const int32_t *codes = hm_data(call->in[1]);
  float *out = hm_data(call->out);
  for (int64_t item = range.first; item < range.last; item++) {
    int64_t row = item % rows, first = item / rows * SLICE, at = row * width + first;
    vec sums[SLICE_VECTORS];
    UNROLLED for (int v = 0; v < SLICE_VECTORS; v++) sums[v] = ((const loose_vec *)(x + at))[v];
    for (int64_t c = 0; c < columns; c++) {
      const float *entry = table + (codes[row * columns + c] - 1) * width + first;
      UNROLLED for (int v = 0; v < SLICE_VECTORS; v++) sums[v] += ((const loose_vec *)entry)[v];
    }
    UNROLLED for (int v = 0; v < SLICE_VECTORS; v++)((loose_vec *)(out + at))[v] =
        call->attr[0] ? vec_max(splat(0), sums[v]) : sums[v];
  }
}

static bool embedding_sum(hm_call *call) {
  return check_indices("code", call->in[1], 1, call->in[2]->size[0]) &&
         for_items(call, hm_count(call->out) / SLICE, slice_row_ns(call), embedding_sum_items);
}

typedef struct {
  const hm_call *call;
  vec *scratch; /* a worker's slice of the table's gradient, packed */
} slicing;

static void embedding_sum_gradient_slice(const void *context, hm_range range) {
  const slicing *job = context;
  const hm_call *call = job->call;
  int64_t width = call->out->size[1], columns = call->in[1]->size[1], first = range.index * SLICE;
  int64_t entries = call->in[2]->size[0];
  const float *grad = hm_data(call->grad), *y = hm_data(call->out);
  const int32_t *codes = hm_data(call->in[1]);
  float *dx = hm_data(call->grad_in[0]), *dtable = hm_data(call->grad_in[2]);
  vec *sums = job->scratch + range.worker * entries * SLICE_VECTORS;
  memset(sums, 0, entries * SLICE * sizeof(float));
  for (int64_t row = 0; row < call->out->size[0]; row++) {
    int64_t at = row * width + first;
    vec delta[SLICE_VECTORS];
    UNROLLED for (int v = 0; v < SLICE_VECTORS; v++) {
      delta[v] = ((const loose_vec *)(grad + at))[v];
      if (call->attr[0]) delta[v] = (vec)((ivec)delta[v] & (((const loose_vec *)(y + at))[v] > 0));
      if (dx) ((loose_vec *)(dx + at))[v] = delta[v];
    }
    for (int64_t c = 0; c < columns; c++) {
      vec *entry = sums + (int64_t)(codes[row * columns + c] - 1) * SLICE_VECTORS;
      UNROLLED for (int v = 0; v < SLICE_VECTORS; v++) entry[v] += delta[v];
    }
  }
  for (int64_t e = 0; dtable && e < entries; e++)
    memcpy(dtable + e * width + first, sums + e * SLICE_VECTORS, SLICE * sizeof(float));
}

static bool embedding_sum_backward(hm_call *call) {
  slicing job = {call,
                 hm_scratch(call, call->in[2]->size[0] * SLICE * sizeof(float) * hm_threads())};
  if (job.scratch)
    hm_parallel(call->out->size[1] / SLICE, 1, slice_row_ns(call) * (double)call->out->size[0],
                embedding_sum_gradient_slice, &job);
  return job.scratch;
}

/* ---- column_tokens ---- */

typedef struct {
  int64_t numeric, categorical, tokens, width;
  const float *numbers, *missing;
  const int32_t *codes;
} columns;

static columns columns_of(const hm_call *call) {
  hm_tensor *const *in = call->in;
  return (columns){in[HM_TOKENS_NUMBERS]->size[1],  in[HM_TOKENS_CODES]->size[1],
                   in[HM_TOKENS_POSITION]->size[0], in[HM_TOKENS_POSITION]->size[1],
                   hm_data(in[HM_TOKENS_NUMBERS]),  hm_data(in[HM_TOKENS_MISSING]),
                   hm_data(in[HM_TOKENS_CODES])};
}

static double token_row_ns(const hm_call *call) {
  return 0.2 * (double)hm_count(call->in[HM_TOKENS_POSITION]);
}

HM_INLINE void add_scaled(float *restrict total, float factor, const float *restrict x, int64_t n) {
  for (int64_t i = 0; i < n; i++) total[i] += factor * x[i];
}

static void token_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  columns t = columns_of(call);
  const float *scale = hm_data(call->in[HM_TOKENS_SCALE]);
  const float *absent = hm_data(call->in[HM_TOKENS_ABSENT]);
  const float *table = hm_data(call->in[HM_TOKENS_TABLE]);
  for (int64_t row = range.first; row < range.last; row++) {
    float *token = (float *)hm_data(call->out) + row * t.tokens * t.width;
    memcpy(token, hm_data(call->in[HM_TOKENS_POSITION]), t.tokens * t.width * sizeof(float));
    add_to(token, hm_data(call->in[HM_TOKENS_CLASS]), t.width);
    for (int64_t c = 0; c < t.numeric; c++) {
      token += t.width;
      add_scaled(token, t.numbers[row * t.numeric + c], scale + c * t.width, t.width);
      if (t.missing)
        add_scaled(token, t.missing[row * t.numeric + c], absent + c * t.width, t.width);
    }
    for (int64_t c = 0; c < t.categorical; c++) {
      token += t.width;
      add_to(token, table + (t.codes[row * t.categorical + c] - 1) * t.width, t.width);
    }
  }
}

static bool column_tokens(hm_call *call) {
  return check_indices("code", call->in[HM_TOKENS_CODES], 1, call->in[HM_TOKENS_TABLE]->size[0]) &&
         for_items(call, call->out->size[0], token_row_ns(call), token_rows);
}

/* The data's own gradient is left to the composed form. */
static bool column_tokens_accepts(const hm_call *call) {
  const hm_tensor *missing = call->in[HM_TOKENS_MISSING];
  return !call->in[HM_TOKENS_NUMBERS]->node && !(missing && missing->node);
}

/* One partial result: the gradients of position, scale, absent and table, in that order. */
typedef struct {
  const hm_call *call;
  int64_t scale, absent, table, size;
  float *partials;
} token_gradient;

static void token_gradient_rows(const void *context, hm_range range) {
  const token_gradient *job = context;
  columns t = columns_of(job->call);
  float *sums = memset(job->partials + range.index * job->size, 0, job->size * sizeof(float));
  for (int64_t row = range.first; row < range.last; row++) {
    const float *g = (const float *)hm_data(job->call->grad) + row * t.tokens * t.width;
    add_to(sums, g, t.tokens * t.width);
    for (int64_t c = 0; c < t.numeric; c++) {
      g += t.width;
      add_scaled(sums + job->scale + c * t.width, t.numbers[row * t.numeric + c], g, t.width);
      if (t.missing)
        add_scaled(sums + job->absent + c * t.width, t.missing[row * t.numeric + c], g, t.width);
    }
    for (int64_t c = 0; c < t.categorical; c++) {
      g += t.width;
      add_to(sums + job->table + (t.codes[row * t.categorical + c] - 1) * t.width, g, t.width);
    }
  }
}

static bool column_tokens_backward(hm_call *call) {
  token_gradient job = {call, .scale = hm_count(call->in[HM_TOKENS_POSITION])};
  job.absent = job.scale + hm_count(call->in[HM_TOKENS_SCALE]);
  job.table = job.absent + hm_count(call->in[HM_TOKENS_SCALE]);
  job.size = job.table + hm_count(call->in[HM_TOKENS_TABLE]);
  int64_t rows = call->grad->size[0], grain = hm_partial_grain(rows, 128);
  int64_t ranges = hm_ceil_div(rows, grain);
  job.partials = hm_scratch(call, ranges * job.size * sizeof(float));
  if (!job.partials) return false;
  hm_parallel(rows, grain, token_row_ns(call), token_gradient_rows, &job);
  sum_partials(job.partials, ranges, job.size);
  set_gradient(call, HM_TOKENS_CLASS, job.partials);
  set_gradient(call, HM_TOKENS_POSITION, job.partials);
  set_gradient(call, HM_TOKENS_SCALE, job.partials + job.scale);
  set_gradient(call, HM_TOKENS_ABSENT, job.partials + job.absent);
  set_gradient(call, HM_TOKENS_TABLE, job.partials + job.table);
  return true;
}

const hm_kernel ISA(hm_column_kernels)[] = {
    {"embedding_sum", embedding_sum, embedding_sum_backward, embedding_sum_accepts},
    {"column_tokens", column_tokens, column_tokens_backward, column_tokens_accepts},
    {0},
};
