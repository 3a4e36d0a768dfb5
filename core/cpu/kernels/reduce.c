/* Sums, extremes and order along one dimension. Sums are kept in double. */
#include <stdlib.h>

#include "cpu/kernels/kernels.h"
#include "kernels/convert.h"

static around_axis input_shape(const hm_call *call) {
  return around(call->in[0], hm_axis(call, 0));
}

static bool for_lines(const hm_call *call, double element_ns, hm_task *task) {
  around_axis shape = input_shape(call);
  return for_items(call, shape.outer * shape.inner, element_ns * (double)shape.length + 2, task);
}

static void sum_rows(const void *context, hm_range range) {
  const hm_call *call = context;
  int64_t length = input_shape(call).length;
  const float *x = hm_data(call->in[0]);
  float *out = hm_data(call->out);
  for (int64_t row = range.first; row < range.last; row++) {
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < length; i++) total += x[row * length + i];
    out[row] = (float)total;
  }
}

/* Neighbouring lines are summed side by side, so that memory is read in order. */
static void sum_columns(const void *context, hm_range range) {
  const hm_call *call = context;
  around_axis shape = input_shape(call);
  float *out = hm_data(call->out);
  for (int64_t line = range.first, n; line < range.last; line += n) {
    n = hm_min(range.last - line, shape.inner - line % shape.inner);
    const float *x = (const float *)hm_data(call->in[0]) + line_start(shape, line);
    double totals[RUN];
    for (int64_t j = 0; j < n; j++) totals[j] = 0;
    for (int64_t i = 0; i < shape.length; i++)
      for (int64_t j = 0; j < n; j++) totals[j] += x[i * shape.inner + j];
    for (int64_t j = 0; j < n; j++) out[line + j] = (float)totals[j];
  }
}

static bool sum(hm_call *call) {
  around_axis shape = input_shape(call);
  if (shape.inner == 1) return for_lines(call, 0.1, sum_rows);
  hm_parallel(hm_count(call->out), RUN, 0.1 * (double)shape.length, sum_columns, call);
  return true;
}

/* Orders as the elements do, with NaN last. */
HM_INLINE uint32_t key_at(const void *data, bool integers, int64_t i) {
  return integers ? ((const uint32_t *)data)[i] ^ 0x80000000U
                  : hm_order_key(((const float *)data)[i]);
}

HM_INLINE void find_extremes(const hm_call *call, hm_range range, bool least) {
  around_axis shape = input_shape(call);
  const void *x = hm_data(call->in[0]);
  bool integers = call->in[0]->dtype == HM_I32;
  int32_t *out = hm_data(call->out);
  for (int64_t line = range.first; line < range.last; line++) {
    int64_t start = line_start(shape, line);
    uint64_t best = 0;
    for (int64_t i = 0; i < shape.length; i++) {
      uint32_t key = key_at(x, integers, start + i * shape.inner);
      if (least && (integers || key != UINT32_MAX)) key = ~key;
      uint64_t ranked = (uint64_t)key << 32 | (uint32_t)~i;
      best = ranked > best ? ranked : best;
    }
    out[line] = (int32_t) ~(uint32_t)best + 1;
  }
}

static void argmax_lines(const void *call, hm_range range) { find_extremes(call, range, false); }
static void argmin_lines(const void *call, hm_range range) { find_extremes(call, range, true); }
static bool argmax(hm_call *call) { return for_lines(call, 1, argmax_lines); }
static bool argmin(hm_call *call) { return for_lines(call, 1, argmin_lines); }

/* Stable sort by the high 32 bits: insertion for short lines, else a radix sort a byte at a time.
 */
static void sort_by_key(uint64_t *items, uint64_t *spare, int64_t n) {
  if (n <= 48) {
    for (int64_t i = 1, j; i < n; i++) {
      uint64_t item = items[i];
      for (j = i; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
      items[j] = item;
    }
    return;
  }
  for (int shift = 32; shift < 64; shift += 8) {
    uint32_t starts[257] = {0};
    for (int64_t i = 0; i < n; i++) starts[(items[i] >> shift & 255) + 1]++;
    for (int digit = 1; digit < 256; digit++) starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < n; i++) spare[starts[items[i] >> shift & 255]++] = items[i];
    uint64_t *sorted = spare;
    spare = items;
    items = sorted;
  }
}

typedef struct {
  const hm_call *call;
  uint64_t *scratch; /* two lines a worker */
} sorting;

static void sort_lines(const void *context, hm_range range) {
  const sorting *job = context;
  around_axis shape = input_shape(job->call);
  const void *x = hm_data(job->call->in[0]);
  bool integers = job->call->in[0]->dtype == HM_I32;
  uint32_t flip = job->call->attr[1] ? UINT32_MAX : 0;
  uint64_t *items = job->scratch + 2 * shape.length * range.worker;
  int32_t *out = hm_data(job->call->out);
  for (int64_t line = range.first; line < range.last; line++) {
    int64_t start = line_start(shape, line);
    for (int64_t i = 0; i < shape.length; i++)
      items[i] = (uint64_t)(key_at(x, integers, start + i * shape.inner) ^ flip) << 32 | (i + 1);
    sort_by_key(items, items + shape.length, shape.length);
    for (int64_t i = 0; i < shape.length; i++) out[start + i * shape.inner] = (int32_t)items[i];
  }
}

static bool argsort(hm_call *call) {
  around_axis shape = input_shape(call);
  int64_t lines = shape.outer * shape.inner, workers = lines > 1 ? hm_threads() : 1;
  sorting job = {call, hm_scratch(call, 2 * sizeof(uint64_t) * shape.length * workers)};
  double line_ns = 10 * (double)shape.length;
  if (job.scratch) hm_parallel(lines, hm_grain(line_ns), line_ns, sort_lines, &job);
  return job.scratch;
}

static void cumsum_lines(const void *context, hm_range range) {
  const hm_call *call = context;
  around_axis shape = input_shape(call);
  const void *x = hm_data(call->in[0]);
  void *out = hm_data(call->out);
  hm_dtype dtype = call->out->dtype;
  for (int64_t line = range.first; line < range.last; line++) {
    int64_t start = line_start(shape, line);
    double total = 0;
    for (int64_t i = 0; i < shape.length; i++) {
      int64_t at = start + (call->attr[1] ? shape.length - 1 - i : i) * shape.inner;
      total += hm_load(x, dtype, at);
      hm_store(out, dtype, at, total);
    }
  }
}

static bool cumsum(hm_call *call) { return for_lines(call, 1, cumsum_lines); }

const hm_kernel ISA(hm_reduce_kernels)[] = {
    {"sum", .forward = sum},         {"argmax", .forward = argmax}, {"argmin", .forward = argmin},
    {"argsort", .forward = argsort}, {"cumsum", .forward = cumsum}, {0},
};
