/* Sums over compressed sparse rows. */
#include "cuda/kernels/grouping.cuh"
#include "cuda/kernels/matrix.cuh"
#include "cuda/kernels/runs.cuh"

bool check_runs(runs r, objection bad_ends, objection bad_entry) {
  return for_each(r.count + 1, [=] __device__(int64_t i) {
    int first = r.offsets[0], last = r.offsets[r.count], least = i ? r.offsets[i - 1] : 1;
    if (first != 1 || last - 1.0 != r.total) bad_ends.raise(r.total + 1.0, first, last);
    else if (r.offsets[i] < least || r.offsets[i] > last)
      bad_entry.raise((double)i + 1, r.offsets[i], least, last);
  });
}

static runs checked_rows(const hm_call *call, int64_t columns) {
  runs rows(call->in[1], call->in[2] ? hm_count(call->in[2]) : columns);
  CHECK_RUNS("offsets", call, rows);
  return rows;
}

static bool sparse_sum(hm_call *call) {
  runs rows = checked_rows(call, call->in[0]->size[0]);
  indices columns = INDICES("column", call, call->in[2], call->in[0]->size[0]);
  const float *x = floats(call->in[0]);
  float *out = floats(call->out);
  int64_t width = hm_width(call->out);
  return for_each(hm_count(call->out), [=] __device__(int64_t at) {
    int64_t row = quotient(at, width);
    const float *feature = x + (at - row * width);
    span entries = rows[row];
    float total = 0;
    if (!columns.data) {
      _Pragma("unroll 8") for (int e = entries.first; e < entries.end; e++) total +=
          feature[e * width];
    } else {
      for (int e = entries.first; e < entries.end; e++) {
        int64_t column = columns[e];
        if (column >= 0) total += feature[column * width];
      }
    }
    out[at] = total;
  });
}

static bool sparse_spread(hm_call *call) {
  runs rows = checked_rows(call, call->out->size[0]);
  matrix x = matrix_of(call->in[0]), out = matrix_of(call->out);
  if (!call->in[2])
    return for_octets(out.rows, out.width, [=] __device__(int64_t entry, int64_t column) {
      out.store(entry, column, rows.count ? x.load(rows.find(entry), column) : octet{});
    });
  indices columns = INDICES("column", call, call->in[2], out.rows);
  int64_t entries = rows.count ? rows.total : 0;
  int32_t *row_of = scratch<int32_t>(call, entries);
  return for_each(entries, [=] __device__(int64_t e) { row_of[e] = rows.find(e); }) &&
         gather_sent<float, plus>(
             call, entries, out.rows, out.width, [=] __device__(int64_t e) { return columns[e]; },
             [=] __device__(int64_t e, int64_t j) { return x.get(row_of[e], j); },
             [=] __device__(int64_t row, int64_t j, float total) { out.set(row, j, total); });
}

const hm_kernel sparse_kernels[] = {
    {"sparse_sum", sparse_sum}, {"sparse_spread", sparse_spread}, {}};
