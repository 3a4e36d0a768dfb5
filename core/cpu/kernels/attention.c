/* Self-attention, one head of one row at a time. Heads are read and written where they lie. */
#include "cpu/dnnl.h"
#include "cpu/kernels/kernels.h"

typedef struct {
  const hm_call *call;
  int64_t heads, size, width, tokens, queries; /* width = heads * size */
  float scale;
  float *shares;  /* [queries, tokens] for each head, if they are kept for backward */
  float *scratch; /* as much for each worker */
} attention;

static attention attention_of(const hm_call *call) {
  int64_t heads = (int64_t)call->attr[0], width = call->out->size[2], size = width / heads;
  attention a = {call,
                 heads,
                 size,
                 width,
                 call->in[0]->size[1],
                 call->out->size[1],
                 .scale = 1 / sqrtf((float)size)};
  a.scratch = hm_scratch(call, hm_threads() * a.queries * a.tokens * sizeof(float));
  return a;
}

/* A head's columns in a tensor [B, T, 3 D] (its queries) or [B, T, D]. */
static float *head_of(const attention *a, const hm_tensor *x, int64_t item) {
  return (float *)hm_data(x) + item / a->heads * hm_extent(x, 1, 3) + item % a->heads * a->size;
}

static void multiply(int64_t m, int64_t n, int64_t k, hm_matrix a, hm_matrix b, float *c,
                     int64_t c_stride) {
  hm_dnnl_multiply(&(hm_product){m, n, k, a, b, c, c_stride, false});
}

static void attend(const void *context, hm_range range) {
  const attention *a = context;
  int64_t tokens = a->tokens, square = a->queries * tokens, stride = 3 * a->width;
  for (int64_t item = range.first; item < range.last; item++) {
    const float *q = head_of(a, a->call->in[0], item), *k = q + a->width, *v = k + a->width;
    float *p = a->shares ? a->shares + item * square : a->scratch + range.worker * square;
    multiply(a->queries, tokens, a->size, (hm_matrix){q, stride, false},
             (hm_matrix){k, stride, true}, p, tokens);
    for (int64_t i = 0; i < square; i++) p[i] *= a->scale;
    for (float *line = p; line < p + square; line += tokens) {
      log_partition z = partition_of(line, tokens, 1);
      for (int64_t t = 0; t < tokens; t++) line[t] = hm_exp_negative((line[t] - z.max) - z.log_sum);
    }
    multiply(a->queries, a->size, tokens, (hm_matrix){p, tokens, false},
             (hm_matrix){v, stride, false}, head_of(a, a->call->out, item), a->width);
  }
}

/* dv = p^T g; ds = scale p (g v^T - rowsum(p g v^T)); dq = ds k; dk = ds^T q. */
static void attend_backward(const void *context, hm_range range) {
  const attention *a = context;
  int64_t tokens = a->tokens, queries = a->queries, size = a->size, stride = 3 * a->width;
  float *ds = a->scratch + range.worker * queries * tokens;
  for (int64_t item = range.first; item < range.last; item++) {
    const float *q = head_of(a, a->call->in[0], item), *k = q + a->width, *v = k + a->width;
    const float *p = a->shares + item * queries * tokens;
    float *dq = head_of(a, a->call->grad_in[0], item), *dk = dq + a->width, *dv = dk + a->width;
    hm_matrix g = {head_of(a, a->call->grad, item), a->width, false};
    multiply(tokens, size, queries, (hm_matrix){p, tokens, true}, g, dv, stride);
    multiply(queries, tokens, size, g, (hm_matrix){v, stride, true}, ds, tokens);
    for (int64_t at = 0; at < queries * tokens; at += tokens) {
      float mean = dot(p + at, ds + at, tokens);
      for (int64_t t = at; t < at + tokens; t++) ds[t] = a->scale * p[t] * (ds[t] - mean);
    }
    multiply(queries, size, tokens, (hm_matrix){ds, tokens, false}, (hm_matrix){k, stride, false},
             dq, stride);
    for (int64_t t = queries; t < tokens; t++) memset(dq + t * stride, 0, size * sizeof(float));
    multiply(tokens, size, queries, (hm_matrix){ds, tokens, true}, (hm_matrix){q, stride, false},
             dk, stride);
  }
}

static bool for_heads(const attention *a, hm_task *task) {
  double head_ns = 1000 + 0.04 * (double)(a->queries * a->tokens * a->size);
  if (hm_failed()) return false;
  hm_parallel(a->call->out->size[0] * a->heads, hm_grain(head_ns), head_ns, task, a);
  return hm_dnnl_succeeded();
}

static bool self_attention(hm_call *call) {
  attention a = attention_of(call);
  if (call->recorded)
    a.shares = hm_save(call, call->out->size[0] * a.heads * a.queries * a.tokens * sizeof(float));
  return for_heads(&a, attend);
}

static bool self_attention_backward(hm_call *call) {
  attention a = attention_of(call);
  a.shares = hm_data(call->saved);
  return for_heads(&a, attend_backward);
}

const hm_kernel ISA(hm_attention_kernels)[] = {
    {"self_attention", self_attention, .backward = self_attention_backward},
    {0},
};
