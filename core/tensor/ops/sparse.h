/* The arguments of graph_layer and graph_lookup. */
#pragma once
#include "tensor/ops/batch_norm.h"

enum {
  HM_LAYER_X,                          /* [N, D] */
  HM_LAYER_WEIGHT,                     /* [W, D] */
  HM_LAYER_BIAS,                       /* [W], optional */
  HM_LAYER_NORM,                       /* batch norm's three inputs, optional */
  HM_LAYER_STARTS = HM_LAYER_NORM + 3, /* these three as in hm_graphs, unless nodes are not mixed */
  HM_LAYER_OFFSETS,
  HM_LAYER_NEIGHBOURS
};

enum {
  HM_LAYER_MIXING,
  HM_LAYER_RESIDUAL,   /* x is added to the result */
  HM_LAYER_BIAS_FIRST, /* the bias is added before the nodes are mixed */
  HM_LAYER_NORM_ATTRS
};

enum {
  HM_LOOKUP_TABLE, /* [K, W] */
  HM_LOOKUP_CODES, /* [N]: each node's row of the table */
  HM_LOOKUP_OFFSETS,
  HM_LOOKUP_NEIGHBOURS,
  HM_LOOKUP_BIAS, /* [W], optional */
  HM_LOOKUP_SKIP  /* [K, W], optional */
};

/* The matrix that mixes nodes: I, A + I, or D^-1/2 (A + I) D^-1/2 with D the row sums of A + I. */
typedef enum { HM_MIX_NONE, HM_MIX_SUM, HM_MIX_SYMMETRIC } hm_mixing;
