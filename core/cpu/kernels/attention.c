/* Self-attention, one head of one sequence at a time. Heads are read and written where they lie.
 * Sequences are the rows of [B, T, 3 D], or are packed into [N, 3 D]. */
#include "tensor/ops/attention.h"

#include "cpu/dnnl.h"
#include "cpu/kernels/kernels.h"

typedef struct {
  const hm_call *call;
  int64_t heads, size, width; /* width = heads * size */
  int64_t sequences, longest;
  bool first_only;
  const int32_t *starts; /* NULL if every sequence has `longest` tokens */
  float scale;
  int64_t *scores_before; /* [sequences + 1]: queries * tokens, summed over earlier sequences */
  float *shares;          /* [queries, tokens] for each head, if they are kept for backward */
  float *scratch;         /* as much for each worker */
  int64_t most_scores;
} attention;

/* One head of one sequence, with its offsets into the input (its queries), result and shares. */
typedef struct {
  int64_t tokens, queries, in, out, shares;
} head;

static int64_t first_token(const attention *a, int64_t sequence) {
  return a->starts ? (int64_t)a->starts[sequence] - 1 : sequence * a->longest;
}

static bool plan(attention *a, const hm_call *call) {
  const hm_tensor *qkv = call->in[0], *starts = call->in[1];
  int64_t heads = (int64_t)call->attr[HM_BLOCK_HEADS], width = hm_width(call->out),
          size = width / heads;
  *a = (attention){call,
                   heads,
                   size,
                   width,
                   .sequences = starts ? hm_count(starts) - 1 : qkv->size[0],
                   .longest = starts ? (int64_t)call->attr[HM_PACKED_LONGEST] : qkv->size[1],
                   .first_only = call->attr[HM_BLOCK_FIRST_ONLY] != 0,
                   .starts = hm_data(starts),
                   .scale = 1 / sqrtf((float)size)};
  if (first_token(a, 0) != 0 || first_token(a, a->sequences) != hm_rows(qkv))
    return HM_FAIL("'starts' must run from 1 to %" PRId64, hm_rows(qkv) + 1);
  if (!(a->scores_before = hm_scratch(call, (a->sequences + 1) * sizeof(int64_t)))) return false;
  a->scores_before[0] = 0;
  for (int64_t s = 0; s < a->sequences; s++) {
    int64_t tokens = first_token(a, s + 1) - first_token(a, s);
    if (tokens < 1 || tokens > a->longest)
      return HM_FAIL("sequence %" PRId64 " has %" PRId64 " tokens, outside 1..%" PRId64, s + 1,
                     tokens, a->longest);
    int64_t scores = (a->first_only ? 1 : tokens) * tokens;
    a->scores_before[s + 1] = a->scores_before[s] + scores;
    a->most_scores = hm_max(a->most_scores, scores);
  }
  a->scratch = hm_scratch(call, hm_threads() * a->most_scores * sizeof(float));
  return a->scratch != NULL;
}

static head head_at(const attention *a, int64_t item) {
  int64_t s = item / a->heads, h = item % a->heads, first = first_token(a, s);
  int64_t tokens = first_token(a, s + 1) - first, queries = a->first_only ? 1 : tokens;
  return (head){tokens, queries, first * 3 * a->width + h * a->size,
                (a->first_only ? s : first) * a->width + h * a->size,
                a->scores_before[s] * a->heads + h * queries * tokens};
}

static float *from(const hm_tensor *x, int64_t offset) { return (float *)hm_data(x) + offset; }

static void multiply(int64_t m, int64_t n, int64_t k, hm_matrix a, hm_matrix b, float *c,
                     int64_t c_stride) {
  hm_dnnl_multiply(&(hm_product){m, n, k, a, b, c, c_stride, false});
}

static void attend(const void *context, hm_range range) {
  const attention *a = context;
  for (int64_t item = range.first; item < range.last; item++) {
    head h = head_at(a, item);
    int64_t tokens = h.tokens, square = h.queries * tokens, stride = 3 * a->width;
    const float *q = from(a->call->in[0], h.in), *k = q + a->width, *v = k + a->width;
    float *p = a->shares ? a->shares + h.shares : a->scratch + range.worker * a->most_scores;
    multiply(h.queries, tokens, a->size, (hm_matrix){q, stride, false},
             (hm_matrix){k, stride, true}, p, tokens);
    for (int64_t i = 0; i < square; i++) p[i] *= a->scale;
    for (float *line = p; line < p + square; line += tokens) {
      log_partition z = partition_of(line, tokens, 1);
      for (int64_t t = 0; t < tokens; t++) line[t] = hm_exp_negative((line[t] - z.max) - z.log_sum);
    }
    multiply(h.queries, a->size, tokens, (hm_matrix){p, tokens, false},
             (hm_matrix){v, stride, false}, from(a->call->out, h.out), a->width);
  }
}

/* dv = p^T g; ds = scale p (g v^T - rowsum(p g v^T)); dq = ds k; dk = ds^T q. */
static void attend_backward(const void *context, hm_range range) {
  const attention *a = context;
  float *ds = a->scratch + range.worker * a->most_scores;
  for (int64_t item = range.first; item < range.last; item++) {
    head h = head_at(a, item);
    int64_t tokens = h.tokens, queries = h.queries, size = a->size, stride = 3 * a->width;
    const float *q = from(a->call->in[0], h.in), *k = q + a->width, *v = k + a->width;
    const float *p = a->shares + h.shares;
    float *dq = from(a->call->grad_in[0], h.in), *dk = dq + a->width, *dv = dk + a->width;
    hm_matrix g = {from(a->call->grad, h.out), a->width, false};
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
  double head_ns =
      1000 + 0.04 * (double)(a->scores_before[a->sequences] * a->size) / (double)a->sequences;
  if (hm_failed()) return false;
  hm_parallel(a->sequences * a->heads, hm_grain(head_ns), head_ns, task, a);
  return hm_dnnl_succeeded();
}

static bool self_attention(hm_call *call) {
  attention a;
  if (!plan(&a, call)) return false;
  if (call->recorded)
    a.shares = hm_save(call, a.heads * a.scores_before[a.sequences] * sizeof(float));
  return for_heads(&a, attend);
}

static bool self_attention_backward(hm_call *call) {
  attention a;
  if (!plan(&a, call)) return false;
  a.shares = hm_data(call->saved);
  return for_heads(&a, attend_backward);
}

const hm_kernel ISA(hm_attention_kernels)[] = {
    {"self_attention", self_attention, .backward = self_attention_backward},
    {"packed_attention", self_attention, .backward = self_attention_backward},
    {0},
};
