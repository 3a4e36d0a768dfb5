/* Building and checking compressed sparse rows. */
#include "data/graph/adjacency.h"

#include <inttypes.h>
#include <string.h>

#include "tensor/op.h"

static int rising(const void *a, const void *b) {
  int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
  return (x > y) - (x < y);
}

size_t hm_sort_distinct(int32_t *values, size_t count) {
  if (count > 1) qsort(values, count, sizeof *values, rising);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (kept == 0 || values[i] != values[kept - 1]) values[kept++] = values[i];
  return kept;
}

size_t hm_find_sorted(int32_t value, const int32_t *sorted, size_t count) {
  return (const int32_t *)bsearch(&value, sorted, count, sizeof value, rising) - sorted;
}

bool hm_adjacency_append(hm_adjacency *rows, int32_t nodes, const hm_arcs *edges) {
  if (!HM_RESERVE(rows->offsets, nodes + 1) || !HM_RESERVE(rows->neighbours, 2 * edges->count + 1))
    return false;
  /* A counting sort, in the room that the rows will take. */
  int32_t *ends = rows->offsets.at + rows->offsets.count, base = (int32_t)rows->offsets.count;
  int32_t *sorted = rows->neighbours.at + rows->neighbours.count;
  memset(ends, 0, (nodes + 1) * sizeof *ends);
  for (size_t e = 0; e < edges->count; e++) {
    ends[edges->at[e].from + 1]++;
    ends[edges->at[e].to + 1]++;
  }
  for (int32_t i = 0; i < nodes; i++) ends[i + 1] += ends[i];
  for (size_t e = 0; e < edges->count; e++) {
    hm_arc edge = edges->at[e];
    sorted[ends[edge.from]++] = base + edge.to;
    sorted[ends[edge.to]++] = base + edge.from;
  }
  for (int32_t i = 0, first = 0; i < nodes; i++) {
    size_t distinct = hm_sort_distinct(sorted + first, ends[i] - first);
    memmove(rows->neighbours.at + rows->neighbours.count, sorted + first,
            distinct * sizeof *sorted);
    rows->neighbours.count += distinct;
    first = ends[i];
    ends[i] = (int32_t)rows->neighbours.count + 1;
  }
  rows->offsets.count += nodes;
  return true;
}

void hm_adjacency_free(hm_adjacency *rows) {
  free(rows->offsets.at);
  free(rows->neighbours.at);
}

hm_tensor *hm_integer_tensor(const int32_t *values, size_t count) {
  hm_tensor shape = {.device = HM_CPU, .dtype = HM_I32, .dims = 1, .size = {(int64_t)count}};
  return hm_temporary(count ? hm_tensor_upload(&shape, values) : hm_tensor_empty(&shape));
}

bool hm_check_offsets(const char *name, const int32_t *offsets, int64_t first, int64_t last,
                      int64_t total) {
  for (int64_t i = first, least = 1; i <= last; least = offsets[i++])
    if (offsets[i] < least || offsets[i] > total + 1)
      return HM_FAIL("entry %" PRId64 " of '%s' is %d, outside %" PRId64 "..%" PRId64, i + 1, name,
                     offsets[i], least, total + 1);
  return true;
}

bool hm_check_all_offsets(const char *name, const hm_tensor *offsets, int64_t total) {
  const int32_t *entry = hm_data(offsets);
  int64_t last = hm_count(offsets) - 1;
  if (entry[0] != 1 || entry[last] != total + 1)
    return HM_FAIL("'%s' must run from 1 to %" PRId64 ", got %d to %d", name, total + 1, entry[0],
                   entry[last]);
  return hm_check_offsets(name, entry, 0, last, total);
}

static bool check_neighbours(const hm_graphs *graphs, int64_t graph) {
  const int32_t *starts = hm_data(graphs->starts), *offsets = hm_data(graphs->offsets);
  const int32_t *neighbours = hm_data(graphs->neighbours);
  int32_t first = starts[graph], end = starts[graph + 1];
  for (int64_t arc = offsets[first - 1] - 1; arc < offsets[end - 1] - 1; arc++)
    if (neighbours[arc] < first || neighbours[arc] >= end)
      return HM_FAIL("neighbour %d is outside graph %" PRId64 ", whose nodes are %d..%d",
                     neighbours[arc], graph + 1, first, end - 1);
  return true;
}

bool hm_check_graph(const hm_graphs *graphs, int64_t graph) {
  const int32_t *starts = hm_data(graphs->starts);
  return hm_check_offsets("starts", starts, graph, graph + 1, graphs->nodes->size[0]) &&
         hm_check_offsets("offsets", hm_data(graphs->offsets), starts[graph] - 1,
                          starts[graph + 1] - 1, hm_count(graphs->neighbours)) &&
         check_neighbours(graphs, graph);
}

bool hm_check_graphs(const hm_graphs *graphs) {
  bool ok = hm_check_all_offsets("starts", graphs->starts, graphs->nodes->size[0]) &&
            hm_check_all_offsets("offsets", graphs->offsets, hm_count(graphs->neighbours));
  for (int64_t graph = 0; ok && graph < hm_count(graphs->starts) - 1; graph++)
    ok = check_neighbours(graphs, graph);
  return ok;
}

void hm_graphs_retain(const hm_graphs *graphs) {
  hm_tensor_retain(graphs->nodes);
  hm_tensor_retain(graphs->starts);
  hm_tensor_retain(graphs->offsets);
  hm_tensor_retain(graphs->neighbours);
}
