/* The supervised contrastive loss. Only labelled rows take part, and similarities are made a band
 * at a time, so memory is linear in the batch. */
#include "cpu/dnnl.h"
#include "cpu/kernels/kernels.h"

enum { BAND = 32 };

/* The n labelled rows, packed. */
typedef struct {
  const hm_call *call;
  int64_t n, width;
  float sharpness; /* 1 / temperature */
  float *z;        /* [n, width] */
  int32_t *row, *label;
  float *spread;      /* logsumexp over the other rows */
  float *positives;   /* how many other rows share the label */
  float *bands;       /* scratch: [BAND, n + width] a worker */
  float *push, *pull; /* backward: g, and g / positives; 0 for a row without a loss */
} contrast;

static contrast contrast_of(const hm_call *call) {
  contrast c = {call, .width = call->in[0]->size[1], .sharpness = (float)(1 / call->attr[0])};
  const int32_t *labels = hm_data(call->in[1]);
  for (int64_t i = 0; i < call->in[0]->size[0]; i++) c.n += labels[i] > 0;
  c.bands = hm_scratch(call, BAND * (c.n + c.width) * sizeof(float) * hm_threads());
  return c;
}

static size_t saved_bytes(const contrast *c) { return c->n * (c->width + 4) * sizeof(float); }

static void place_saved(contrast *c) {
  c->z = hm_data(c->call->saved);
  c->spread = c->z + c->n * c->width;
  c->positives = c->spread + c->n;
  c->row = (int32_t *)(c->positives + c->n);
  c->label = c->row + c->n;
}

/* z_i . z_j for the band's rows i and every j. */
static float *similarities(const contrast *c, hm_range rows) {
  float *s = c->bands + BAND * (c->n + c->width) * rows.worker;
  hm_matrix band = {c->z + rows.first * c->width, c->width, false}, all = {c->z, c->width, true};
  hm_dnnl_multiply(
      &(hm_product){rows.last - rows.first, c->n, c->width, band, all, s, c->n, false});
  return s;
}

static void loss_band(const void *context, hm_range rows) {
  const contrast *c = context;
  float *s = similarities(c, rows), *loss = hm_data(c->call->out);
  for (int64_t i = rows.first; i < rows.last; i++, s += c->n) {
    float pull = 0, positives = -1;
    s[i] = 0;
#pragma omp simd reduction(+ : pull, positives)
    for (int64_t j = 0; j < c->n; j++) {
      float same = c->label[j] == c->label[i] ? 1 : 0;
      s[j] *= c->sharpness;
      pull += same * s[j];
      positives += same;
    }
    s[i] = -INFINITY;
    log_partition z = partition_of(s, c->n, 1);
    c->spread[i] = z.max + z.log_sum;
    c->positives[i] = positives;
    if (positives > 0) loss[c->row[i]] = (z.max - pull / positives) + z.log_sum;
  }
}

static double row_ns(const contrast *c) { return (double)c->n * (0.3 + 0.01 * (double)c->width); }

static bool contrastive(hm_call *call) {
  contrast c = contrast_of(call);
  if (!c.bands || !hm_save(call, saved_bytes(&c))) return false;
  place_saved(&c);
  const float *z = hm_data(call->in[0]);
  const int32_t *labels = hm_data(call->in[1]);
  for (int64_t i = 0, n = 0; n < c.n; i++) {
    if (labels[i] <= 0) continue;
    memcpy(c.z + n * c.width, z + i * c.width, c.width * sizeof *z);
    c.row[n] = (int32_t)i;
    c.label[n++] = labels[i];
  }
  memset(hm_data(call->out), 0, hm_bytes(call->out));
  hm_parallel(c.n, BAND, row_ns(&c), loss_band, &c);
  return hm_dnnl_succeeded();
}

/* dz_i = sum over j of (G_ij + G_ji) z_j / temperature, where
 * G_ij = g_i (softmax_ij - [j is a positive of i] / positives_i). */
static void gradient_band(const void *context, hm_range rows) {
  const contrast *c = context;
  float *band = similarities(c, rows), *s = band, *dz = band + BAND * c->n;
  for (int64_t i = rows.first; i < rows.last; i++, s += c->n) {
#pragma omp simd
    for (int64_t j = 0; j < c->n; j++) {
      float scaled = s[j] * c->sharpness, same = c->label[j] == c->label[i] ? 1 : 0;
      s[j] = c->push[i] * hm_exp_negative(scaled - c->spread[i]) +
             c->push[j] * hm_exp_negative(scaled - c->spread[j]) - same * (c->pull[i] + c->pull[j]);
    }
    s[i] = 0;
  }
  hm_matrix weights = {band, c->n, false}, all = {c->z, c->width, false};
  hm_dnnl_multiply(
      &(hm_product){rows.last - rows.first, c->width, c->n, weights, all, dz, c->width, false});
  float *out = hm_data(c->call->grad_in[0]);
  for (int64_t i = rows.first; i < rows.last; i++, dz += c->width)
    memcpy(out + c->row[i] * c->width, dz, c->width * sizeof *dz);
}

static bool contrastive_backward(hm_call *call) {
  contrast c = contrast_of(call);
  c.push = hm_scratch(call, 2 * c.n * sizeof(float));
  if (!c.bands || !c.push) return false;
  place_saved(&c);
  c.pull = c.push + c.n;
  const float *grad = hm_data(call->grad);
  for (int64_t i = 0; i < c.n; i++) {
    c.push[i] = c.positives[i] > 0 ? grad[c.row[i]] * c.sharpness : 0;
    c.pull[i] = c.positives[i] > 0 ? c.push[i] / c.positives[i] : 0;
  }
  memset(hm_data(call->grad_in[0]), 0, hm_bytes(call->grad_in[0]));
  hm_parallel(c.n, BAND, 2 * row_ns(&c), gradient_band, &c);
  return hm_dnnl_succeeded();
}

static bool contrastive_accepts(const hm_call *call) {
  return !call->attr[1] && call->in[0]->size[1] > 0;
}

const hm_kernel ISA(hm_contrastive_kernels)[] = {
    {"contrastive", contrastive, contrastive_backward, contrastive_accepts},
    {0},
};
