/* The small transformer block works on LANES rows of the batch at once, one row a lane. An
 * activation is an array of vectors, [token][feature]. Norms, softmax and attention then need no
 * work across lanes, whatever the number of tokens or the size of a head, and a group of rows goes
 * through the whole block while it is in cache. */
#pragma once
#include "cpu/kernels/kernels.h"
#include "cpu/simd.h"

#define hm_lane_pack ISA(hm_lane_pack)
#define hm_lane_apply ISA(hm_lane_apply)
#define hm_lane_correlate ISA(hm_lane_correlate)
#define hm_lane_load ISA(hm_lane_load)
#define hm_lane_store ISA(hm_lane_store)
#define hm_lane_attention_scratch ISA(hm_lane_attention_scratch)
#define hm_lane_attend ISA(hm_lane_attend)
#define hm_lane_attend_backward ISA(hm_lane_attend_backward)

/* Outside attention, tokens go through the layers this many at a time. */
enum { CHUNK = 2 * TILE_ROWS };

/* A product's matrix, as panels of TILE_COLUMNS outputs: [out / TILE_COLUMNS][in][TILE_COLUMNS].
 * With `pairs`, each entry holds the bf16 weights of two neighbouring inputs. */
typedef struct {
  int64_t in, out;
  bool pairs;
  float *panels;
  float *bias; /* may be NULL */
} lane_layer;

/* Fills the panels with weight[o * out_stride + i * in_stride], for output o and input i. */
void hm_lane_pack(const lane_layer *layer, const float *weight, int64_t out_stride,
                  int64_t in_stride);

/* y = residual + layer(x), for up to CHUNK tokens. `residual` may be NULL, or y itself.
 * `scratch` holds CHUNK * in vectors. */
void hm_lane_apply(const lane_layer *layer, const vec *x, int64_t tokens, const vec *residual,
                   vec *y, vec *scratch);

/* sums[w][n] += wide[t][w] * narrow[t][n] over tokens and lanes: a weight's gradient.
 * `narrow_size` is a multiple of LANES; `scratch` holds CHUNK * (wide_size + narrow_size) vectors.
 */
void hm_lane_correlate(float *sums, const vec *wide, int64_t wide_size, const vec *narrow,
                       int64_t narrow_size, int64_t tokens, bool pairs, vec *scratch);

/* Between `count` consecutive floats of each of `rows` <= LANES rows, and `count` vectors. */
void hm_lane_load(vec *to, const float *from, int64_t rows, int64_t row_stride, int64_t count);
void hm_lane_store(float *to, const vec *from, int64_t rows, int64_t row_stride, int64_t count);

/* q and mixed: [queries][width]; kv: [tokens][2 width]. A head's size is a multiple of 4. */
typedef struct {
  int64_t tokens, queries, width, heads;
} lane_attention;

int64_t hm_lane_attention_scratch(const lane_attention *shape);
void hm_lane_attend(const lane_attention *shape, const vec *q, const vec *kv, vec *mixed,
                    vec *scratch);
void hm_lane_attend_backward(const lane_attention *shape, const vec *q, const vec *kv,
                             const vec *dmixed, vec *dq, vec *dkv, vec *scratch);
