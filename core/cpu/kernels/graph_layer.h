/* y = relu(M norm(x) W^T + b) + x. A chunk of nodes goes through all of it while in cache.
 *
 * The norm is folded into the weights. With v = M (x - mean) and t the sums of M's rows, what the
 * ReLU gets is v (W factor)^T + t (W shift) + b. */
#pragma once
#include "cpu/kernels/batch_norm.h"
#include "cpu/kernels/graph_nodes.h"

#define hm_layer_operand ISA(hm_layer_operand)
#define hm_layer_of ISA(hm_layer_of)
#define hm_layer_pack_weights ISA(hm_layer_pack_weights)

typedef struct {
  const hm_call *call;
  mixer mix;
  normaliser norm; /* no channels if there is none */
  int64_t in, out;
  bool pairs, residual;
  const float *x, *weight;
  float *packed;    /* W factor, as the right operand of this pass's product */
  float *workspace; /* BUFFERS chunks for each worker */
} layer;

enum { MIXED, RESULTS, BUFFERS };

/* Makes the saved arrays, unless the call has them, and the scratch ones. */
bool hm_layer_of(layer *l, hm_call *call);
/* Lays out b[k][j] = W[o][i] factor[i], with (k, j) = (i, o) forward and (o, i) backward. */
void hm_layer_pack_weights(const layer *l, bool forward);
/* A chunk's values as an operand. With bf16 they are rounded in place: a lane pairs up neighbouring
 * columns, or the same column of neighbouring rows if `across`. */
const float *hm_layer_operand(const layer *l, chunk from, int64_t width, bool across);

static inline float *buffer_of(const layer *l, int worker, int buffer) {
  return l->workspace + (worker * BUFFERS + buffer) * chunk_floats(hm_max(l->in, l->out));
}

static inline int64_t even(int64_t n) { return n + n % 2; }
static inline int64_t steps_for(const layer *l, int64_t n) { return l->pairs ? even(n) / 2 : n; }
static inline double node_ns(const layer *l) { return 0.01 * (double)((l->in + 32) * l->out); }

/* The sizes of a product whose b and c have a chunk's layout. */
static inline band_product product_of(const layer *l, int64_t rows, int64_t columns,
                                      int64_t steps) {
  return (band_product){even(rows),
                        hm_ceil_div(columns, LANES) * LANES,
                        steps_for(l, steps),
                        .b_stride = stride_for(columns),
                        .c_stride = stride_for(columns),
                        .pairs = l->pairs};
}

/* The same for c = a (W factor) or its transpose, from one chunk's buffer to another's. */
static inline band_product through_weights(const layer *l, chunk a, int64_t from, float *c,
                                           int64_t to) {
  band_product p = product_of(l, a.last - a.first, to, from);
  p.a = hm_layer_operand(l, a, from, false);
  p.a_row = stride_for(from);
  p.a_step = 1;
  p.b = l->packed;
  p.c = c;
  return p;
}

/* A chunk of the rows of `matrix`, from `first`. */
static inline lookahead rows_ahead(const layer *l, const float *matrix, int64_t width,
                                   int64_t first) {
  return (lookahead){(const char *)(matrix + hm_min(first, l->mix.nodes) * width),
                     (const char *)(matrix + hm_min(first + CHUNK, l->mix.nodes) * width)};
}

/* A chunk's neighbours reach about this far beyond it. */
enum { REACH = CHUNK / 2 };
