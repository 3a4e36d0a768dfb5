/* The arcs of a batch of graphs, in both directions. */
#pragma once
#include "cuda/kernels/runs.cuh"

/* Node i's list is nodes[lists[i]], whose entries count from 1. */
struct arcs {
  runs lists;
  const int32_t *nodes;
};

struct both_ways {
  arcs forward, backward;
};

/* Checks the graphs of a graph_layer call, and reverses their arcs. */
both_ways arcs_of(const hm_call *call);
