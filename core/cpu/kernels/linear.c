/* The linear layer. The work around its products is done on each band while that is in cache. */
#include "cpu/kernels/bands.h"

/* Thin products gain less from bf16 than converting costs. Each bf16 shape also needs a plan of its
 * own, so row counts that are not round, which tend to change from step to step, stay in f32. */
static bool wants_bf16(const hm_call *call) {
  const hm_tensor *weight = call->in[1];
  int64_t rows = hm_rows(call->in[0]);
  return call->bf16 && hm_cpu_backend()->prefers_bf16 && weight->size[0] >= 64 &&
         weight->size[1] >= 64 && rows >= 64 && (rows % 32 == 0 || rows >= 256);
}

/* What the forward kernel keeps. The bf16 copies are absent in f32. */
typedef struct {
  const hm_call *call;
  int64_t rows, in, out;
  hm_activation activation;
  bool bf16;
  float *slope;                 /* [rows, out], for GELU */
  uint16_t *x16, *weight16;     /* the rounded operands */
  hm_product product;           /* done band by band, with the work around it */
  float *delta, *bias_partials; /* backward: the gradient before the activation, and its sums */
  uint16_t *delta16;
  const int64_t *kept; /* backward: the rows that are not skipped, or NULL for all */
  char *x_kept;
} layer;

static layer layer_of(const hm_call *call) {
  return (layer){.call = call,
                 .rows = hm_rows(call->in[0]),
                 .in = call->in[1]->size[1],
                 .out = call->in[1]->size[0],
                 .activation = (hm_activation)call->attr[0],
                 .bf16 = wants_bf16(call)};
}

/* Lays the saved arrays out from `memory`, unless that is NULL; returns their bytes. */
static size_t place_saved(layer *l, char *memory) {
  size_t slope = l->activation == HM_GELU ? hm_ceil_div(l->rows * l->out, 16) * 64 : 0;
  size_t x16 = l->bf16 ? hm_ceil_div(l->rows * l->in, 32) * 64 : 0;
  if (memory) {
    l->slope = (float *)memory;
    l->x16 = (uint16_t *)(memory + slope);
    l->weight16 = (uint16_t *)(memory + slope + x16);
  }
  return slope + x16 + (l->bf16 ? 2 * l->in * l->out : 0);
}

static hm_matrix input_matrix(const layer *l) {
  return (hm_matrix){l->bf16 ? l->x16 : hm_data(l->call->in[0]), l->in, false};
}

static hm_matrix weight_matrix(const layer *l, bool transposed) {
  return (hm_matrix){l->bf16 ? l->weight16 : hm_data(l->call->in[1]), l->in, transposed};
}

static void forward_band(const void *context, hm_range rows) {
  const layer *l = context;
  const float *x = hm_data(l->call->in[0]), *bias = hm_data(l->call->in[2]);
  if (l->bf16)
    round_to_bf16(l->x16 + rows.first * l->in, x + rows.first * l->in,
                  (rows.last - rows.first) * l->in);
  multiply_band(&l->product, rows);
  float *y = l->product.c;
  for (int64_t row = rows.first; bias && row < rows.last; row++)
    add_to(y + row * l->out, bias, l->out);
  int64_t first = rows.first * l->out, last = rows.last * l->out;
  if (l->activation == HM_RELU)
    for (int64_t i = first; i < last; i++) y[i] = hm_relu(y[i]);
  float *restrict slope = l->slope;
  if (l->activation == HM_GELU && l->call->recorded)
    for (int64_t i = first; i < last; i++) y[i] = hm_gelu_with_slope(y[i], &slope[i]);
  else if (l->activation == HM_GELU)
    for (int64_t i = first; i < last; i++) y[i] = hm_gelu(y[i]);
}

static bool linear(hm_call *call) {
  layer l = layer_of(call);
  if (!hm_save(call, place_saved(&l, NULL))) return false;
  place_saved(&l, hm_data(call->saved));
  if (l.bf16) round_to_bf16(l.weight16, hm_data(call->in[1]), l.in * l.out);
  l.product = (hm_product){
      l.rows, l.out, l.in, input_matrix(&l), weight_matrix(&l, true), hm_data(call->out),
      l.out,  l.bf16};
  hm_parallel(l.rows, band_rows(&l.product), row_ns(&l.product), forward_band, &l);
  return hm_dnnl_succeeded();
}

static bool is_zero(const float *x, int64_t n) {
  uint32_t bits = hm_float_bits(x[0]) << 1;
  if (bits == 0)
    for (int64_t i = 1; i < n; i++) bits |= hm_float_bits(x[i]) << 1;
  return bits == 0;
}

/* A sample that a rule rejects has no gradient, unless a batch norm follows. If enough rows have
 * none, the layer shrinks to the others, and a few more to keep their number round. */
static void skip_zero_rows(layer *l) {
  enum { LEAST_WEIGHTS = 1 << 16, ROUND = 64 };
  if (l->in * l->out < LEAST_WEIGHTS || l->rows <= ROUND) return;
  const float *grad = hm_data(l->call->grad);
  int64_t *order = hm_scratch(l->call, l->rows * sizeof *order), kept = 0, zeros_from = l->rows;
  if (!order) return;
  for (int64_t row = 0; row < l->rows; row++)
    order[is_zero(grad + row * l->out, l->out) ? --zeros_from : kept++] = row;
  kept = hm_ceil_div(hm_max(kept, 1), ROUND) * ROUND;
  if (8 * kept > 7 * l->rows) return;
  float *dx = hm_data(l->call->grad_in[0]);
  for (int64_t i = kept; dx && i < l->rows; i++)
    memset(dx + order[i] * l->in, 0, l->in * sizeof(float));
  l->kept = order;
  l->rows = kept;
  l->x_kept = hm_scratch(l->call, kept * l->in * sizeof(float));
}

static void make_delta(const layer *l, float *restrict delta, int64_t row) {
  int64_t at = row * l->out, n = l->out;
  const float *grad = (const float *)hm_data(l->call->grad) + at, *y = hm_data(l->call->out);
  if (l->activation == HM_RELU)
    for (int64_t i = 0; i < n; i++) delta[i] = grad[i] * (y[at + i] > 0 ? 1.0F : 0.0F);
  else if (l->activation == HM_GELU)
    for (int64_t i = 0; i < n; i++) delta[i] = grad[i] * l->slope[at + i];
  else if (l->kept) memcpy(delta, grad, n * sizeof(float));
}

static void backward_band(const void *context, hm_range rows) {
  const layer *l = context;
  float *bias = memset(l->bias_partials + rows.index * l->out, 0, l->out * sizeof(float));
  for (int64_t i = rows.first; i < rows.last; i++) {
    make_delta(l, l->delta + i * l->out, l->kept ? l->kept[i] : i);
    add_to(bias, l->delta + i * l->out, l->out);
  }
  int64_t first = rows.first * l->out, last = rows.last * l->out;
  if (l->bf16) round_to_bf16(l->delta16 + first, l->delta + first, last - first);
  if (l->product.c) multiply_band(&l->product, rows);

  float *dx = hm_data(l->call->grad_in[0]);
  size_t x_bytes = l->in * (l->bf16 ? 2 : 4);
  for (int64_t i = rows.first; l->kept && i < rows.last; i++) {
    if (dx) memcpy(dx + l->kept[i] * l->in, l->product.c + i * l->in, l->in * sizeof(float));
    memcpy(l->x_kept + i * x_bytes, (const char *)input_matrix(l).data + l->kept[i] * x_bytes,
           x_bytes);
  }
}

static void multiply_columns(const void *context, hm_range columns) {
  hm_product band = *(const hm_product *)context;
  band.b.data = (const char *)band.b.data + columns.first * (band.bf16 ? 2 : 4);
  band.c += columns.first;
  band.n = columns.last - columns.first;
  hm_dnnl_multiply(&band);
}

/* Every band packs the whole of the other operand, so the longer side is the one to cut. */
static void multiply(const hm_product *p) {
  const hm_product turned = {p->n, p->m, p->k, .bf16 = p->bf16};
  if (p->n > p->m) hm_parallel(p->n, band_rows(&turned), row_ns(&turned), multiply_columns, p);
  else hm_parallel(p->m, band_rows(p), row_ns(p), multiply_band, p);
}

/* dx = delta W, dW = delta^T x, db = the sum of delta's rows. */
static bool linear_backward(hm_call *call) {
  layer l = layer_of(call);
  place_saved(&l, hm_data(call->saved));
  skip_zero_rows(&l);
  size_t bytes = l.rows * l.out * sizeof(float);
  l.delta = l.activation == HM_IDENTITY && !l.kept ? hm_data(call->grad) : hm_scratch(call, bytes);
  if (l.bf16) l.delta16 = hm_scratch(call, bytes / 2);
  hm_matrix delta = {l.bf16 ? (void *)l.delta16 : l.delta, l.out, false}, x = input_matrix(&l);
  float *dx = hm_data(call->grad_in[0]), *dw = hm_data(call->grad_in[1]);
  if (dx && l.kept) dx = hm_scratch(call, l.rows * l.in * sizeof(float));
  l.product = (hm_product){l.rows, l.in, l.out, delta, weight_matrix(&l, false), dx, l.in, l.bf16};
  int64_t band = band_rows(&l.product), bands = hm_ceil_div(l.rows, band);
  l.bias_partials = hm_scratch(call, bands * l.out * sizeof(float));
  if (hm_failed()) return false;

  hm_parallel(l.rows, band, dx ? row_ns(&l.product) : 0.2 * (double)l.out, backward_band, &l);
  sum_partials(l.bias_partials, bands, l.out);
  set_gradient(call, 2, l.bias_partials);
  delta.transposed = true;
  if (l.kept) x.data = l.x_kept;
  if (dw) multiply(&(hm_product){l.out, l.in, l.rows, delta, x, dw, l.in, l.bf16});
  return hm_dnnl_succeeded();
}

const hm_kernel ISA(hm_linear_kernels)[] = {
    {"linear", linear, .backward = linear_backward},
    {0},
};
