/* The transformer block's forward kernel. */
#include "cpu/block/block.h"

static bool pack_layer(block *b, int index, bool transposed) {
  const hm_call *call = b->call;
  layer_source s = b->sources[index];
  float *folded = hm_scratch(call, (2 * s.in + 1) * s.out * sizeof(float));
  if (!folded) return false;
  float *panels = folded + s.in * s.out, *bias = panels + s.in * s.out;
  const float *weight = (const float *)hm_data(call->in[s.input]) + s.first_row * s.in;
  memcpy(bias, (const float *)hm_data(call->in[s.input + 1]) + s.first_row, s.out * sizeof(float));
  if (s.norm) {
    const float *gain = hm_data(call->in[s.norm]), *shift = hm_data(call->in[s.norm + 1]);
    for (int64_t o = 0; o < s.out; o++) {
      for (int64_t i = 0; i < s.in; i++) folded[o * s.in + i] = weight[o * s.in + i] * gain[i];
      bias[o] += dot(weight + o * s.in, shift, s.in);
    }
    weight = folded;
  }
  bool pairs = HAS_PAIRS && call->bf16;
  b->layers[index] = transposed ? (lane_layer){s.out, s.in, pairs, panels, NULL}
                                : (lane_layer){s.in, s.out, pairs, panels, bias};
  hm_lane_pack(&b->layers[index], weight, transposed ? 1 : s.in, transposed ? s.in : 1);
  return true;
}

bool ISA(hm_block_prepare)(block *b, const hm_call *call, bool transposed) {
  const int64_t *size = call->in[HM_BLOCK_X]->size;
  int64_t width = size[2], hidden = call->in[HM_BLOCK_UP]->size[0];
  *b = (block){.call = call,
               .rows = size[0],
               .groups = hm_ceil_div(size[0], LANES),
               .hidden = hidden,
               .shape = {size[1], call->out->size[1], width, (int64_t)call->attr[HM_BLOCK_HEADS]},
               .sources = {[Q] = {HM_BLOCK_QKV, HM_BLOCK_NORM1, 0, width, width},
                           [KV] = {HM_BLOCK_QKV, HM_BLOCK_NORM1, width, width, 2 * width},
                           [OUT] = {HM_BLOCK_OUT, 0, 0, width, width},
                           [UP] = {HM_BLOCK_UP, HM_BLOCK_NORM2, 0, width, hidden},
                           [DOWN] = {HM_BLOCK_DOWN, 0, 0, hidden, width}}};
  for (int i = 0; i < LAYERS; i++)
    if (!pack_layer(b, i, transposed)) return false;
  return true;
}

static void normalise(const block *b, const vec *x, int64_t tokens, vec *unit, vec *scale) {
  int64_t width = b->shape.width;
  float share = 1 / (float)width, eps = (float)b->call->attr[HM_BLOCK_EPS];
  for (int64_t t = 0; t < tokens; t++, x += width, unit += width) {
    vec sums[4] = {0}, squares[4] = {0};
    for (int64_t d = 0; d < width; d += 4) {
      UNROLLED for (int i = 0; i < 4; i++) sums[i] += x[d + i];
    }
    vec mean = ((sums[0] + sums[1]) + (sums[2] + sums[3])) * share;
    for (int64_t d = 0; d < width; d += 4) {
      UNROLLED for (int i = 0; i < 4; i++) squares[i] += (x[d + i] - mean) * (x[d + i] - mean);
    }
    vec factor =
        1 / vec_sqrt(((squares[0] + squares[1]) + (squares[2] + squares[3])) * share + eps);
    for (int64_t d = 0; d < width; d++) unit[d] = (x[d] - mean) * factor;
    scale[t] = factor;
  }
}

static void gelu(float *restrict y, const float *restrict x, int64_t n) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < n; i++) y[i] = hm_gelu(x[i]);
}

static void forward_group(const void *context, hm_range range) {
  const block *b = context;
  int64_t tokens = b->shape.tokens, queries = b->shape.queries, width = b->shape.width;
  int64_t rows = range.last - range.first, hidden = b->hidden;
  const float *input =
      (const float *)hm_data(b->call->in[HM_BLOCK_X]) + range.first * tokens * width;
  float *output = (float *)hm_data(b->call->out) + range.first * queries * width;
  vec *memory = b->scratch + range.worker * b->scratch_each;
  vec *stream = take(&memory, tokens * width), *active = take(&memory, CHUNK * hidden);
  vec *spare = take(&memory, spare_vectors(b));
  if (b->call->recorded)
    memory = (vec *)hm_data(b->call->saved) + range.index * activation_vectors(b);
  activations a = activations_at(b, memory);

  for (int64_t t = 0; t < tokens; t += CHUNK) {
    int64_t n = hm_min(CHUNK, tokens - t), at = t * width;
    hm_lane_load(stream + at, input + at, rows, tokens * width, n * width);
    normalise(b, stream + at, n, a.unit1 + at, a.scale1 + t);
    hm_lane_apply(&b->layers[KV], a.unit1 + at, n, NULL, a.kv + 2 * at, spare);
    if (t < queries)
      hm_lane_apply(&b->layers[Q], a.unit1 + at, hm_min(n, queries - t), NULL, a.q + at, spare);
  }
  hm_lane_attend(&b->shape, a.q, a.kv, a.mixed, spare);
  for (int64_t t = 0; t < queries; t += CHUNK) {
    int64_t n = hm_min(CHUNK, queries - t), at = t * width;
    vec *x = stream + at, *before_gelu = a.before_gelu + t * hidden;
    hm_lane_apply(&b->layers[OUT], a.mixed + at, n, x, x, spare);
    normalise(b, x, n, a.unit2 + at, a.scale2 + t);
    hm_lane_apply(&b->layers[UP], a.unit2 + at, n, NULL, before_gelu, spare);
    gelu((float *)active, (const float *)before_gelu, n * hidden * LANES);
    hm_lane_apply(&b->layers[DOWN], active, n, x, x, spare);
    hm_lane_store(output + at, x, rows, queries * width, n * width);
  }
}

static bool block_forward(hm_call *call) {
  block b;
  if (!ISA(hm_block_prepare)(&b, call, false)) return false;
  b.scratch_each = b.shape.tokens * b.shape.width + CHUNK * b.hidden + spare_vectors(&b) +
                   (call->recorded ? 0 : activation_vectors(&b));
  b.scratch = hm_scratch(call, b.scratch_each * sizeof(vec) * hm_threads());
  if (call->recorded) hm_save(call, b.groups * activation_vectors(&b) * sizeof(vec));
  if (hm_failed()) return false;
  hm_parallel(b.rows, LANES, group_ns(&b) / LANES, forward_group, &b);
  return true;
}

/* Wider blocks do not fit in cache, and spend their time in products that oneDNN does well. */
static bool block_accepts(const hm_call *call) {
  int64_t width = call->in[HM_BLOCK_X]->size[2], hidden = call->in[HM_BLOCK_UP]->size[0];
  return width <= 128 && width % 16 == 0 && hidden > 0 && hidden <= 1024 && hidden % 16 == 0 &&
         width / (int64_t)call->attr[HM_BLOCK_HEADS] % 4 == 0;
}

const hm_kernel ISA(hm_block_kernels)[] = {
    {"transformer_block", block_forward, ISA(hm_block_backward), block_accepts},
    {0},
};
