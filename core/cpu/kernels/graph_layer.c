/* The forward pass of a graph layer, and what the backward pass shares with it. */
#include "cpu/kernels/graph_layer.h"

#include "data/graph/adjacency.h"

bool hm_graph_layer_accepts(const hm_call *call) {
  const hm_tensor *weight = call->in[HM_LAYER_WEIGHT];
  return weight->size[0] % WIDTH_UNIT == 0 && weight->size[1] > 0 &&
         call->attr[HM_LAYER_NORM_ATTRS + HM_NORM_SLOPE] == 1;
}

bool hm_layer_of(layer *l, hm_call *call) {
  hm_tensor *const *in = call->in;
  int64_t inputs = in[HM_LAYER_WEIGHT]->size[1], outputs = in[HM_LAYER_WEIGHT]->size[0];
  *l = (layer){call,
               {(hm_mixing)call->attr[HM_LAYER_MIXING], in[HM_LAYER_X]->size[0], outputs,
                hm_data(in[HM_LAYER_OFFSETS]), .neighbours = hm_data(in[HM_LAYER_NEIGHBOURS])},
               .in = inputs,
               .out = outputs,
               .pairs = HAS_PAIRS && call->bf16,
               .residual = call->attr[HM_LAYER_RESIDUAL] != 0,
               .x = hm_data(in[HM_LAYER_X]),
               .weight = hm_data(in[HM_LAYER_WEIGHT])};
  size_t norm = norm_bytes(inputs), buffer = chunk_floats(hm_max(inputs, outputs));
  char *saved = call->saved ? hm_data(call->saved) : hm_save(call, norm + mixer_bytes(&l->mix));
  l->workspace = hm_scratch(call, sizeof(float) * hm_threads() * BUFFERS * buffer);
  l->packed = hm_scratch(
      call, sizeof(float) * hm_max(inputs * stride_for(outputs), outputs * stride_for(inputs)));
  if (hm_failed()) return false;
  place_mixer(&l->mix, saved + norm);
  if (in[HM_LAYER_NORM])
    l->norm = normaliser_at((float *)saved, inputs, call->attr + HM_LAYER_NORM_ATTRS);
  return true;
}

void hm_layer_pack_weights(const layer *l, bool forward) {
  const int64_t steps = forward ? l->in : l->out, columns = forward ? l->out : l->in;
  const int64_t stride = stride_for(columns);
  const float *factor = l->norm.factor;
  memset(l->packed, 0, steps_for(l, steps) * stride * sizeof(float));
  for (int64_t k = 0; k < steps; k++)
    for (int64_t j = 0; j < columns; j++) {
      int64_t o = forward ? j : k, i = forward ? k : j;
      float value = l->weight[o * l->in + i] * (factor ? factor[i] : 1);
      uint16_t half = hm_to_bf16(value);
      if (HAS_PAIRS && l->pairs)
        memcpy((char *)&l->packed[k / 2 * stride + j] + k % 2 * sizeof half, &half, sizeof half);
      else l->packed[k * stride + j] = value;
    }
}

const float *hm_layer_operand(const layer *l, chunk from, int64_t width, bool across) {
#ifdef __AVX512BF16__
  const int64_t stride = stride_for(width) / LANES, vectors = hm_ceil_div(width, LANES);
  const vec *row = (const vec *)from.values, *end = row + even(from.last - from.first) * stride;
  for (vec *paired = (vec *)from.values; l->pairs && row < end;
       row += (1 + across) * stride, paired += stride)
    for (int64_t v = 0; v < vectors; v += across ? 1 : 2)
      if (across) paired[v] = pack_across(row[v], row[v + stride]);
      else paired[v / 2] = pack_along(row[v], row[v + 1]);
#endif
  (void)l, (void)width, (void)across;
  return from.values;
}

typedef struct {
  layer l;
  float *biases;
} forward_pass;

static void forward_range(const void *context, hm_range range) {
  const forward_pass *pass = context;
  const layer *l = &pass->l;
  float *mixed = buffer_of(l, range.worker, MIXED), *results = buffer_of(l, range.worker, RESULTS);
  float *y = hm_data(l->call->out);
  for (int64_t first = range.first; first < range.last; first += CHUNK) {
    chunk v = {first, hm_min(first + CHUNK, range.last), mixed};
    hm_nodes_gather(&l->mix, v, l->x, l->norm.mean, l->in);
    band_product product = through_weights(l, v, l->in, results, l->out);
    product.ahead[0] = rows_ahead(l, l->x, l->in, v.last + REACH);
    product.ahead[1] = rows_ahead(l, y, l->out, first);
    hm_band_multiply(&product);
    hm_nodes_activate(&l->mix, (chunk){first, v.last, results}, pass->biases,
                      l->residual ? l->x : NULL, y);
  }
}

static float *biases_of(const layer *l) {
  const int64_t stride = stride_for(l->out);
  const float *bias = hm_data(l->call->in[HM_LAYER_BIAS]);
  float *biases = hm_scratch(l->call, BIASES * stride * sizeof(float));
  if (!biases) return NULL;
  memset(biases, 0, BIASES * stride * sizeof(float));
  for (int64_t o = 0; l->norm.channels && o < l->out; o++)
    biases[EARLY * stride + o] = dot(l->weight + o * l->in, l->norm.shift, l->in);
  if (bias)
    add_to(biases + (l->call->attr[HM_LAYER_BIAS_FIRST] ? EARLY : LATE) * stride, bias, l->out);
  return biases;
}

bool hm_graph_layer(hm_call *call) {
  hm_tensor *const *in = call->in;
  hm_graphs graphs = {in[HM_LAYER_X], in[HM_LAYER_STARTS], in[HM_LAYER_OFFSETS],
                      in[HM_LAYER_NEIGHBOURS]};
  forward_pass pass;
  const layer *l = &pass.l;
  if (call->attr[HM_LAYER_MIXING] != HM_MIX_NONE && !hm_check_graphs(&graphs)) return false;
  if (!hm_layer_of(&pass.l, call)) return false;
  if (l->norm.channels && !hm_norm_measure(&l->norm, call, in[HM_LAYER_X], in + HM_LAYER_NORM,
                                           call->attr + HM_LAYER_NORM_ATTRS))
    return false;
  if (!(pass.biases = biases_of(l))) return false;
  hm_mixer_set_scales(&l->mix);
  hm_layer_pack_weights(l, true);
  hm_parallel(l->mix.nodes, 4L * CHUNK, node_ns(l), forward_range, &pass);
  return true;
}
