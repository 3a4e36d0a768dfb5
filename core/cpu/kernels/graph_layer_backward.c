/* The backward pass of a graph layer, where dz is the gradient before the ReLU. A first sweep sums
 * G = dz^T v and s = dz^T t, from which the gradients of W, the gain and the shift all follow, and
 * what reaches x through the batch's moments. A second adds M^T dz (W factor) to that. About half
 * of dz is 0, and both products skip that half. */
#include "cpu/kernels/graph_layer.h"

typedef struct {
  layer l;
  const float *dy;
  float *dx;
  float *partials;   /* for each range: G, and then the gradients of the two biases */
  uint64_t *live;    /* [nodes, words]: which of dz may not be 0 */
  uint64_t *present; /* a chunk of that for each worker */
  bool sparse;
  float *level, *tilt; /* dx gets -factor (level + (x - mean) tilt); NULL for nothing */
} backward_pass;

static int64_t grain_of(const layer *l) {
  return hm_ceil_div(hm_partial_grain(l->mix.nodes, 4L * CHUNK), CHUNK) * CHUNK;
}

static int64_t g_floats(const layer *l) { return l->out * stride_for(l->in); }
static int64_t partial_floats(const layer *l) { return g_floats(l) + BIASES * stride_for(l->out); }
static int64_t mask_words(const layer *l) { return words_for(l->out) * CHUNK; }

/* The chunk's live bits, as the sparse product takes them for dz. */
static uint64_t *present_in(const backward_pass *pass, chunk dz, int worker) {
  const int64_t words = words_for(pass->l.out);
  uint64_t *present = pass->present + worker * mask_words(&pass->l);
  for (int64_t word = 0; word < words; word++)
    for (int64_t row = 0, node = dz.first; row < CHUNK; row++, node++)
      present[word * CHUNK + row] = node < dz.last ? pass->live[node * words + word] : 0;
  return present;
}

/* ---- Parameters ---- */

/* Transposes WORD x WORD bits, by exchanging ever smaller blocks. */
static void transpose_bits(uint64_t *square) {
  uint64_t low = UINT32_MAX;
  UNROLLED for (int half = WORD / 2; half > 0; half /= 2) {
    for (int block = 0; block < WORD; block += 2 * half)
      for (int i = block; i < block + half; i++) {
        uint64_t differ = (square[i] >> half ^ square[i + half]) & low;
        square[i] ^= differ << half;
        square[i + half] ^= differ;
      }
    low ^= low << half / 2;
  }
}

static void correlate_range(const void *context, hm_range range) {
  const backward_pass *pass = context;
  const layer *l = &pass->l;
  float *g = pass->partials + range.index * partial_floats(l);
  memset(g, 0, partial_floats(l) * sizeof(float));
  for (int64_t first = range.first; first < range.last; first += CHUNK) {
    chunk dz = {first, hm_min(first + CHUNK, range.last), buffer_of(l, range.worker, RESULTS)};
    chunk v = {first, dz.last, buffer_of(l, range.worker, MIXED)};
    hm_nodes_mask(&l->mix, dz, pass->dy, g + g_floats(l), pass->live);
    hm_nodes_gather(&l->mix, v, l->x, l->norm.mean, l->in);
    band_product product = product_of(l, l->out, l->in, dz.last - first);
    product.a = hm_layer_operand(l, dz, l->out, true);
    product.a_row = 1;
    product.a_step = stride_for(l->out);
    product.b = hm_layer_operand(l, v, l->in, true);
    product.c = g;
    product.accumulate = true;
    product.ahead[0] = rows_ahead(l, pass->dy, l->out, dz.last);
    product.ahead[1] = rows_ahead(l, l->x, l->in, dz.last + REACH);
    if (!pass->sparse) {
      hm_band_multiply(&product);
      continue;
    }
    uint64_t *present = present_in(pass, dz, range.worker);
    for (int64_t word = 0; word < mask_words(l); word += CHUNK) transpose_bits(present + word);
    hm_band_multiply_sparse(&product, present);
  }
}

/* dW[o][i] = factor[i] G[o][i] + shift[i] s[o] */
static void set_linear_gradients(const layer *l, const float *g, const float *s) {
  set_gradient(l->call, HM_LAYER_BIAS,
               s + (l->call->attr[HM_LAYER_BIAS_FIRST] ? EARLY : LATE) * stride_for(l->out));
  float *dw = hm_data(l->call->grad_in[HM_LAYER_WEIGHT]);
  for (int64_t o = 0; dw && o < l->out; o++, g += stride_for(l->in), dw += l->in)
    for (int64_t i = 0; i < l->in; i++)
      dw[i] = l->norm.channels ? l->norm.factor[i] * g[i] + l->norm.shift[i] * s[o] : g[i];
}

/* With d = M^T dz W, the norm's backward pass needs the sums of d and of d (x - mean) over the
 * nodes, which are those of W s and of W G over the outputs. */
static bool pass_through_norm(backward_pass *pass, const float *g, const float *s) {
  const layer *l = &pass->l;
  float *level = hm_scratch(l->call, 2 * l->norm.period * sizeof(float));
  if (!level) return false;
  memset(level, 0, 2 * l->norm.period * sizeof(float));
  float *tilt = level + l->norm.period;
  for (int64_t o = 0; o < l->out; o++, g += stride_for(l->in))
    for (int64_t i = 0; i < l->in; i++) {
      level[i] += l->weight[o * l->in + i] * s[o];
      tilt[i] += l->weight[o * l->in + i] * g[i];
    }
  hm_call parameters_only = *l->call;
  parameters_only.grad_in[HM_LAYER_X] = NULL;
  hm_norm_finish(&l->norm, &parameters_only, HM_LAYER_NORM, level, 1, NULL);
  pass->level = l->norm.training ? level : NULL;
  pass->tilt = tilt;
  return true;
}

/* ---- The input ---- */

/* The first node, at or after `node`, that no arc leads past. */
static int64_t boundary(const layer *l, int64_t node) {
  if (l->mix.mixing == HM_MIX_NONE) return node;
  const int32_t *starts = hm_data(l->call->in[HM_LAYER_STARTS]);
  int64_t low = 0, high = hm_count(l->call->in[HM_LAYER_STARTS]) - 1;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (starts[middle] - 1 < node) low = middle + 1;
    else high = middle;
  }
  return starts[low] - 1;
}

/* Starts rows [first, last) of dx as what the skip connection and the batch's moments bring. */
static void start_rows(const backward_pass *pass, int64_t first, int64_t last) {
  const float *mean = pass->l.norm.mean, *factor = pass->l.norm.factor;
  const float *level = pass->level, *tilt = pass->tilt;
  for (int64_t node = first, in = pass->l.in; node < last; node++) {
    float *restrict dx = pass->dx + node * in;
    const float *x = pass->l.x + node * in, *dy = pass->l.residual ? pass->dy + node * in : NULL;
    for (int64_t i = 0; i < in; i++)
      dx[i] = (dy ? dy[i] : 0) - (level ? factor[i] * (level[i] + (x[i] - mean[i]) * tilt[i]) : 0);
  }
}

/* dv = dz (W factor). Meanwhile it fetches x and dx from row `started`. */
static void multiply_back(const backward_pass *pass, chunk dv, int worker, int64_t started) {
  const layer *l = &pass->l;
  chunk dz = {dv.first, dv.last, buffer_of(l, worker, RESULTS)};
  if (!pass->sparse) { /* the biases' gradients are known, so these sums are overwritten */
    float *sums = memset(dv.values, 0, BIASES * stride_for(l->out) * sizeof(float));
    hm_nodes_mask(&l->mix, dz, pass->dy, sums, NULL);
  }
  band_product product = through_weights(l, dz, l->out, dv.values, l->in);
  product.ahead[0] = rows_ahead(l, pass->dx, l->in, started);
  product.ahead[1] = rows_ahead(l, l->x, l->in, started);
  if (!pass->sparse) {
    hm_band_multiply(&product);
    return;
  }
  product.a = pass->dy + dv.first * l->out; /* the mask picks dz out of it */
  product.a_row = l->out;
  hm_band_multiply_sparse(&product, present_in(pass, dz, worker));
}

/* A range takes whole graphs, so that no other one adds to its rows of dx. */
static void pass_back_range(const void *context, hm_range range) {
  const backward_pass *pass = context;
  const layer *l = &pass->l;
  int64_t started = boundary(l, range.first), end = boundary(l, range.last);
  for (int64_t first = started; first < end; first += CHUNK) {
    chunk dv = {first, hm_min(first + CHUNK, end), buffer_of(l, range.worker, MIXED)};
    int64_t reached = boundary(l, dv.last);
    multiply_back(pass, dv, range.worker, started);
    start_rows(pass, started, reached);
    started = reached;
    hm_nodes_scatter(&l->mix, dv, pass->dx, l->in);
  }
}

bool hm_graph_layer_backward(hm_call *call) {
  backward_pass pass = {.dy = hm_data(call->grad), .dx = hm_data(call->grad_in[HM_LAYER_X])};
  const layer *l = &pass.l;
  if (!hm_layer_of(&pass.l, call)) return false;
  int64_t ranges = hm_ceil_div(l->mix.nodes, grain_of(l));
  pass.sparse = !l->pairs && l->in % ((int64_t)HELD * LANES) == 0;
  pass.partials = hm_scratch(call, ranges * partial_floats(l) * sizeof(float));
  pass.live = hm_scratch(call, l->mix.nodes * words_for(l->out) * sizeof(uint64_t));
  pass.present = hm_scratch(call, mask_words(l) * hm_threads() * sizeof(uint64_t));
  if (hm_failed()) return false;
  hm_parallel(l->mix.nodes, grain_of(l), node_ns(l), correlate_range, &pass);
  sum_partials(pass.partials, ranges, partial_floats(l));
  const float *g = pass.partials, *s = g + g_floats(l);
  set_linear_gradients(l, g, s);
  if (l->norm.channels && !pass_through_norm(&pass, g, s)) return false;
  if (!pass.dx) return true;
  hm_layer_pack_weights(l, false);
  hm_parallel(l->mix.nodes, 4L * CHUNK, node_ns(l), pass_back_range, &pass);
  return true;
}
