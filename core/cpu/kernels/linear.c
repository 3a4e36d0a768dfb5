/* Matrix products and the linear layer, as row bands that oneDNN multiplies one by one. */
#include "cpu/dnnl.h"
#include "cpu/kernels/kernels.h"
#include "kernels/convert.h"

static double row_ns(const hm_product *p) { return 0.01 * (double)p->n * (double)p->k + 2; }

/* Tall enough that oneDNN's packing of b is a small share of the work. */
static int64_t band_rows(const hm_product *p) {
  int64_t tallest = p->n * p->k >= 1 << 17 ? 1024 : 256;
  return hm_min(tallest, hm_max(p->m >= 256 ? 64 : 32, hm_ceil_div(p->m, (int64_t)4 * 32) * 32));
}

static void multiply_band(const void *context, hm_range rows) {
  hm_product band = *(const hm_product *)context;
  int64_t skipped = rows.first * (band.a.transposed ? 1 : band.a.stride);
  band.a.data = (const char *)band.a.data + skipped * (band.bf16 ? 2 : 4);
  band.c += rows.first * band.c_stride;
  band.m = rows.last - rows.first;
  if (band.k == 0) memset(band.c, 0, band.m * band.c_stride * sizeof(float));
  else if (band.n > 0) hm_dnnl_multiply(&band);
}

static void multiply(const hm_product *p) {
  hm_parallel(p->m, band_rows(p), row_ns(p), multiply_band, p);
}

/* ---- matmul ---- */

static bool as_matrix(const hm_tensor *x, hm_matrix *matrix) {
  int64_t rows = x->size[x->dims - 2], columns = x->size[x->dims - 1];
  int64_t row_stride = x->stride[x->dims - 2], column_stride = x->stride[x->dims - 1];
  if ((columns <= 1 || column_stride == 1) && (rows <= 1 || row_stride >= columns))
    *matrix = (hm_matrix){hm_data(x), rows <= 1 ? columns : row_stride, false};
  else if ((rows <= 1 || row_stride == 1) && column_stride >= rows)
    *matrix = (hm_matrix){hm_data(x), column_stride, true};
  else return false;
  return true;
}

/* Where x's matrix for entry `index` of the broadcast batch starts. */
static const float *batch_entry(const hm_tensor *x, const hm_tensor *out, int64_t index) {
  const float *data = hm_data(x);
  for (int d = x->dims - 3, o = out->dims - 3; d >= 0; index /= out->size[o], d--, o--)
    if (x->size[d] > 1) data += index % out->size[o] * x->stride[d];
  return data;
}

typedef struct {
  const hm_tensor *a, *b, *out;
  hm_product first;
  int64_t bands; /* in each product */
} batch;

static void multiply_batch(const void *context, hm_range range) {
  const batch *job = context;
  hm_product p = job->first;
  for (int64_t item = range.first; item < range.last; item++) {
    int64_t entry = item / job->bands, row = item % job->bands * band_rows(&p);
    p.a.data = batch_entry(job->a, job->out, entry);
    p.b.data = batch_entry(job->b, job->out, entry);
    p.c = job->first.c + entry * p.m * p.n;
    multiply_band(&p, (hm_range){.first = row, .last = hm_min(row + band_rows(&p), p.m)});
  }
}

static const hm_tensor *operand(hm_tensor *x, hm_matrix *matrix) {
  if (as_matrix(x, matrix)) return x;
  x = hm_contiguous(x, HM_F32);
  if (x) *matrix = (hm_matrix){hm_data(x), hm_width(x), false};
  return x;
}

static bool matmul(hm_call *call) {
  const hm_tensor *out = call->out;
  int64_t m = out->size[out->dims - 2], n = hm_width(out);
  batch job = {.out = out,
               .first = {m, n, hm_width(call->in[0]), .c = hm_data(out), .c_stride = n}};
  job.a = operand(call->in[0], &job.first.a);
  job.b = operand(call->in[1], &job.first.b);
  if (!job.a || !job.b) return false;
  job.bands = hm_ceil_div(m, band_rows(&job.first));
  double band_ns = 200 + row_ns(&job.first) * (double)m / (double)job.bands;
  hm_parallel(hm_count(out) / (m * n) * job.bands, hm_grain(band_ns), band_ns, multiply_batch,
              &job);
  return hm_dnnl_succeeded();
}

/* ---- linear ---- */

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

static void backward_band(const void *context, hm_range rows) {
  const layer *l = context;
  const float *grad = hm_data(l->call->grad), *y = hm_data(l->call->out);
  float *restrict delta = l->delta;
  int64_t first = rows.first * l->out, last = rows.last * l->out;
  if (l->activation == HM_RELU)
    for (int64_t i = first; i < last; i++) delta[i] = grad[i] * (y[i] > 0 ? 1.0F : 0.0F);
  if (l->activation == HM_GELU)
    for (int64_t i = first; i < last; i++) delta[i] = grad[i] * l->slope[i];
  float *bias = memset(l->bias_partials + rows.index * l->out, 0, l->out * sizeof(float));
  for (int64_t row = rows.first; row < rows.last; row++) add_to(bias, delta + row * l->out, l->out);
  if (l->bf16) round_to_bf16(l->delta16 + first, delta + first, last - first);
  if (l->product.c) multiply_band(&l->product, rows);
}

/* dx = delta W, dW = delta^T x, db = the sum of delta's rows. */
static bool linear_backward(hm_call *call) {
  layer l = layer_of(call);
  place_saved(&l, hm_data(call->saved));
  size_t bytes = hm_bytes(call->grad);
  l.delta = l.activation == HM_IDENTITY ? hm_data(call->grad) : hm_scratch(call, bytes);
  if (l.bf16) l.delta16 = hm_scratch(call, bytes / 2);
  hm_matrix delta = {l.bf16 ? (void *)l.delta16 : l.delta, l.out, false};
  l.product =
      (hm_product){l.rows, l.in,  l.out, delta, weight_matrix(&l, false), hm_data(call->grad_in[0]),
                   l.in,   l.bf16};
  int64_t band = band_rows(&l.product), bands = hm_ceil_div(l.rows, band);
  l.bias_partials = hm_scratch(call, bands * l.out * sizeof(float));
  if (hm_failed()) return false;

  hm_parallel(l.rows, band, l.product.c ? row_ns(&l.product) : 0.2 * (double)l.out, backward_band,
              &l);
  sum_partials(l.bias_partials, bands, l.out);
  set_gradient(call, 2, l.bias_partials);
  delta.transposed = true;
  if (call->grad_in[1])
    multiply(&(hm_product){l.out, l.in, l.rows, delta, input_matrix(&l), hm_data(call->grad_in[1]),
                           l.in, l.bf16});
  return hm_dnnl_succeeded();
}

const hm_kernel ISA(hm_linear_kernels)[] = {
    {"matmul", .forward = matmul},
    {"linear", linear, .backward = linear_backward},
    {0},
};
