/* GraphCL's four augmentations (You et al., 2020), at strength p, on a graph of n nodes and m
 * edges. A graph's random words depend on the stream and on its position in the batch alone. */
#include "augment/graph_batch.h"
#include "kernels/random.h"
#include "tensor/ops/formula.h"

typedef struct {
  hm_stream stream;
  uint64_t block; /* the graph's position, above a count of its blocks */
  philox4x32_ctr_t words;
  int left;
} dice;

static philox4x32_ctr_t next_block(dice *d) { return hm_random_block(d->stream, d->block++); }

/* 0..n-1 */
static int32_t roll(dice *d, int32_t n) {
  if (d->left == 0) {
    d->words = next_block(d);
    d->left = 4;
  }
  return hm_below(d->words.v[--d->left], n);
}

/* floor(p n), where 0.29 * 100 counts as 29. */
static int32_t share(double p, int32_t n) { return (int32_t)(p * n + 1e-9); }

/* Puts `count` distinct random nodes at the front of `order`. */
static void choose_nodes(int32_t *order, int32_t n, int32_t count, dice *d) {
  for (int32_t i = 0; i < n; i++) order[i] = i;
  for (int32_t i = 0; i < count; i++) {
    int32_t j = i + roll(d, n - i), chosen = order[j];
    order[j] = order[i];
    order[i] = chosen;
  }
}

/* Deletes floor(p n) nodes, but never the last. */
static bool drop_nodes(hm_graph_batch *batch, hm_graph graph, double p, dice *d) {
  int32_t dropped = (int32_t)hm_min(share(p, graph.count), graph.count - 1);
  choose_nodes(batch->order, graph.count, dropped, d);
  for (int32_t i = 0; i < graph.count; i++) batch->kept[batch->order[i]] = i >= dropped;
  return hm_graph_batch_induce(batch, graph);
}

/* Swaps `node` into order[to]. `place` is the inverse of `order`. */
static void move_node(int32_t *order, int32_t *place, int32_t node, int32_t to) {
  order[place[node]] = order[to];
  place[order[to]] = place[node];
  order[to] = node;
  place[node] = to;
}

/* Grows to floor((1 - p) n) + 1 nodes through random frontier nodes, and jumps when there is none.
 */
static bool grow_subgraph(hm_graph_batch *batch, hm_graph graph, double p, dice *d) {
  /* `order` holds the taken nodes, the frontier and then the rest. */
  int32_t *order = batch->order, *place = batch->kept, n = graph.count, reached = 0;
  int32_t wanted = (int32_t)hm_min(share(1 - p, n) + 1, n);
  for (int32_t i = 0; i < n; i++) order[i] = place[i] = i;
  for (int32_t taken = 0; taken < wanted; taken++) {
    int32_t node = order[taken + roll(d, (reached > taken ? reached : n) - taken)];
    move_node(order, place, node, taken);
    if (reached == taken) reached++;
    for (int32_t arc = graph.offsets[node]; arc < graph.offsets[node + 1]; arc++)
      if (place[hm_neighbour(graph, arc)] >= reached)
        move_node(order, place, hm_neighbour(graph, arc), reached++);
  }
  for (int32_t i = 0; i < n; i++) batch->kept[i] = place[i] < wanted;
  return hm_graph_batch_induce(batch, graph);
}

static bool are_joined(hm_graph graph, hm_arc pair) {
  for (int32_t arc = graph.offsets[pair.from]; arc < graph.offsets[pair.from + 1]; arc++)
    if (hm_neighbour(graph, arc) == pair.to) return true;
  return false;
}

/* Deletes floor(p m) edges, and joins as many pairs that were apart, or all such pairs. */
static bool perturb_edges(hm_graph_batch *batch, hm_graph graph, double p, dice *d) {
  hm_arcs *edges = &batch->edges;
  edges->count = 0;
  for (int32_t node = 0; node < graph.count; node++)
    for (int32_t arc = graph.offsets[node]; arc < graph.offsets[node + 1]; arc++)
      if (node < hm_neighbour(graph, arc) &&
          !HM_PUSH(*edges, (hm_arc){node, hm_neighbour(graph, arc)}))
        return false;
  size_t before = edges->count;
  for (int32_t left = share(p, (int32_t)before); left > 0; left--, edges->count--)
    edges->at[roll(d, (int32_t)edges->count)] = edges->at[edges->count - 1];
  /* Walking a permutation of the pairs meets none twice, and ends in a complete graph too. */
  philox4x32_ctr_t keys = next_block(d);
  uint32_t n = graph.count;
  for (uint32_t i = 0; i < n * n && edges->count < before; i++) {
    uint32_t number = hm_permute(i, n * n, keys);
    hm_arc pair = {(int32_t)(number / n), (int32_t)(number % n)};
    if (pair.from < pair.to && !are_joined(graph, pair)) edges->at[edges->count++] = pair;
  }
  memcpy(hm_graph_batch_next(batch), graph.nodes, n * batch->width * sizeof(float));
  return hm_adjacency_append(&batch->rows, graph.count, edges);
}

/* Gives floor(p n) nodes the graph's mean features. */
static bool mask_attributes(hm_graph_batch *batch, hm_graph graph, double p, dice *d) {
  float *nodes = hm_graph_batch_next(batch);
  int64_t width = batch->width, masked = share(p, graph.count);
  if (!hm_graph_batch_copy(batch, graph)) return false;
  if (masked == 0) return true;
  choose_nodes(batch->order, graph.count, (int32_t)masked, d);
  float *mean = memset(nodes + batch->order[0] * width, 0, width * sizeof(float));
  for (int64_t node = 0; node < graph.count; node++)
    for (int64_t f = 0; f < width; f++) mean[f] += graph.nodes[node * width + f];
  for (int64_t f = 0; f < width; f++) mean[f] /= (float)graph.count;
  for (int64_t i = 1; i < masked; i++)
    memcpy(nodes + batch->order[i] * width, mean, width * sizeof(float));
  return true;
}

static bool make_view(hm_graph_batch *batch, hm_graph graph, int64_t position,
                      const void *context) {
  const hm_graph_view *view = context;
  if (view->strength == 0 || graph.count == 0) return hm_graph_batch_copy(batch, graph);
  dice d = {.stream = hm_stream_of((double[]){view->key, view->step, view->draw, view->first})};
  d.block = (d.stream.first + position) << 32;
  switch (view->kind == HM_ANY_GRAPH_VIEW ? roll(&d, HM_ANY_GRAPH_VIEW) : (int32_t)view->kind) {
  case HM_NODE_DROP: return drop_nodes(batch, graph, view->strength, &d);
  case HM_SUBGRAPH: return grow_subgraph(batch, graph, view->strength, &d);
  case HM_EDGE_PERT: return perturb_edges(batch, graph, view->strength, &d);
  default: return mask_attributes(batch, graph, view->strength, &d);
  }
}

bool hm_graphs_view(const hm_graphs *graphs, hm_tensor *index, const hm_graph_view *view,
                    hm_graphs *result) {
  hm_clear_error();
  size_t scope = hm_scope_open();
  bool ok = expect_range("kind", view->kind, HM_NODE_DROP, HM_ANY_GRAPH_VIEW) &&
            expect_range("strength", view->strength, 0, 1) &&
            expect_range("key", view->key, 0, 0x1p53) &&
            expect_range("step", view->step, 0, UINT32_MAX) &&
            expect_range("draw", view->draw, 0, UINT32_MAX) &&
            expect_range("first", view->first, 0, INT32_MAX) &&
            hm_graph_batch_make(graphs, index, make_view, view, result);
  hm_scope_close(scope);
  return ok;
}
