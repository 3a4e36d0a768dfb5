/* y = relu(M table[codes] + b) + skip[codes], without writing out a row of the table for each node.
 */
#include "cpu/kernels/graph_nodes.h"
#include "data/graph/adjacency.h"

typedef struct {
  const hm_call *call;
  mixer mix;
  int64_t table_floats;
  float *workspace; /* a chunk for each worker */
  float *sums;      /* forward, the biases; backward, each range's gradients */
} lookup;

bool hm_graph_lookup_accepts(const hm_call *call) {
  return hm_width(call->in[HM_LOOKUP_TABLE]) % WIDTH_UNIT == 0;
}

static bool lookup_of(lookup *l, hm_call *call) {
  hm_tensor *const *in = call->in;
  *l = (lookup){call,
                {(hm_mixing)call->attr[0], hm_count(in[HM_LOOKUP_CODES]),
                 hm_width(in[HM_LOOKUP_TABLE]), hm_data(in[HM_LOOKUP_OFFSETS]),
                 hm_data(in[HM_LOOKUP_NEIGHBOURS]), .codes = hm_data(in[HM_LOOKUP_CODES])},
                .table_floats = hm_count(in[HM_LOOKUP_TABLE])};
  void *saved = call->saved ? hm_data(call->saved) : hm_save(call, mixer_bytes(&l->mix));
  l->workspace = hm_scratch(call, hm_threads() * chunk_floats(l->mix.out) * sizeof(float));
  if (hm_failed()) return false;
  place_mixer(&l->mix, saved);
  return true;
}

static chunk chunk_at(const lookup *l, hm_range range, int64_t first) {
  return (chunk){first, hm_min(first + CHUNK, range.last),
                 l->workspace + range.worker * chunk_floats(l->mix.out)};
}

static double node_ns(const lookup *l) { return 0.3 * (double)l->mix.out; }
static int64_t bias_floats(const lookup *l) { return BIASES * stride_for(l->mix.out); }

static void forward_range(const void *context, hm_range range) {
  const lookup *l = context;
  hm_tensor *const *in = l->call->in;
  for (int64_t first = range.first; first < range.last; first += CHUNK) {
    chunk mixed = chunk_at(l, range, first);
    hm_nodes_gather(&l->mix, mixed, hm_data(in[HM_LOOKUP_TABLE]), NULL, l->mix.out);
    hm_nodes_activate(&l->mix, mixed, l->sums, hm_data(in[HM_LOOKUP_SKIP]), hm_data(l->call->out));
  }
}

bool hm_graph_lookup(hm_call *call) {
  hm_tensor *const *in = call->in;
  const hm_tensor *neighbours = in[HM_LOOKUP_NEIGHBOURS], *bias = in[HM_LOOKUP_BIAS];
  lookup l;
  if (!check_indices("index", in[HM_LOOKUP_CODES], 1, in[HM_LOOKUP_TABLE]->size[0]) ||
      !hm_check_all_offsets("offsets", in[HM_LOOKUP_OFFSETS], hm_count(neighbours)) ||
      !check_indices("column", neighbours, 1, hm_count(in[HM_LOOKUP_CODES])) ||
      !lookup_of(&l, call) || !(l.sums = hm_scratch(call, bias_floats(&l) * sizeof(float))))
    return false;
  memset(l.sums, 0, bias_floats(&l) * sizeof(float));
  if (bias) memcpy(l.sums + LATE * stride_for(l.mix.out), hm_data(bias), hm_bytes(bias));
  hm_mixer_set_scales(&l.mix);
  hm_parallel(l.mix.nodes, 4L * CHUNK, node_ns(&l), forward_range, &l);
  return true;
}

/* A range's gradients are those of the table, the skip and the biases. */
static int64_t partial_floats(const lookup *l) { return 2 * l->table_floats + bias_floats(l); }

static void backward_range(const void *context, hm_range range) {
  const lookup *l = context;
  const int64_t out = l->mix.out;
  const float *dy = hm_data(l->call->grad);
  float *table = l->sums + range.index * partial_floats(l), *skip = table + l->table_floats;
  memset(table, 0, partial_floats(l) * sizeof(float));
  for (int64_t first = range.first; first < range.last; first += CHUNK) {
    chunk dz = chunk_at(l, range, first);
    hm_nodes_mask(&l->mix, dz, dy, skip + l->table_floats, NULL);
    hm_nodes_scatter(&l->mix, dz, table, out);
    for (int64_t node = first; l->call->grad_in[HM_LOOKUP_SKIP] && node < dz.last; node++)
      add_to(skip + row_of(&l->mix, node) * out, dy + node * out, out);
  }
}

bool hm_graph_lookup_backward(hm_call *call) {
  lookup l;
  if (!lookup_of(&l, call)) return false;
  /* Together, the ranges' gradients stay smaller than the result. */
  int64_t grain = hm_partial_grain(l.mix.nodes, 4 * (CHUNK + call->in[HM_LOOKUP_TABLE]->size[0]));
  int64_t ranges = hm_ceil_div(l.mix.nodes, grain);
  if (!(l.sums = hm_scratch(call, ranges * partial_floats(&l) * sizeof(float)))) return false;
  hm_parallel(l.mix.nodes, grain, node_ns(&l), backward_range, &l);
  sum_partials(l.sums, ranges, partial_floats(&l));
  set_gradient(call, HM_LOOKUP_TABLE, l.sums);
  set_gradient(call, HM_LOOKUP_SKIP, l.sums + l.table_floats);
  set_gradient(call, HM_LOOKUP_BIAS, l.sums + 2 * l.table_floats + LATE * stride_for(l.mix.out));
  return true;
}
