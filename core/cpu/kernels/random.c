/* Random fills, dropout and swap noise. */
#include "kernels/random.h"

#include "cpu/kernels/kernels.h"

/* The stream's words for `count` <= 2 RUN positions from `first`, somewhere in `buffer`. */
typedef uint32_t word_buffer[2 * RUN + 8];

static const uint32_t *draw_words(hm_stream stream, uint64_t first, int64_t count,
                                  word_buffer buffer) {
  int64_t blocks = hm_ceil_div((int64_t)(first % 4) + count, 4);
  for (int64_t b = 0; b < blocks; b++) {
    philox4x32_ctr_t block = hm_random_block(stream, first / 4 + b);
    for (int i = 0; i < 4; i++) buffer[4 * b + i] = block.v[i];
  }
  return buffer + first % 4;
}

/* Turns the words of elements [first, first + n) into results. */
typedef void word_consumer(const hm_call *call, const uint32_t *words, int64_t first, int64_t n);

typedef struct {
  const hm_call *call;
  word_consumer *consume;
  int words_each;
} drawing;

static void draw_range(const void *context, hm_range range) {
  const drawing *job = context;
  hm_stream stream = hm_stream_of(job->call->attr);
  word_buffer buffer;
  for (int64_t first = range.first; first < range.last; first += RUN) {
    int64_t n = hm_min(RUN, range.last - first);
    uint64_t position = (stream.first + first) * job->words_each;
    job->consume(job->call, draw_words(stream, position, n * job->words_each, buffer), first, n);
  }
}

static bool draw(const hm_call *call, word_consumer *consume, int words_each) {
  hm_parallel(hm_count(call->out), (int64_t)4 * RUN, 1, draw_range,
              &(drawing){call, consume, words_each});
  return true;
}

static void to_uniform(const hm_call *call, const uint32_t *words, int64_t first, int64_t n) {
  float *out = hm_data(call->out);
  for (int64_t i = 0; i < n; i++) out[first + i] = hm_uniform(words[i]);
}

static void to_normal(const hm_call *call, const uint32_t *words, int64_t first, int64_t n) {
  float *out = hm_data(call->out);
  for (int64_t i = 0; i < n; i++) out[first + i] = hm_normal(words[2 * i], words[2 * i + 1]);
}

static void to_integers(const hm_call *call, const uint32_t *words, int64_t first, int64_t n) {
  int32_t *out = hm_data(call->out);
  uint32_t limit = (uint32_t)call->attr[HM_STREAM_ATTRS];
  for (int64_t i = 0; i < n; i++) out[first + i] = 1 + hm_below(words[i], limit);
}

static void to_dropped(const hm_call *call, const uint32_t *words, int64_t first, int64_t n) {
  const float *x = hm_data(call->in[0]);
  float *out = hm_data(call->out), p = (float)call->attr[HM_STREAM_ATTRS];
#pragma omp simd
  for (int64_t i = 0; i < n; i++) out[first + i] = hm_dropout(x[first + i], words[i], p);
}

static void to_swapped(const hm_call *call, const uint32_t *words, int64_t first, int64_t n) {
  const uint32_t *table = hm_data(call->in[0]);
  const int32_t *rows = hm_data(call->in[1]);
  uint32_t *out = hm_data(call->out);
  int64_t columns = call->in[0]->size[1];
  int32_t height = (int32_t)call->in[0]->size[0];
  double p = call->attr[HM_STREAM_ATTRS];
  for (int64_t done = 0, cells; done < n; done += cells) {
    int64_t at = first + done, column = at % columns;
    int32_t own = rows[at / columns] - 1;
    cells = hm_min(n - done, columns - column);
#pragma omp simd
    for (int64_t i = 0; i < cells; i++)
      out[at + i] = table[hm_swap_source(own, words[done + i], p, height) * columns + column + i];
  }
}

static bool uniform(hm_call *call) { return draw(call, to_uniform, 1); }
static bool normal(hm_call *call) { return draw(call, to_normal, 2); }
static bool randint(hm_call *call) { return draw(call, to_integers, 1); }
static bool dropout(hm_call *call) { return draw(call, to_dropped, 1); }

static bool swap_noise(hm_call *call) {
  return check_indices("row", call->in[1], 1, call->in[0]->size[0]) && draw(call, to_swapped, 1);
}

static void shuffle_range(const void *context, hm_range range) {
  const hm_call *call = context;
  hm_stream stream = hm_stream_of(call->attr);
  uint32_t n = (uint32_t)call->attr[HM_STREAM_ATTRS];
  int32_t *out = hm_data(call->out);
  for (int64_t i = range.first; i < range.last;) {
    philox4x32_ctr_t keys = hm_random_block(stream, (stream.first + i) / n);
    for (uint32_t place = (stream.first + i) % n; place < n && i < range.last; place++)
      out[i++] = 1 + (int32_t)hm_permute(place, n, keys);
  }
}

static bool shuffle(hm_call *call) {
  return for_items(call, hm_count(call->out), 40, shuffle_range);
}

const hm_kernel ISA(hm_random_kernels)[] = {
    {"uniform", .forward = uniform},
    {"normal", .forward = normal},
    {"randint", .forward = randint},
    {"shuffle", .forward = shuffle},
    {"dropout", .forward = dropout},
    {"swap_noise", .forward = swap_noise},
    {0},
};
