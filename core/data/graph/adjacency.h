/* Building and checking compressed sparse rows. Stored numbers count from 1, as in hm_graphs. */
#pragma once
#include "data/array.h"
#include "tensor/tensor.h"

typedef HM_ARRAY(int32_t) hm_integers;

/* Between nodes counted from 0. */
typedef struct {
  int32_t from, to;
} hm_arc;
typedef HM_ARRAY(hm_arc) hm_arcs;

/* Rows that grow at their end. `offsets` starts as {1}. */
typedef struct {
  hm_integers offsets, neighbours;
} hm_adjacency;

/* Appends `nodes` rows, joined in both directions by `edges`, whose ends count from the first of
 * them. Each row is sorted and has no repeats. */
bool hm_adjacency_append(hm_adjacency *rows, int32_t nodes, const hm_arcs *edges);
void hm_adjacency_free(hm_adjacency *rows);

/* Sorts, and moves the distinct values to the front. Returns their number. */
size_t hm_sort_distinct(int32_t *values, size_t count);
/* The place of a value among sorted ones that include it. */
size_t hm_find_sorted(int32_t value, const int32_t *sorted, size_t count);
/* A temporary of the open scope. */
hm_tensor *hm_integer_tensor(const int32_t *values, size_t count);

/* Entries first..last of `offsets` never fall, and lie in 1..total + 1. */
bool hm_check_offsets(const char *name, const int32_t *offsets, int64_t first, int64_t last,
                      int64_t total);
/* All of `offsets` does so, and runs from 1 to total + 1. */
bool hm_check_all_offsets(const char *name, const hm_tensor *offsets, int64_t total);
/* The nodes and arcs of one graph, counted from 0, lie inside it. Tensors are contiguous. */
bool hm_check_graph(const hm_graphs *graphs, int64_t graph);
/* So do those of every graph, and none is left over. */
bool hm_check_graphs(const hm_graphs *graphs);

/* Takes a reference to each of the tensors. */
void hm_graphs_retain(const hm_graphs *graphs);
