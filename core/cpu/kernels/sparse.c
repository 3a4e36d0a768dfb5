/* Sums over compressed sparse rows. Each sum is taken in the order of its entries, by one thread.
 */
#include "cpu/kernels/graph_nodes.h"
#include "data/graph/adjacency.h"

static bool check_sparse(const hm_call *call, int64_t columns) {
  const hm_tensor *listed = call->in[2];
  return hm_check_all_offsets("offsets", call->in[1], listed ? hm_count(listed) : columns) &&
         (!listed || check_indices("column", listed, 1, columns));
}

static double row_ns(const hm_call *call) {
  const int32_t *offsets = hm_data(call->in[1]);
  int64_t rows = hm_count(call->in[1]) - 1;
  return (2 + 0.1 * (double)hm_width(call->out)) * offsets[rows] / (double)hm_max(rows, 1);
}

static void sum_rows(const void *context, hm_range rows) {
  const hm_call *call = context;
  const float *x = hm_data(call->in[0]);
  const int32_t *offsets = hm_data(call->in[1]), *columns = hm_data(call->in[2]);
  int64_t width = hm_width(call->out);
  for (int64_t row = rows.first; row < rows.last; row++) {
    float *y = memset((float *)hm_data(call->out) + row * width, 0, width * sizeof(float));
    for (int64_t entry = offsets[row] - 1; entry < offsets[row + 1] - 1; entry++)
      add_to(y, x + (columns ? columns[entry] - 1 : entry) * width, width);
  }
}

static bool sparse_sum(hm_call *call) {
  return check_sparse(call, call->in[0]->size[0]) &&
         for_items(call, call->out->size[0], row_ns(call), sum_rows);
}

static void repeat_rows(const void *context, hm_range rows) {
  const hm_call *call = context;
  const float *x = hm_data(call->in[0]);
  const int32_t *offsets = hm_data(call->in[1]);
  float *restrict y = hm_data(call->out);
  for (int64_t row = rows.first, width = hm_width(call->out); row < rows.last; row++)
    for (int64_t entry = offsets[row] - 1; entry < offsets[row + 1] - 1; entry++)
      memcpy(y + entry * width, x + row * width, width * sizeof(float));
}

/* Any row may add to any other, so threads share out the features. */
static void spread_features(const void *context, hm_range features) {
  const hm_call *call = context;
  const float *x = (const float *)hm_data(call->in[0]) + features.first;
  const int32_t *offsets = hm_data(call->in[1]), *columns = hm_data(call->in[2]);
  float *y = (float *)hm_data(call->out) + features.first;
  int64_t width = hm_width(call->out), count = features.last - features.first;
  for (int64_t row = 0; row < call->out->size[0]; row++)
    memset(y + row * width, 0, count * sizeof(float));
  for (int64_t row = 0; row < call->in[0]->size[0]; row++)
    for (int64_t entry = offsets[row] - 1; entry < offsets[row + 1] - 1; entry++)
      add_to(y + (columns[entry] - 1) * width, x + row * width, count);
}

static bool sparse_spread(hm_call *call) {
  const int64_t features_at_once = 64;
  if (!check_sparse(call, call->out->size[0])) return false;
  if (!call->in[2]) return for_items(call, call->in[0]->size[0], row_ns(call), repeat_rows);
  hm_parallel(hm_width(call->out), features_at_once, 0.1 * (double)hm_count(call->in[2]),
              spread_features, call);
  return true;
}

const hm_kernel ISA(hm_sparse_kernels)[] = {
    {"sparse_sum", .forward = sparse_sum},
    {"sparse_spread", .forward = sparse_spread},
    {"graph_layer", hm_graph_layer, hm_graph_layer_backward, hm_graph_layer_accepts},
    {"graph_lookup", hm_graph_lookup, hm_graph_lookup_backward, hm_graph_lookup_accepts},
    {0},
};
