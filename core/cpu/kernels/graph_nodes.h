/* What the fused graph ops do to each node: mixing it with its neighbours, and the ReLU. Each takes
 * one chunk of nodes, whose values are in a buffer with rows `stride_for(width)` apart. */
#pragma once
#include "cpu/kernels/sparse_product.h"
#include "tensor/ops/sparse.h"

#define hm_mixer_set_scales ISA(hm_mixer_set_scales)
#define hm_nodes_gather ISA(hm_nodes_gather)
#define hm_nodes_scatter ISA(hm_nodes_scatter)
#define hm_nodes_activate ISA(hm_nodes_activate)
#define hm_nodes_mask ISA(hm_nodes_mask)
#define hm_graph_layer ISA(hm_graph_layer)
#define hm_graph_layer_backward ISA(hm_graph_layer_backward)
#define hm_graph_layer_accepts ISA(hm_graph_layer_accepts)
#define hm_graph_lookup ISA(hm_graph_lookup)
#define hm_graph_lookup_backward ISA(hm_graph_lookup_backward)
#define hm_graph_lookup_accepts ISA(hm_graph_lookup_accepts)

hm_kernel_function hm_graph_layer, hm_graph_layer_backward, hm_graph_lookup,
    hm_graph_lookup_backward;
bool hm_graph_layer_accepts(const hm_call *call), hm_graph_lookup_accepts(const hm_call *call);

enum {
  CHUNK = WORD,   /* nodes at a time */
  WIDTH_UNIT = 16 /* a result's width is a multiple of the longest vector */
};

/* A chunk's rows are an odd number of cache lines apart, so a column does not crowd a few sets. */
static inline int64_t stride_for(int64_t width) { return (hm_ceil_div(width, 32) * 2 + 1) * 16; }

/* The matrix M that mixes nodes, and what forward keeps for backward. */
typedef struct {
  hm_mixing mixing;
  int64_t nodes, out;
  const int32_t *offsets, *neighbours; /* unused without mixing */
  const int32_t *codes;                /* each node's row of x, from 1; NULL for its own number */

  uint64_t *active; /* [nodes, words_for(out)]: a bit for each positive result */
  float *scale;     /* [nodes]: D^-1/2, or 1 */
  float *total;     /* [nodes]: the sums of M's rows */
} mixer;

static inline int64_t words_for(int64_t width) { return hm_ceil_div(width, WORD); }

static inline size_t mixer_bytes(const mixer *m) {
  return m->nodes * (words_for(m->out) * sizeof(uint64_t) + 2 * sizeof(float));
}

static inline void place_mixer(mixer *m, void *saved) {
  m->active = saved;
  m->scale = (float *)(m->active + m->nodes * words_for(m->out));
  m->total = m->scale + m->nodes;
}

static inline int64_t row_of(const mixer *m, int64_t node) {
  return m->codes ? m->codes[node] - 1 : node;
}

/* Nodes [first, last), at most CHUNK of them, and their buffer. */
typedef struct {
  int64_t first, last;
  float *values;
} chunk;

static inline size_t chunk_floats(int64_t width) { return CHUNK * stride_for(width); }

void hm_mixer_set_scales(const mixer *m);
/* c = M (x - mean), and its nodes' totals; `mean` may be NULL. Pads c with zeros to an even number
 * of rows and to whole vectors. */
void hm_nodes_gather(const mixer *m, chunk c, const float *x, const float *mean, int64_t width);
/* dx += M^T c */
void hm_nodes_scatter(const mixer *m, chunk c, float *dx, int64_t width);

/* The bias that is added before mixing, and the one that is added after. */
enum { EARLY, LATE, BIASES };

/* y = relu(c + total early + late), + skip unless that is NULL. Sets `active`. `biases` are rows of
 * a chunk. */
void hm_nodes_activate(const mixer *m, chunk c, const float *biases, const float *skip, float *y);
/* c = dy where active, padded to an even number of rows. Adds to the biases' gradients. `live`,
 * unless it is NULL, becomes `active` without the words whose values are all 0. */
void hm_nodes_mask(const mixer *m, chunk c, const float *dy, float *biases, uint64_t *live);
