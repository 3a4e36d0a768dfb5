/* Copying graphs into a new batch. */
#include "augment/graph_batch.h"

#include <string.h>

#include "tensor/ops/formula.h"

static const int64_t MAX_BATCH_ITEMS = 1 << 29; /* nodes, or arcs */

static bool expect_list(const char *name, const hm_tensor *list) {
  return expect_dims(name, list, 1) &&
         (list->dtype == HM_I32 ||
          HM_FAIL("'%s' must be i32, got %s", name, hm_dtype_name(list->dtype)));
}

/* Checks types and shapes, and gives contiguous temporaries. */
static bool pack(const hm_graphs *graphs, hm_graphs *packed) {
  if (!expect_dims("nodes", graphs->nodes, 2) || !expect_list("starts", graphs->starts) ||
      !expect_list("offsets", graphs->offsets) || !expect_list("neighbours", graphs->neighbours) ||
      !expect_shape("offsets", graphs->offsets, SHAPE(graphs->nodes->size[0] + 1)))
    return false;
  if (hm_count(graphs->starts) == 0) return HM_FAIL("'starts' is empty");
  *packed = (hm_graphs){hm_contiguous(graphs->nodes, HM_F32), hm_contiguous(graphs->starts, HM_I32),
                        hm_contiguous(graphs->offsets, HM_I32),
                        hm_contiguous(graphs->neighbours, HM_I32)};
  return !hm_failed();
}

bool hm_graphs_check(const hm_graphs *graphs) {
  hm_clear_error();
  size_t scope = hm_scope_open();
  hm_graphs packed;
  bool ok = pack(graphs, &packed) && hm_check_graphs(&packed);
  hm_scope_close(scope);
  return ok;
}

static hm_graph graph_at(const hm_graph_batch *batch, int32_t number) {
  const int32_t *start = (const int32_t *)hm_data(batch->source.starts) + number - 1;
  return (hm_graph){start[1] - start[0], start[0],
                    (const float *)hm_data(batch->source.nodes) + (start[0] - 1) * batch->width,
                    (const int32_t *)hm_data(batch->source.offsets) + start[0] - 1,
                    hm_data(batch->source.neighbours)};
}

static bool make_room(hm_graph_batch *batch, const int32_t *numbers, int64_t count) {
  int64_t graphs = hm_count(batch->source.starts) - 1, nodes = 0, arcs = 0, largest = 0;
  for (int64_t i = 0; i < count; i++) {
    if (numbers[i] < 1 || numbers[i] > graphs)
      return HM_FAIL("graph %d is outside 1..%" PRId64, numbers[i], graphs);
    if (!hm_check_graph(&batch->source, numbers[i] - 1)) return false;
    hm_graph graph = graph_at(batch, numbers[i]);
    nodes += graph.count;
    arcs += graph.offsets[graph.count] - graph.offsets[0];
    largest = hm_max(largest, graph.count);
    if (largest > HM_MAX_GRAPH_NODES)
      return HM_FAIL("graph %d passes the limit of %d nodes", numbers[i], HM_MAX_GRAPH_NODES);
    if (hm_max(nodes, arcs) > MAX_BATCH_ITEMS)
      return HM_FAIL("a batch holds at most 2^29 nodes, and as many arcs");
  }
  hm_tensor shape = {.dtype = HM_F32, .dims = 2, .size = {nodes, batch->width}};
  return (batch->nodes = hm_temporary(hm_tensor_empty(&shape))) &&
         (batch->kept = hm_allocate(largest + 1, sizeof(int32_t))) &&
         (batch->order = hm_allocate(largest + 1, sizeof(int32_t))) && HM_PUSH(batch->starts, 1) &&
         HM_PUSH(batch->rows.offsets, 1);
}

static bool fill(hm_graph_batch *batch, hm_tensor *index, hm_graph_maker *make,
                 const void *context) {
  if (!index || !expect_dims("index", index, 1)) return false;
  if (index->dtype != HM_I32) index = HM_OP("to_index", .in = {index});
  const int32_t *numbers = hm_data(hm_contiguous(index, HM_I32));
  if (hm_failed() || !make_room(batch, numbers, hm_count(index))) return false;
  for (int64_t i = 0; i < hm_count(index); i++)
    if (!make(batch, graph_at(batch, numbers[i]), i, context) ||
        !HM_PUSH(batch->starts, (int32_t)batch->rows.offsets.count))
      return false;
  return true;
}

bool hm_graph_batch_make(const hm_graphs *graphs, hm_tensor *index, hm_graph_maker *make,
                         const void *context, hm_graphs *result) {
  hm_graph_batch batch = {.width = hm_width(graphs->nodes)};
  if (pack(graphs, &batch.source) && fill(&batch, index, make, context)) {
    const hm_adjacency *rows = &batch.rows;
    batch.nodes->size[0] = (int64_t)rows->offsets.count - 1;
    *result = (hm_graphs){batch.nodes, hm_integer_tensor(batch.starts.at, batch.starts.count),
                          hm_integer_tensor(rows->offsets.at, rows->offsets.count),
                          hm_integer_tensor(rows->neighbours.at, rows->neighbours.count)};
    if (!hm_failed()) hm_graphs_retain(result);
  }
  hm_adjacency_free(&batch.rows);
  free(batch.starts.at);
  free(batch.edges.at);
  free(batch.kept);
  free(batch.order);
  return !hm_failed();
}

float *hm_graph_batch_next(const hm_graph_batch *batch) {
  return (float *)hm_data(batch->nodes) + (batch->rows.offsets.count - 1) * batch->width;
}

static bool reserve(hm_adjacency *rows, hm_graph graph) {
  return HM_RESERVE(rows->offsets, graph.count) &&
         HM_RESERVE(rows->neighbours, graph.offsets[graph.count] - graph.offsets[0] + 1);
}

bool hm_graph_batch_copy(hm_graph_batch *batch, hm_graph graph) {
  hm_adjacency *rows = &batch->rows;
  if (!reserve(rows, graph)) return false;
  memcpy(hm_graph_batch_next(batch), graph.nodes, graph.count * batch->width * sizeof(float));
  int32_t first_node = (int32_t)rows->offsets.count,
          first_arc = (int32_t)rows->neighbours.count + 1;
  for (int32_t arc = graph.offsets[0], end = graph.offsets[graph.count]; arc < end; arc++)
    rows->neighbours.at[rows->neighbours.count++] = first_node + hm_neighbour(graph, arc);
  for (int32_t node = 1; node <= graph.count; node++)
    rows->offsets.at[rows->offsets.count++] = first_arc + (graph.offsets[node] - graph.offsets[0]);
  return true;
}

bool hm_graph_batch_induce(hm_graph_batch *batch, hm_graph graph) {
  hm_adjacency *rows = &batch->rows;
  if (!reserve(rows, graph)) return false;
  int32_t *renamed = batch->kept, next = (int32_t)rows->offsets.count;
  for (int32_t node = 0; node < graph.count; node++) renamed[node] = renamed[node] ? next++ : 0;
  for (int32_t node = 0; node < graph.count; node++) {
    if (!renamed[node]) continue;
    memcpy(hm_graph_batch_next(batch), graph.nodes + node * batch->width,
           batch->width * sizeof(float));
    for (int32_t arc = graph.offsets[node]; arc < graph.offsets[node + 1]; arc++) {
      int32_t other = rows->neighbours.at[rows->neighbours.count] =
          renamed[hm_neighbour(graph, arc)];
      rows->neighbours.count += other != 0;
    }
    rows->offsets.at[rows->offsets.count++] = (int32_t)rows->neighbours.count + 1;
  }
  return true;
}

static bool keep_masked(hm_graph_batch *batch, hm_graph graph, int64_t position, const void *mask) {
  (void)position;
  for (int32_t node = 0; node < graph.count; node++)
    batch->kept[node] = ((const float *)mask)[graph.first - 1 + node] != 0;
  return hm_graph_batch_induce(batch, graph);
}

bool hm_graphs_keep(const hm_graphs *graphs, hm_tensor *mask, hm_graphs *result) {
  if (!hm_graphs_check(graphs) || !expect_shape("mask", mask, SHAPE(graphs->nodes->size[0])))
    return false;
  size_t scope = hm_scope_open();
  const float *flags = hm_data(hm_contiguous(mask, HM_F32));
  hm_tensor *all = count_to(&(hm_call){.device = HM_CPU}, hm_count(graphs->starts) - 1);
  bool ok = hm_graph_batch_make(graphs, all, keep_masked, flags, result);
  hm_scope_close(scope);
  return ok;
}
