/* What the forward and backward kernels of the transformer block share. */
#pragma once
#include "cpu/block/lanes.h"
#include "tensor/ops/attention.h"

/* Q is apart from KV because it may be needed for the first token only. */
enum { Q, KV, OUT, UP, DOWN, LAYERS };

/* Where a layer's weights lie among the op's inputs. A norm's gain and bias are folded into the
 * layer after it: W' = W diag(gain), b' = b + W bias. */
typedef struct {
  int input, norm; /* norm is 0 for none */
  int64_t first_row, in, out;
} layer_source;

typedef struct {
  const hm_call *call;
  int64_t rows, groups, hidden;
  lane_attention shape;
  layer_source sources[LAYERS];
  lane_layer layers[LAYERS]; /* transposed in the backward kernel */
  vec *scratch;
  int64_t scratch_each;
} block;

/* What the forward pass keeps for one group of rows. `unit` is a norm's output before its gain. */
typedef struct {
  vec *unit1, *scale1, *q, *kv, *mixed, *unit2, *scale2, *before_gelu;
} activations;

/* Checks nothing; allocates and packs the layers. False if memory ran out. */
bool ISA(hm_block_prepare)(block *b, const hm_call *call, bool transposed);
bool ISA(hm_block_backward)(hm_call *call);

static inline vec *take(vec **memory, int64_t vectors) {
  *memory += vectors;
  return *memory - vectors;
}

static inline int64_t activation_vectors(const block *b) {
  int64_t width = b->shape.width;
  return b->shape.tokens * (3 * width + 1) + b->shape.queries * (3 * width + 1 + b->hidden);
}

static inline activations activations_at(const block *b, vec *memory) {
  int64_t tokens = b->shape.tokens, queries = b->shape.queries, width = b->shape.width;
  activations a;
  a.unit1 = take(&memory, tokens * width);
  a.scale1 = take(&memory, tokens);
  a.kv = take(&memory, tokens * 2 * width);
  a.q = take(&memory, queries * width);
  a.mixed = take(&memory, queries * width);
  a.unit2 = take(&memory, queries * width);
  a.scale2 = take(&memory, queries);
  a.before_gelu = take(&memory, queries * b->hidden);
  return a;
}

/* Room for the packing inside any product, or for attention. */
static inline int64_t spare_vectors(const block *b) {
  return hm_max(CHUNK * (3 * b->shape.width + b->hidden), hm_lane_attention_scratch(&b->shape));
}

static inline double group_ns(const block *b) {
  return 2 * (double)(b->shape.tokens * b->shape.width * b->shape.width);
}
