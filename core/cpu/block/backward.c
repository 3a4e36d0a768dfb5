/* The transformer block's backward kernel. */
#include "cpu/block/block.h"

/* A partial result holds, for each layer, the folded weight's gradient and then its bias's.
 * The weight's is [out][in], except DOWN's, which is [in][out]. */
typedef struct {
  block b;
  int64_t offset[LAYERS], size;
  float *partials;
} gradient;

/* One range's place in the partial results, and its scratch. */
typedef struct {
  const block *b;
  float *weights[LAYERS];
  vec *biases[LAYERS]; /* still a sum for each lane */
  vec *dstream, *dmixed, *dq, *dkv, *dunit, *active, *dactive, *spare;
} worker;

static int64_t worker_vectors(const block *b) {
  int64_t width = b->shape.width;
  return (5 + 3 * b->shape.queries + 2 * b->shape.tokens + CHUNK) * width +
         (1 + 2 * CHUNK) * b->hidden + spare_vectors(b);
}

static worker start_worker(const gradient *job, hm_range range) {
  const block *b = &job->b;
  int64_t width = b->shape.width, queries = b->shape.queries;
  float *partial = memset(job->partials + range.index * job->size, 0, job->size * sizeof(float));
  vec *memory = b->scratch + range.worker * b->scratch_each;
  worker w = {.b = b};
  for (int i = 0; i < LAYERS; i++) {
    w.weights[i] = partial + job->offset[i];
    w.biases[i] = memset(take(&memory, b->sources[i].out), 0, b->sources[i].out * sizeof(vec));
  }
  w.dstream = take(&memory, queries * width);
  w.dmixed = take(&memory, queries * width);
  w.dq = take(&memory, queries * width);
  w.dkv = take(&memory, b->shape.tokens * 2 * width);
  w.dunit = take(&memory, CHUNK * width);
  w.active = take(&memory, CHUNK * b->hidden);
  w.dactive = take(&memory, CHUNK * b->hidden);
  w.spare = memory;
  return w;
}

static void add_weight_gradient(const worker *w, int layer, const vec *x, const vec *dy,
                                int64_t tokens) {
  layer_source s = w->b->sources[layer];
  bool pairs = w->b->layers[layer].pairs;
  if (layer == DOWN)
    hm_lane_correlate(w->weights[layer], x, s.in, dy, s.out, tokens, pairs, w->spare);
  else hm_lane_correlate(w->weights[layer], dy, s.out, x, s.in, tokens, pairs, w->spare);
  for (int64_t o = 0; o < s.out; o += 4) {
    vec sums[4];
    UNROLLED for (int i = 0; i < 4; i++) sums[i] = w->biases[layer][o + i];
    for (int64_t t = 0; t < tokens; t++) {
      UNROLLED for (int i = 0; i < 4; i++) sums[i] += dy[t * s.out + o + i];
    }
    UNROLLED for (int i = 0; i < 4; i++) w->biases[layer][o + i] = sums[i];
  }
}

/* Adds to the layer's own gradients, and sets dx = residual + dy W. */
static void through_layer(const worker *w, int layer, const vec *x, const vec *dy, int64_t tokens,
                          const vec *residual, vec *dx) {
  add_weight_gradient(w, layer, x, dy, tokens);
  hm_lane_apply(&w->b->layers[layer], dy, tokens, residual, dx, w->spare);
}

/* In place: g = scale * (g - mean(g) - unit * mean(g unit)). */
static void through_norm(vec *g, const vec *unit, const vec *scale, int64_t tokens, int64_t width) {
  float share = 1 / (float)width;
  for (int64_t t = 0; t < tokens; t++, g += width, unit += width) {
    vec shifts[4] = {0}, tilts[4] = {0};
    for (int64_t d = 0; d < width; d += 4) {
      UNROLLED for (int i = 0; i < 4; i++) {
        shifts[i] += g[d + i];
        tilts[i] += g[d + i] * unit[d + i];
      }
    }
    vec shift = ((shifts[0] + shifts[1]) + (shifts[2] + shifts[3])) * share;
    vec tilt = ((tilts[0] + tilts[1]) + (tilts[2] + tilts[3])) * share, factor = scale[t];
    for (int64_t d = 0; d < width; d++) g[d] = factor * (g[d] - shift - unit[d] * tilt);
  }
}

/* Recomputes the activation, and takes its gradient back through it. */
static void through_gelu(float *restrict y, float *restrict g, const float *restrict x, int64_t n) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < n; i++) {
    float slope;
    y[i] = hm_gelu_with_slope(x[i], &slope);
    g[i] *= slope;
  }
}

/* From the block's output back to attention's. */
static void back_to_attention(const worker *w, const activations *a, const float *grad,
                              int64_t rows) {
  int64_t queries = w->b->shape.queries, width = w->b->shape.width, hidden = w->b->hidden;
  for (int64_t t = 0; t < queries; t += CHUNK) {
    int64_t n = hm_min(CHUNK, queries - t), at = t * width;
    vec *dx = w->dstream + at;
    hm_lane_load(dx, grad + at, rows, queries * width, n * width);
    hm_lane_apply(&w->b->layers[DOWN], dx, n, NULL, w->dactive, w->spare);
    through_gelu((float *)w->active, (float *)w->dactive,
                 (const float *)(a->before_gelu + t * hidden), n * hidden * LANES);
    add_weight_gradient(w, DOWN, w->active, dx, n);
    through_layer(w, UP, a->unit2 + at, w->dactive, n, NULL, w->dunit);
    through_norm(w->dunit, a->unit2 + at, a->scale2 + t, n, width);
    add_to((float *)dx, (const float *)w->dunit, n * width * LANES);
    through_layer(w, OUT, a->mixed + at, dx, n, NULL, w->dmixed + at);
  }
}

/* From attention's inputs back to the block's. `dx` may be NULL. */
static void back_to_input(const worker *w, const activations *a, float *dx, int64_t rows) {
  int64_t tokens = w->b->shape.tokens, width = w->b->shape.width;
  for (int64_t t = 0; t < tokens; t += CHUNK) {
    int64_t n = hm_min(CHUNK, tokens - t), at = t * width;
    int64_t queries = hm_min(n, w->b->shape.queries - t);
    through_layer(w, KV, a->unit1 + at, w->dkv + 2 * at, n, NULL, w->dunit);
    if (queries > 0) through_layer(w, Q, a->unit1 + at, w->dq + at, queries, w->dunit, w->dunit);
    through_norm(w->dunit, a->unit1 + at, a->scale1 + t, n, width);
    if (queries > 0)
      add_to((float *)w->dunit, (const float *)(w->dstream + at), queries * width * LANES);
    if (dx) hm_lane_store(dx + at, w->dunit, rows, tokens * width, n * width);
  }
}

static void backward_groups(const void *context, hm_range range) {
  const gradient *job = context;
  const block *b = &job->b;
  worker w = start_worker(job, range);
  const float *grad = hm_data(b->call->grad);
  float *dx = hm_data(b->call->grad_in[HM_BLOCK_X]);
  for (int64_t group = range.first; group < range.last; group++) {
    int64_t row = group * LANES, rows = hm_min(LANES, b->rows - row), at = row * b->shape.width;
    activations a =
        activations_at(b, (vec *)hm_data(b->call->saved) + group * activation_vectors(b));
    back_to_attention(&w, &a, grad + at * b->shape.queries, rows);
    hm_lane_attend_backward(&b->shape, a.q, a.kv, w.dmixed, w.dq, w.dkv, w.spare);
    back_to_input(&w, &a, dx ? dx + at * b->shape.tokens : NULL, rows);
  }
  for (int i = 0; i < LAYERS; i++) {
    layer_source s = b->sources[i];
    for (int64_t o = 0; o < s.out; o++) w.weights[i][s.in * s.out + o] = lane_sum(w.biases[i][o]);
  }
}

/* Undoes the folding: dW = dW' diag(gain) + db shift^T, dgain = sum(dW' W), dshift = W^T db. */
static void unfold(const hm_call *call, layer_source s, float *dweight, const float *dbias) {
  const float *weight = (const float *)hm_data(call->in[s.input]) + s.first_row * s.in;
  const float *gain = hm_data(call->in[s.norm]), *shift = hm_data(call->in[s.norm + 1]);
  float *dgain = hm_data(call->grad_in[s.norm]), *dshift = hm_data(call->grad_in[s.norm + 1]);
  if (dgain && s.first_row == 0) memset(dgain, 0, s.in * sizeof(float));
  if (dshift && s.first_row == 0) memset(dshift, 0, s.in * sizeof(float));
  for (int64_t o = 0; o < s.out; o++, weight += s.in, dweight += s.in) {
    for (int64_t i = 0; dgain && i < s.in; i++) dgain[i] += dweight[i] * weight[i];
    for (int64_t i = 0; dshift && i < s.in; i++) dshift[i] += dbias[o] * weight[i];
    for (int64_t i = 0; i < s.in; i++) dweight[i] = dweight[i] * gain[i] + dbias[o] * shift[i];
  }
}

static void hand_over(const gradient *job, int layer) {
  const hm_call *call = job->b.call;
  layer_source s = job->b.sources[layer];
  float *sums = job->partials + job->offset[layer], *bias_sums = sums + s.in * s.out;
  if (s.norm) unfold(call, s, sums, bias_sums);
  float *dweight = hm_data(call->grad_in[s.input]), *dbias = hm_data(call->grad_in[s.input + 1]);
  if (dbias) memcpy(dbias + s.first_row, bias_sums, s.out * sizeof(float));
  if (!dweight) return;
  if (layer != DOWN) memcpy(dweight + s.first_row * s.in, sums, s.in * s.out * sizeof(float));
  else
    for (int64_t o = 0; o < s.out; o++)
      for (int64_t i = 0; i < s.in; i++) dweight[o * s.in + i] = sums[i * s.out + o];
}

static void sum_partial_columns(const void *context, hm_range range) {
  const gradient *job = context;
  int64_t count = hm_ceil_div(job->b.groups, hm_partial_grain(job->b.groups, 1));
  for (int64_t p = 1; p < count; p++)
    add_to(job->partials + range.first, job->partials + p * job->size + range.first,
           range.last - range.first);
}

bool ISA(hm_block_backward)(hm_call *call) {
  gradient job = {0};
  block *b = &job.b;
  if (!ISA(hm_block_prepare)(b, call, true)) return false;
  for (int i = 0; i < LAYERS; i++) {
    job.offset[i] = job.size;
    job.size += (b->sources[i].in + 1) * b->sources[i].out;
  }
  int64_t grain = hm_partial_grain(b->groups, 1), ranges = hm_ceil_div(b->groups, grain);
  b->scratch_each = worker_vectors(b);
  b->scratch = hm_scratch(call, b->scratch_each * sizeof(vec) * hm_threads());
  job.partials = hm_scratch(call, ranges * job.size * sizeof(float));
  if (hm_failed()) return false;
  hm_parallel(b->groups, grain, 2 * group_ns(b), backward_groups, &job);
  hm_parallel(job.size, (int64_t)2 * RUN, 0.1 * (double)ranges, sum_partial_columns, &job);
  for (int i = 0; i < LAYERS; i++) hand_over(&job, i);
  return true;
}
