/* Random fills, dropout and swap noise: the same streams as on the CPU. */
#include "kernels/random.h"

#include "cuda/kernels/kernels.cuh"

/* Runs use(i, words) for each element of the result. A thread makes one block of four words. */
template <int WORDS_EACH, class Use> static bool draw(const hm_call *call, Use use) {
  enum { PER_BLOCK = 4 / WORDS_EACH };
  hm_stream stream = hm_stream_of(call->attr);
  int64_t count = hm_count(call->out), skipped = (int64_t)(stream.first % PER_BLOCK);
  return for_each(hm_ceil_div(skipped + count, PER_BLOCK), [=] __device__(int64_t b) {
    philox4x32_ctr_t block = hm_random_block(stream, stream.first / PER_BLOCK + b);
    UNROLLED for (int j = 0; j < PER_BLOCK; j++) {
      int64_t i = b * PER_BLOCK + j - skipped;
      if (i >= 0 && i < count) use(i, block.v + j * WORDS_EACH);
    }
  });
}

static bool uniform(hm_call *call) {
  float *out = floats(call->out);
  return draw<1>(call,
                 [=] __device__(int64_t i, const uint32_t *word) { out[i] = hm_uniform(*word); });
}

static bool normal(hm_call *call) {
  float *out = floats(call->out);
  return draw<2>(call, [=] __device__(int64_t i, const uint32_t *words) {
    out[i] = hm_normal(words[0], words[1]);
  });
}

static bool randint(hm_call *call) {
  int32_t *out = integers(call->out);
  uint32_t n = (uint32_t)call->attr[HM_STREAM_ATTRS];
  return draw<1>(
      call, [=] __device__(int64_t i, const uint32_t *word) { out[i] = 1 + hm_below(*word, n); });
}

static bool dropout(hm_call *call) {
  const float *x = floats(call->in[0]);
  float *out = floats(call->out), p = (float)call->attr[HM_STREAM_ATTRS];
  return draw<1>(call, [=] __device__(int64_t i, const uint32_t *word) {
    out[i] = hm_dropout(x[i], *word, p);
  });
}

static bool swap_noise(hm_call *call) {
  const int32_t *table = integers(call->in[0]);
  int32_t *out = integers(call->out), height = (int32_t)call->in[0]->size[0];
  int64_t columns = call->in[0]->size[1];
  indices rows = INDICES("row", call, call->in[1], height);
  double p = call->attr[HM_STREAM_ATTRS];
  return draw<1>(call, [=] __device__(int64_t i, const uint32_t *word) {
    int64_t row = quotient(i, columns), own = rows[row];
    out[i] =
        own < 0 ? 0 : table[(hm_swap_source((int32_t)own, *word, p, height) - row) * columns + i];
  });
}

static bool shuffle(hm_call *call) {
  hm_stream stream = hm_stream_of(call->attr);
  uint32_t n = (uint32_t)call->attr[HM_STREAM_ATTRS];
  int32_t *out = integers(call->out);
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    philox4x32_ctr_t keys = hm_random_block(stream, (stream.first + i) / n);
    out[i] = 1 + (int32_t)hm_permute((uint32_t)((stream.first + i) % n), n, keys);
  });
}

const hm_kernel random_kernels[] = {
    {"uniform", uniform},
    {"normal", normal},
    {"randint", randint},
    {"shuffle", shuffle},
    {"dropout", dropout},
    {"swap_noise", swap_noise},
    {},
};
