/* Copying graphs into a new batch, one at a time. The views decide what is copied. */
#pragma once
#include "data/graph/adjacency.h"

/* One graph of the source. */
typedef struct {
  int32_t count, first;      /* of its nodes; `first` counts from 1, as neighbours do */
  const float *nodes;        /* its first node's features */
  const int32_t *offsets;    /* its first node's */
  const int32_t *neighbours; /* the source's */
} hm_graph;

typedef struct {
  hm_graphs source;
  int64_t width;
  hm_tensor *nodes; /* with room for every node of the chosen graphs */
  hm_integers starts;
  hm_adjacency rows;
  int32_t *kept, *order; /* scratch, with room for one graph's nodes */
  hm_arcs edges;         /* scratch */
} hm_graph_batch;

/* Appends what it makes of `graph`, which is at `position` in the batch, from 0. */
typedef bool hm_graph_maker(hm_graph_batch *batch, hm_graph graph, int64_t position,
                            const void *context);

/* Calls `make` on each graph at `index`, after checking it. Needs an open scope. */
bool hm_graph_batch_make(const hm_graphs *graphs, hm_tensor *index, hm_graph_maker *make,
                         const void *context, hm_graphs *result);

/* The features of the next node to be appended. */
float *hm_graph_batch_next(const hm_graph_batch *batch);
bool hm_graph_batch_copy(hm_graph_batch *batch, hm_graph graph);
/* Appends the nodes whose entry in `batch->kept` is not 0, and the arcs among them. */
bool hm_graph_batch_induce(hm_graph_batch *batch, hm_graph graph);

/* The neighbour at `arc`, counted from 0 within its graph. */
static inline int32_t hm_neighbour(hm_graph graph, int32_t arc) {
  return graph.neighbours[arc - 1] - graph.first;
}
