/* y = relu(M norm(x) W^T + b) + x. A band of whole graphs goes through all of it while in cache.
 *
 * The norm is folded into the weights: with u = x - mean, h = u (W factor)^T + W shift. Backward
 * sums G = u^T dh and s = the sum of dh's rows, from which the gradients of W, the gain and the
 * shift all follow without another pass over the nodes. */
#include "cpu/kernels/graph_layer.h"

#include "cpu/kernels/batch_norm.h"
#include "cpu/simd.h"
#include "data/graph/adjacency.h"
#include "kernels/convert.h"
#include "tensor/ops/sparse.h"

enum {
  BAND = 96,     /* nodes, unless one graph has more */
  WIDTH_UNIT = 16, /* widths are multiples of the longest vector */
  HELD = 8       /* vectors of a node that stay in registers */
};

typedef struct {
  const hm_call *call;
  int64_t nodes, in, out;
  bool pairs, residual;
  hm_mixing mixing;
  const float *x;
  const int32_t *starts, *offsets, *neighbours; /* unused without mixing */
  int64_t graphs;
  normaliser norm; /* no channels if there is none */

  /* Saved for backward. */
  float *scale;     /* [nodes]: D^-1/2, or 1 */
  uint16_t *active; /* [nodes, out / LANES]: a bit for each positive result */

  float *weights;        /* W factor, as the right operand of this pass's product */
  float *early, *late;   /* [out]: added before and after mixing */
  float *partials;       /* backward: G, s and the late bias's gradient, for each range */
  float *workspace;      /* for each worker */
  int64_t wide_rows;     /* of the largest band */
} layer;

/* Rows are an odd number of cache lines apart, so that a column does not crowd a few sets. */
static int64_t stride_for(int64_t width) { return (hm_ceil_div(width, 32) * 2 + 1) * 16; }
static int64_t even(int64_t n) { return n + n % 2; }
static int64_t steps_for(const layer *l, int64_t n) { return l->pairs ? even(n) / 2 : n; }
static double node_ns(const layer *l) { return 0.01 * (double)(l->in + 32) * (double)l->out; }

bool hm_graph_layer_accepts(const hm_call *call) {
  const hm_tensor *weight = call->in[HM_LAYER_WEIGHT];
  return weight->size[0] % WIDTH_UNIT == 0 && weight->size[1] > 0 &&
         call->attr[HM_LAYER_NORM_ATTRS + HM_NORM_SLOPE] == 1;
}

static layer layer_of(const hm_call *call) {
  hm_tensor *const *in = call->in;
  return (layer){.call = call,
                 .nodes = in[HM_LAYER_X]->size[0],
                 .in = in[HM_LAYER_WEIGHT]->size[1],
                 .out = in[HM_LAYER_WEIGHT]->size[0],
                 .pairs = HAS_PAIRS && call->bf16,
                 .residual = call->attr[HM_LAYER_RESIDUAL] != 0,
                 .mixing = (hm_mixing)call->attr[HM_LAYER_MIXING],
                 .x = hm_data(in[HM_LAYER_X]),
                 .starts = hm_data(in[HM_LAYER_STARTS]),
                 .offsets = hm_data(in[HM_LAYER_OFFSETS]),
                 .neighbours = hm_data(in[HM_LAYER_NEIGHBOURS]),
                 .graphs = in[HM_LAYER_STARTS] ? hm_count(in[HM_LAYER_STARTS]) - 1 : 0};
}

/* Lays the saved arrays out from `memory`, unless that is NULL; returns their bytes. */
static size_t place_saved(layer *l, char *memory) {
  size_t norm = norm_bytes(l->in), scale = l->nodes * sizeof(float);
  if (memory) {
    if (l->call->in[HM_LAYER_NORM])
      l->norm = normaliser_at((float *)memory, l->in, l->call->attr + HM_LAYER_NORM_ATTRS);
    l->scale = (float *)(memory + norm);
    l->active = (uint16_t *)(memory + norm + scale);
  }
  return norm + scale + l->nodes * (l->out / LANES) * sizeof(uint16_t);
}

/* ---- Bands ---- */

/* The first node, at or after `node`, that a band may start at. */
static int64_t boundary(const layer *l, int64_t node) {
  if (l->mixing == HM_MIX_NONE || node >= l->nodes) return hm_min(node, l->nodes);
  int64_t low = 0, high = l->graphs;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (l->starts[middle] - 1 < node) low = middle + 1;
    else high = middle;
  }
  return l->starts[low] - 1;
}

/* Nodes [first, last), and the end of the band after it. */
typedef struct {
  int64_t first, last, next;
} band;

/* The band that starts at `first`, in a range that ends at the boundary `end`. */
static band band_at(const layer *l, int64_t first, int64_t end) {
  int64_t last = hm_min(boundary(l, first + BAND), end);
  return (band){first, last, hm_min(boundary(l, last + BAND), end)};
}

/* A worker's memory. `wide` holds a whole band, and the others at most CHUNK nodes of it. */
enum { CHUNK = 2 * BAND };
typedef struct {
  float *wide, *operand, *other;
} workspace;

static int64_t chunk_floats(const layer *l) { return CHUNK * stride_for(hm_max(l->in, l->out)); }
static int64_t workspace_floats(const layer *l) {
  return l->wide_rows * stride_for(l->out) + 2 * chunk_floats(l);
}

static workspace workspace_of(const layer *l, int worker) {
  float *start = l->workspace + worker * workspace_floats(l);
  return (workspace){start + 2 * chunk_floats(l), start, start + chunk_floats(l)};
}

static bool make_workspace(layer *l) {
  int64_t largest = 0;
  for (int64_t g = 0; l->mixing != HM_MIX_NONE && g < l->graphs; g++)
    largest = hm_max(largest, l->starts[g + 1] - l->starts[g]);
  l->wide_rows = even(BAND + largest);
  l->workspace = hm_scratch(l->call, hm_threads() * workspace_floats(l) * sizeof(float));
  l->weights = hm_scratch(l->call, sizeof(float) * hm_max(l->in * stride_for(l->out),
                                                          l->out * stride_for(l->in)));
  return !hm_failed();
}

static lookahead rows_ahead(const float *matrix, int64_t width, int64_t first, int64_t last) {
  return (lookahead){(const char *)(matrix + first * width), (const char *)(matrix + last * width)};
}

/* ---- Operands ---- */

/* Lays out b[k][j] = W[o][i] factor[i], with (k, j) = (i, o) forward and (o, i) backward. */
static void pack_weights(const layer *l, bool forward) {
  const float *weight = hm_data(l->call->in[HM_LAYER_WEIGHT]), *factor = l->norm.factor;
  int64_t stride = stride_for(forward ? l->out : l->in);
  memset(l->weights, 0, steps_for(l, forward ? l->in : l->out) * stride * sizeof(float));
  for (int64_t o = 0; o < l->out; o++)
    for (int64_t i = 0; i < l->in; i++) {
      int64_t k = forward ? i : o, j = forward ? o : i;
      float value = weight[o * l->in + i] * (factor ? factor[i] : 1);
      if (!l->pairs) {
        l->weights[k * stride + j] = value;
        continue;
      }
      uint16_t half = hm_to_bf16(value);
      memcpy((char *)&l->weights[k / 2 * stride + j] + k % 2 * sizeof half, &half, sizeof half);
    }
}

/* Some rows of a matrix, less `mean` unless that is NULL. It reads as 0 beyond its edges. */
typedef struct {
  const float *data, *mean;
  int64_t rows, width, stride;
} source;

HM_INLINE vec load_part(const float *from, int64_t count) {
  if (count >= LANES) return *(const loose_vec *)from;
#ifdef __AVX512F__
  return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
#else
  vec part = {0};
  for (int lane = 0; lane < count; lane++) part[lane] = from[lane];
  return part;
#endif
}

HM_INLINE vec load(source s, int64_t row, int64_t column) {
  if (row >= s.rows || column >= s.width) return splat(0);
  vec values = load_part(s.data + row * s.stride + column, s.width - column);
  return s.mean ? values - load_part(s.mean + column, s.width - column) : values;
}

/* Copies an even number of rows to an operand. With bf16, a lane pairs up neighbouring columns, or
 * the same column of neighbouring rows if `across`. */
static void pack_rows(const layer *l, float *to, source s, bool across) {
  int64_t stride = stride_for(s.width);
#ifdef __AVX512BF16__
  if (l->pairs && across) {
    for (int64_t row = 0; row < s.rows; row += 2, to += stride)
      for (int64_t c = 0; c < s.width; c += LANES)
        *(vec *)(to + c) = pack_across(load(s, row, c), load(s, row + 1, c));
    return;
  }
  if (l->pairs) {
    for (int64_t row = 0; row < even(s.rows); row++, to += stride)
      for (int64_t c = 0; c < s.width; c += 2 * LANES)
        *(vec *)(to + c / 2) = pack_along(load(s, row, c), load(s, row, c + LANES));
    return;
  }
#endif
  (void)l, (void)across;
  for (int64_t row = 0; row < even(s.rows); row++, to += stride)
    for (int64_t c = 0; c < s.width; c += LANES) *(vec *)(to + c) = load(s, row, c);
}

static source centred(const layer *l, int64_t first, int64_t rows) {
  return (source){l->x + first * l->in, l->norm.mean, rows, l->in, l->in};
}

/* ---- Forward ---- */

HM_INLINE int64_t first_arc(const layer *l, int64_t node) {
  return l->mixing == HM_MIX_NONE ? 0 : l->offsets[node] - 1;
}

/* From h to y, for `vectors` (a constant) vectors from `column`. */
HM_INLINE void gather_columns(const layer *l, band b, const float *h, int64_t column, int vectors) {
  const int64_t stride = stride_for(l->out), out = l->out;
  const vec *early = (const vec *)(l->early + column), *late = (const vec *)(l->late + column);
  float *y = hm_data(l->call->out);
  for (int64_t node = b.first; node < b.last; node++) {
    const vec *own = (const vec *)(h + (node - b.first) * stride + column);
    float scale = l->scale[node], total = scale;
    vec sums[HELD];
    UNROLLED for (int v = 0; v < vectors; v++) sums[v] = own[v] * scale;
    for (int64_t arc = first_arc(l, node), end = first_arc(l, node + 1); arc < end; arc++) {
      int64_t other = l->neighbours[arc] - 1;
      const vec *theirs = (const vec *)(h + (other - b.first) * stride + column);
      total += l->scale[other];
      UNROLLED for (int v = 0; v < vectors; v++) sums[v] += theirs[v] * l->scale[other];
    }
    const int64_t at = node * out + column;
    const loose_vec *x = l->residual ? (const loose_vec *)(l->x + at) : NULL;
    uint16_t *active = l->active + at / LANES;
    UNROLLED for (int v = 0; v < vectors; v++) {
      vec z = (sums[v] + early[v] * total) * scale + late[v];
      active[v] = (uint16_t)lanes_above(z, splat(0));
      z = vec_max(splat(0), z); /* NaN passes */
      ((vec *)(y + at))[v] = x ? z + x[v] : z;
    }
  }
}

static void forward_band(const layer *l, band b, workspace w) {
  int64_t stride = stride_for(l->out);
  for (int64_t first = b.first; first < b.last; first += CHUNK) {
    int64_t last = hm_min(first + CHUNK, b.last);
    pack_rows(l, w.operand, centred(l, first, last - first), false);
    hm_band_multiply(&(band_product){
        even(last - first), l->out, steps_for(l, l->in), w.operand, stride_for(l->in), 1, l->weights,
        stride, w.wide + (first - b.first) * stride, stride, false, l->pairs,
        .ahead = {rows_ahead(l->x, l->in, last, hm_min(last + CHUNK, b.next)),
                  rows_ahead(hm_data(l->call->out), l->out, first, last)}});
  }
  int64_t column = 0;
  for (; column + HELD * LANES <= l->out; column += HELD * LANES)
    gather_columns(l, b, w.wide, column, HELD);
  for (; column + 2 * LANES <= l->out; column += 2 * LANES) gather_columns(l, b, w.wide, column, 2);
  if (column < l->out) gather_columns(l, b, w.wide, column, 1);
}

static void forward_range(const void *context, hm_range range) {
  const layer local = *(const layer *)context, *l = &local;
  int64_t first = boundary(l, range.first), end = boundary(l, range.last);
  for (int64_t node = first; node < end; node++) {
    int64_t degree = first_arc(l, node + 1) - first_arc(l, node);
    l->scale[node] = l->mixing == HM_MIX_SYMMETRIC ? 1 / sqrtf((float)(degree + 1)) : 1;
  }
  for (band b = band_at(l, first, end); b.first < end; b = band_at(l, b.last, end))
    forward_band(l, b, workspace_of(l, range.worker));
}

static void set_biases(const layer *l) {
  const float *weight = hm_data(l->call->in[HM_LAYER_WEIGHT]);
  const float *bias = hm_data(l->call->in[HM_LAYER_BIAS]);
  for (int64_t o = 0; o < l->out; o++) {
    l->early[o] = l->norm.shift ? dot(weight + o * l->in, l->norm.shift, l->in) : 0;
    l->late[o] = 0;
  }
  if (bias) add_to(l->call->attr[HM_LAYER_BIAS_FIRST] ? l->early : l->late, bias, l->out);
}

static int64_t grain_of(const layer *l) { return hm_partial_grain(l->nodes, 4 * BAND); }

bool hm_graph_layer(hm_call *call) {
  layer l = layer_of(call);
  hm_tensor *const *in = call->in;
  hm_graphs graphs = {in[HM_LAYER_X], in[HM_LAYER_STARTS], in[HM_LAYER_OFFSETS],
                      in[HM_LAYER_NEIGHBOURS]};
  if (l.mixing != HM_MIX_NONE && !hm_check_graphs(&graphs)) return false;
  l.early = hm_scratch(call, l.out * sizeof(float));
  l.late = hm_scratch(call, l.out * sizeof(float));
  if (!hm_save(call, place_saved(&l, NULL)) || !make_workspace(&l)) return false;
  place_saved(&l, hm_data(call->saved));
  if (l.norm.channels && !hm_norm_measure(&l.norm, call, in[HM_LAYER_X], in + HM_LAYER_NORM,
                                          call->attr + HM_LAYER_NORM_ATTRS))
    return false;
  pack_weights(&l, true);
  set_biases(&l);
  hm_parallel(l.nodes, grain_of(&l), node_ns(&l), forward_range, &l);
  return true;
}

/* ---- Backward ---- */

/* A range's sums are rows of one matrix: G, then s, then the late bias's gradient. */
static int64_t partial_floats(const layer *l) { return (even(l->in) + 2) * stride_for(l->out); }

HM_INLINE vec where_set(unsigned bits, vec values) {
#ifdef __AVX512F__
  return _mm512_maskz_mov_ps((__mmask16)bits, values);
#else
  ivec lanes;
  for (int lane = 0; lane < LANES; lane++) lanes[lane] = 1 << lane;
  return (vec)(((lanes & (int32_t)bits) != 0) & (ivec)values);
#endif
}

/* Adds M^T (dy where active) to dh, for `vectors` (a constant) vectors from `column`. */
HM_INLINE void scatter_columns(const layer *l, band b, float *dh, float *sums, int64_t column,
                               int vectors) {
  const int64_t stride = stride_for(l->out), out = l->out;
  const float *dy = hm_data(l->call->grad);
  vec *early = (vec *)(sums + even(l->in) * stride + column), *late = early + stride / LANES;
  for (int64_t node = b.first; node < b.last; node++) {
    const int64_t at = node * out + column;
    float scale = l->scale[node], total = scale;
    vec *own = (vec *)(dh + (node - b.first) * stride + column), d[HELD];
    UNROLLED for (int v = 0; v < vectors; v++) {
      d[v] = where_set(l->active[at / LANES + v], ((const loose_vec *)(dy + at))[v]);
      late[v] += d[v];
      d[v] *= scale;
      own[v] += d[v] * scale;
    }
    for (int64_t arc = first_arc(l, node), end = first_arc(l, node + 1); arc < end; arc++) {
      int64_t other = l->neighbours[arc] - 1;
      vec *theirs = (vec *)(dh + (other - b.first) * stride + column);
      float weight = l->scale[other];
      total += weight;
      UNROLLED for (int v = 0; v < vectors; v++) theirs[v] += d[v] * weight;
    }
    UNROLLED for (int v = 0; v < vectors; v++) early[v] += d[v] * total;
  }
}

/* G += u^T dh */
static void correlate(const layer *l, band chunk, source dh, workspace w, float *sums) {
  pack_rows(l, w.operand, centred(l, chunk.first, dh.rows), true);
  if (l->pairs) pack_rows(l, w.other, dh, true);
  const float *dx = hm_data(l->call->grad_in[HM_LAYER_X]);
  lookahead next_dy = rows_ahead(hm_data(l->call->grad), l->out, chunk.last, chunk.next);
  hm_band_multiply(&(band_product){
      even(l->in), l->out, steps_for(l, dh.rows), w.operand, 1, stride_for(l->in),
      l->pairs ? w.other : dh.data, dh.stride, sums, dh.stride, true, l->pairs,
      .ahead = {next_dy, dx ? rows_ahead(dx, l->in, chunk.first, chunk.last)
                            : rows_ahead(l->x, l->in, chunk.last, chunk.next)}});
}

/* dx = dh (W factor), and + dy for a residual. */
static void pass_back(const layer *l, band chunk, source dh, workspace w) {
  int64_t stride = stride_for(l->in), in = l->in;
  if (l->pairs) pack_rows(l, w.operand, dh, false);
  hm_band_multiply(&(band_product){
      even(dh.rows), hm_ceil_div(in, LANES) * LANES, steps_for(l, l->out),
      l->pairs ? w.operand : dh.data, dh.stride, 1, l->weights, stride, w.other, stride, false,
      l->pairs, .ahead = {rows_ahead(l->x, in, chunk.last, chunk.next)}});
  for (int64_t node = chunk.first; node < chunk.last; node++) {
    float *restrict dx = (float *)hm_data(l->call->grad_in[HM_LAYER_X]) + node * in;
    const float *product = w.other + (node - chunk.first) * stride;
    const float *dy = (const float *)hm_data(l->call->grad) + node * l->out;
    if (l->residual)
      for (int64_t i = 0; i < in; i++) dx[i] = product[i] + dy[i];
    else memcpy(dx, product, in * sizeof(float));
  }
}

static void backward_band(const layer *l, band b, workspace w, float *sums) {
  int64_t stride = stride_for(l->out), column = 0;
  memset(w.wide, 0, even(b.last - b.first) * stride * sizeof(float));
  for (; column + HELD * LANES <= l->out; column += HELD * LANES)
    scatter_columns(l, b, w.wide, sums, column, HELD);
  for (; column + 2 * LANES <= l->out; column += 2 * LANES)
    scatter_columns(l, b, w.wide, sums, column, 2);
  if (column < l->out) scatter_columns(l, b, w.wide, sums, column, 1);
  for (int64_t first = b.first; first < b.last; first += CHUNK) {
    int64_t last = hm_min(first + CHUNK, b.last);
    band chunk = {first, last, hm_min(last + CHUNK, b.next)};
    source dh = {w.wide + (first - b.first) * stride, NULL, last - first, l->out, stride};
    correlate(l, chunk, dh, w, sums);
    if (l->call->grad_in[HM_LAYER_X]) pass_back(l, chunk, dh, w);
  }
}

static void backward_range(const void *context, hm_range range) {
  const layer local = *(const layer *)context, *l = &local;
  float *sums = l->partials + range.index * partial_floats(l);
  memset(sums, 0, partial_floats(l) * sizeof(float));
  int64_t first = boundary(l, range.first), end = boundary(l, range.last);
  for (band b = band_at(l, first, end); b.first < end; b = band_at(l, b.last, end))
    backward_band(l, b, workspace_of(l, range.worker), sums);
}

/* dW[o][i] = factor[i] G[i][o] + shift[i] s[o] */
static void set_linear_gradients(const layer *l) {
  int64_t stride = stride_for(l->out);
  const float *s = l->partials + even(l->in) * stride;
  set_gradient(l->call, HM_LAYER_BIAS, l->call->attr[HM_LAYER_BIAS_FIRST] ? s : s + stride);
  float *dw = hm_data(l->call->grad_in[HM_LAYER_WEIGHT]);
  for (int64_t o = 0; dw && o < l->out; o++)
    for (int64_t i = 0; i < l->in; i++) {
      float g = l->partials[i * stride + o];
      dw[o * l->in + i] = l->norm.channels ? l->norm.factor[i] * g + l->norm.shift[i] * s[o] : g;
    }
}

typedef struct {
  const layer *l;
  const float *level, *tilt;
} moments_gradient;

/* What reaches x through the batch's mean and variance. */
static void correct_rows(const void *context, hm_range rows) {
  const moments_gradient *job = context;
  const layer *l = job->l;
  const float *mean = l->norm.mean, *factor = l->norm.factor, *level = job->level, *tilt = job->tilt;
  for (int64_t node = rows.first, in = l->in; node < rows.last; node++) {
    float *restrict dx = (float *)hm_data(l->call->grad_in[HM_LAYER_X]) + node * in;
    const float *x = l->x + node * in;
    for (int64_t i = 0; i < in; i++) dx[i] -= factor[i] * (level[i] + (x[i] - mean[i]) * tilt[i]);
  }
}

/* With d = dh W, the norm's backward pass needs the sums of d and of d u: W^T s, and of W G. */
static bool pass_through_norm(const layer *l) {
  int64_t stride = stride_for(l->out), period = l->norm.period;
  float *sums = hm_scratch(l->call, 2 * period * sizeof(float));
  if (!sums) return false;
  memset(sums, 0, 2 * period * sizeof(float));
  const float *weight = hm_data(l->call->in[HM_LAYER_WEIGHT]);
  const float *s = l->partials + even(l->in) * stride;
  for (int64_t o = 0; o < l->out; o++)
    for (int64_t i = 0; i < l->in; i++) {
      sums[i] += weight[o * l->in + i] * s[o];
      sums[period + i] += weight[o * l->in + i] * l->partials[i * stride + o];
    }
  hm_call parameters_only = *l->call;
  parameters_only.grad_in[HM_LAYER_X] = NULL;
  hm_norm_finish(&l->norm, &parameters_only, HM_LAYER_NORM, sums, 1, NULL);
  if (l->norm.training && l->call->grad_in[HM_LAYER_X])
    hm_parallel(l->nodes, grain_of(l), 0.1 * (double)l->in, correct_rows,
                &(moments_gradient){l, sums, sums + period});
  return true;
}

bool hm_graph_layer_backward(hm_call *call) {
  layer l = layer_of(call);
  place_saved(&l, hm_data(call->saved));
  int64_t ranges = hm_ceil_div(l.nodes, grain_of(&l));
  l.partials = hm_scratch(call, ranges * partial_floats(&l) * sizeof(float));
  if (!make_workspace(&l)) return false;
  if (call->grad_in[HM_LAYER_X]) pack_weights(&l, false);
  hm_parallel(l.nodes, grain_of(&l), 2 * node_ns(&l), backward_range, &l);
  sum_partials(l.partials, ranges, partial_floats(&l));
  set_linear_gradients(&l);
  return !l.norm.channels || pass_through_norm(&l);
}
