/* Self-attention in bf16, which the transformer block uses too. */
#pragma once
#include "cuda/kernels/matrix.cuh"

struct attention {
  int batch, tokens, queries; /* the first `queries` tokens ask */
  int heads, size;            /* of a head */
  matrix qkv;                 /* [B tokens, 3 D] */
  matrix out;                 /* [B queries, D] */
  float *log_sums;            /* [B, heads, queries] */

  attention() = default;
  attention(const hm_tensor *x, const hm_tensor *result, double head_count, arena &saved)
      : batch((int)x->size[0]), tokens((int)x->size[1]), queries((int)result->size[1]),
        heads((int)head_count), size((int)result->size[2] / heads),
        qkv(saved.take(hm_rows(x), 3 * result->size[2], true)),
        out(saved.take(hm_rows(result), result->size[2], true)),
        log_sums(saved.take<float>(hm_rows(result) * heads)) {}
};

bool attention_takes(const hm_call *call, int64_t width, double heads);
bool attend(const attention &a);
bool attention_gradient(const attention &a, matrix dout, matrix dqkv);
