/* The TU format (Morris et al., 2020). Nodes and graphs are numbered from 1, by their lines.
 *
 *   NAME_graph_indicator.txt   a line a node: its graph
 *   NAME_graph_labels.txt      a line a graph: its class
 *   NAME_A.txt                 a line an arc: two nodes
 *   NAME_node_labels.txt       optional, a line a node: whole numbers
 *   NAME_node_attributes.txt   optional, a line a node: real numbers */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "data/graph/adjacency.h"
#include "data/graph/numbers.h"
#include "tensor/op.h"

enum { INDICATOR, GRAPH_LABELS, ARCS, NODE_LABELS, ATTRIBUTES, FILES };
enum { MAX_LEVELS = 4096 };

static const struct {
  const char *ending;
  bool required;
  hm_number_format format;
} KINDS[FILES] = {
    {"_graph_indicator.txt", true, {.columns = 1, .whole = true}},
    {"_graph_labels.txt", true, {.columns = 1, .whole = true, .may_be_empty = true}},
    {"_A.txt", true, {.columns = 2, .whole = true}},
    {"_node_labels.txt", false, {.whole = true}},
    {"_node_attributes.txt", false, {0}},
};

typedef struct {
  hm_numbers files[FILES];
  size_t nodes, graphs;
  int32_t *place; /* [nodes]: where each goes, from 0, once they are in order of graph */
  hm_graph_set *set;
} reader;

/* ---- Files ---- */

/* The length of the name before `ending`, or -1 if it ends otherwise. */
static int stem_length(const char *name, const char *ending) {
  int stem = (int)strlen(name) - (int)strlen(ending);
  return stem >= 0 && strcasecmp(name + stem, ending) == 0 ? stem : -1;
}

static const char *find_indicator(const hm_bundle *bundle) {
  const char *found = NULL;
  for (int index = 1; index <= hm_bundle_count(bundle); index++) {
    const char *name = hm_bundle_get_name(bundle, index);
    if (stem_length(name, KINDS[INDICATOR].ending) < 0) continue;
    if (found) {
      hm_record_error("there is more than one graph set (%s and %s); name the folder of one", found,
                      name);
      return NULL;
    }
    found = name;
  }
  if (!found) hm_record_error("a TU graph set needs a file NAME%s", KINDS[INDICATOR].ending);
  return found;
}

static bool read_files(reader *r, const hm_bundle *bundle, const char *encoding) {
  const char *indicator = find_indicator(bundle);
  if (!indicator) return false;
  int stem = stem_length(indicator, KINDS[INDICATOR].ending);
  for (int kind = 0; kind < FILES; kind++) {
    for (int index = 1; index <= hm_bundle_count(bundle) && !r->files[kind].name; index++) {
      const char *name = hm_bundle_get_name(bundle, index);
      if (stem_length(name, KINDS[kind].ending) == stem && !strncasecmp(name, indicator, stem) &&
          !hm_numbers_read(&r->files[kind], bundle, index, encoding, KINDS[kind].format))
        return false;
    }
    if (KINDS[kind].required && !r->files[kind].name)
      return HM_FAIL("%.*s%s is missing", stem, indicator, KINDS[kind].ending);
    if (KINDS[kind].required && r->files[kind].lines.count == 0)
      return HM_FAIL("%s is empty", r->files[kind].name);
  }
  r->nodes = r->files[INDICATOR].lines.count;
  r->graphs = r->files[GRAPH_LABELS].lines.count;
  for (const hm_numbers *file = r->files + NODE_LABELS; file < r->files + FILES; file++)
    if (file->name && file->lines.count != r->nodes)
      return HM_FAIL("%s has %zu lines of numbers, but %s has %zu nodes", file->name,
                     file->lines.count, indicator, r->nodes);
  return true;
}

/* ---- Structure ---- */

static bool group_nodes(reader *r) {
  const hm_numbers *indicator = &r->files[INDICATOR], *labels = &r->files[GRAPH_LABELS];
  const double *graph_of = indicator->values.at;
  hm_tensor shape = {.dtype = HM_I32, .dims = 1, .size = {(int64_t)r->graphs + 1}};
  int32_t *starts = hm_data(r->set->graphs.starts = hm_full(&shape, 0));
  if (!starts || !(r->place = hm_allocate(r->nodes, sizeof *r->place))) return false;
  for (size_t node = 0; node < r->nodes; node++) {
    int graph = (int)graph_of[node];
    if (graph < 1 || (size_t)graph > r->graphs)
      return HM_FAIL_AT(indicator, node, "graph %d is not one of the 1 to %zu in %s", graph,
                        r->graphs, labels->name);
    if (starts[graph] == HM_MAX_GRAPH_NODES)
      return HM_FAIL_AT(indicator, node, "graph %d passes the limit of %d nodes", graph,
                        HM_MAX_GRAPH_NODES);
    r->place[node] = starts[graph]++;
  }
  starts[0] = 1;
  for (size_t graph = 0; graph < r->graphs; graph++) {
    if (starts[graph + 1] == 0)
      return HM_FAIL_AT(labels, graph, "graph %zu has no nodes in %s", graph + 1, indicator->name);
    starts[graph + 1] += starts[graph];
  }
  for (size_t node = 0; node < r->nodes; node++)
    r->place[node] += starts[(int)graph_of[node] - 1] - 1;
  return true;
}

static bool list_arcs(const reader *r, hm_arcs *arcs) {
  const hm_numbers *file = &r->files[ARCS], *indicator = &r->files[INDICATOR];
  for (size_t row = 0; row < file->lines.count; row++) {
    int ends[2], graphs[2];
    for (int side = 0; side < 2; side++) {
      ends[side] = (int)file->values.at[2 * row + side];
      if (ends[side] < 1 || (size_t)ends[side] > r->nodes)
        return HM_FAIL_AT(file, row, "node %d is not one of the 1 to %zu in %s", ends[side],
                          r->nodes, indicator->name);
      graphs[side] = (int)indicator->values.at[ends[side] - 1];
    }
    if (graphs[0] != graphs[1])
      return HM_FAIL_AT(file, row, "nodes %d and %d are in different graphs, %d and %d", ends[0],
                        ends[1], graphs[0], graphs[1]);
    if (ends[0] == ends[1]) r->set->self_loops++;
    else if (!HM_PUSH(*arcs, (hm_arc){r->place[ends[0] - 1], r->place[ends[1] - 1]})) return false;
  }
  return true;
}

static bool count_irregular_arcs(hm_graph_set *set, const hm_arcs *arcs, const hm_adjacency *rows) {
  bool *listed = hm_allocate(rows->neighbours.count + 1, sizeof *listed);
  if (!listed) return false;
  for (size_t i = 0; i < arcs->count; i++) {
    const int32_t *offset = rows->offsets.at + arcs->at[i].from, first = offset[0] - 1;
    size_t at = first + hm_find_sorted(arcs->at[i].to + 1, rows->neighbours.at + first,
                                       offset[1] - offset[0]);
    set->repeats += listed[at];
    listed[at] = true;
  }
  set->one_way = (int)(rows->neighbours.count - (arcs->count - set->repeats));
  free(listed);
  return true;
}

static bool join_nodes(const reader *r) {
  hm_arcs arcs = {0};
  hm_adjacency rows = {0};
  if (list_arcs(r, &arcs) && HM_PUSH(rows.offsets, 1) &&
      hm_adjacency_append(&rows, (int32_t)r->nodes, &arcs) &&
      count_irregular_arcs(r->set, &arcs, &rows)) {
    r->set->graphs.offsets = hm_integer_tensor(rows.offsets.at, rows.offsets.count);
    r->set->graphs.neighbours = hm_integer_tensor(rows.neighbours.at, rows.neighbours.count);
  }
  free(arcs.at);
  hm_adjacency_free(&rows);
  return !hm_failed();
}

/* ---- Labels and attributes ---- */

/* Replaces a column's values by their ranks, with 0 for a missing one. Returns the values. */
static hm_tensor *rank_column(hm_numbers *file, int column) {
  int32_t *levels = hm_allocate(file->lines.count, sizeof *levels);
  if (!levels) return NULL;
  size_t count = 0;
  for (size_t i = column; i < file->values.count; i += file->columns)
    if (!isnan(file->values.at[i])) levels[count++] = (int32_t)file->values.at[i];
  count = hm_sort_distinct(levels, count);
  for (size_t i = column; i < file->values.count; i += file->columns) {
    double *value = &file->values.at[i];
    *value = isnan(*value) ? 0 : 1 + (double)hm_find_sorted((int32_t)*value, levels, count);
  }
  if (count > MAX_LEVELS)
    hm_record_error("%s: column %d has %zu different labels, and the limit is %d", file->name,
                    column + 1, count, MAX_LEVELS);
  hm_tensor *values = hm_failed() ? NULL : hm_integer_tensor(levels, count);
  free(levels);
  return values;
}

static bool label_graphs(reader *r) {
  hm_tensor shape = {.dtype = HM_I32, .dims = 1, .size = {(int64_t)r->graphs}};
  r->set->classes = rank_column(&r->files[GRAPH_LABELS], 0);
  int32_t *labels = hm_data(r->set->labels = hm_full(&shape, 0));
  if (!labels) return false;
  for (size_t graph = 0; graph < r->graphs; graph++)
    labels[graph] = (int32_t)r->files[GRAPH_LABELS].values.at[graph];
  return true;
}

static bool describe_nodes(reader *r) {
  int labels = r->set->label_columns = r->files[NODE_LABELS].columns;
  int64_t width = labels + r->files[ATTRIBUTES].columns;
  for (int column = 0; column < labels; column++)
    if (!rank_column(&r->files[NODE_LABELS], column)) return false;
  hm_tensor shape = {.dtype = HM_F32, .dims = 2, .size = {(int64_t)r->nodes, width}};
  if (!(r->set->graphs.nodes = hm_temporary(hm_tensor_empty(&shape)))) return false;
  for (size_t node = 0; node < r->nodes; node++) {
    float *row = (float *)hm_data(r->set->graphs.nodes) + r->place[node] * width;
    for (const hm_numbers *file = r->files + NODE_LABELS; file < r->files + FILES; file++)
      for (int column = 0; column < file->columns; column++)
        *row++ = (float)file->values.at[node * file->columns + column];
  }
  return true;
}

bool hm_graph_set_read(const char *path, const char *encoding, hm_graph_set *set) {
  hm_clear_error();
  hm_bundle *bundle = hm_bundle_open(path);
  if (!bundle) return false;
  size_t scope = hm_scope_open();
  reader r = {.set = memset(set, 0, sizeof *set)};
  bool ok = read_files(&r, bundle, encoding) && group_nodes(&r) && join_nodes(&r) &&
            label_graphs(&r) && describe_nodes(&r);
  if (ok) {
    hm_graphs_retain(&set->graphs);
    hm_tensor_retain(set->labels);
    hm_tensor_retain(set->classes);
  } else if (strncmp(hm_error(), path, strlen(path)) != 0 ||
             !strchr(":/,", hm_error()[strlen(path)])) {
    hm_prefix_error(path);
  }
  hm_scope_close(scope);
  for (int kind = 0; kind < FILES; kind++) hm_numbers_free(&r.files[kind]);
  free(r.place);
  hm_bundle_release(bundle);
  return ok;
}
