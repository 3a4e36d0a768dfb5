/* Convolution of any shape by oneDNN, a cache-sized chunk of images at a time. */
#include "cpu/kernels/convolution.h"

enum { CHUNK_FLOATS = 1 << 16, LEAST_POSITIONS = 256, LEAST_CHUNKS = 4 };

typedef struct {
  const conv_layer *l;
  hm_convolution shape;
  void *packed;
  float *scratch; /* for each worker */
  int64_t scratch_floats;
  float *weight_partials; /* for each range */
  int64_t packed_floats;
} job;

static job job_of(const conv_layer *l) {
  job j = {l, l->shape, .packed = NULL};
  j.shape.bf16 = l->call->bf16 && hm_cpu_backend()->prefers_bf16 && l->shape.in >= 16;
  /* A power of two, so that a batch of any size needs few plans. */
  int64_t chunk = 1, positions = l->y_floats / l->shape.out;
  while (2 * chunk * LEAST_CHUNKS <= l->images &&
         (2 * chunk * hm_max(l->x_floats, l->y_floats) <= CHUNK_FLOATS ||
          chunk * positions < LEAST_POSITIONS))
    chunk *= 2;
  j.shape.chunk = chunk;
  return j;
}

static hm_convolution pass_of(const job *j, hm_pass pass) {
  hm_convolution shape = j->shape;
  shape.pass = pass;
  return shape;
}

static bool pack_weights(job *j, hm_pass pass) {
  hm_convolution shape = pass_of(j, pass);
  j->packed = hm_scratch(j->l->call, hm_dnnl_packed_bytes(&shape));
  if (j->packed) hm_dnnl_repack(&shape, hm_data(j->l->call->in[HM_CONV_WEIGHT]), j->packed);
  return j->packed && hm_dnnl_succeeded();
}

static int64_t whole_lines(int64_t floats) { return hm_ceil_div(floats, 16) * 16; }

static int64_t next_images(const job *j, int64_t left) {
  int64_t images = j->shape.chunk;
  while (images > left) images /= 2;
  return images;
}

/* `values` in the type that oneDNN reads, using `spare` if that is another. */
static const void *readable(const job *j, const float *values, int64_t count, void *spare) {
  if (j->shape.bf16) round_to_bf16(spare, values, count);
  return j->shape.bf16 ? spare : values;
}

static const void *input_of(const job *j, int64_t first, int64_t images, void *spare) {
  const conv_layer *l = j->l;
  const float *x = (const float *)hm_data(l->call->in[HM_CONV_X]) + first * l->x_floats;
  if (!l->normalised) return readable(j, x, images * l->x_floats, spare);
  if (j->shape.bf16) hm_norm_apply_bf16(&l->norm, spare, x, images * l->x_floats);
  else hm_norm_apply(&l->norm, spare, x, images * l->x_floats);
  return spare;
}

static void forward_images(const void *context, hm_range range) {
  const job *j = context;
  const conv_layer *l = j->l;
  const float *bias = hm_data(l->call->in[HM_CONV_BIAS]),
              *residual = hm_data(l->call->in[HM_CONV_RESIDUAL]);
  float *spare = j->scratch + range.worker * j->scratch_floats;
  for (int64_t first = range.first, images; first < range.last; first += images) {
    images = next_images(j, range.last - first);
    int64_t count = images * l->y_floats;
    float *y = (float *)hm_data(l->call->out) + first * l->y_floats;
    hm_dnnl_convolve(&j->shape, images, input_of(j, first, images, spare), j->packed, y);
    for (int64_t at = 0; bias && at < count; at += l->shape.out) add_to(y + at, bias, l->shape.out);
    if (residual) add_to(y, residual + first * l->y_floats, count);
  }
}

static bool forward(const conv_layer *l) {
  job j = job_of(l);
  j.scratch_floats = whole_lines(j.shape.chunk * l->x_floats);
  j.scratch = hm_scratch(l->call, hm_threads() * j.scratch_floats * sizeof(float));
  if (!j.scratch || !pack_weights(&j, HM_FORWARD)) return false;
  hm_parallel(l->images, j.shape.chunk, image_ns(l), forward_images, &j);
  return hm_dnnl_succeeded();
}

static void backward_images(const void *context, hm_range range) {
  const job *j = context;
  const conv_layer *l = j->l;
  const hm_convolution to_input = pass_of(j, HM_INPUT_GRADIENT),
                       to_weight = pass_of(j, HM_WEIGHT_GRADIENT);
  float *x_spare = j->scratch + range.worker * j->scratch_floats;
  float *y_spare = x_spare + whole_lines(j->shape.chunk * l->x_floats);
  float *weight_spare = y_spare + whole_lines(j->shape.chunk * l->y_floats);
  float *weight_sums = j->weight_partials + range.index * j->packed_floats;

  for (int64_t first = range.first, images; first < range.last; first += images) {
    images = next_images(j, range.last - first);
    const float *grad = (const float *)hm_data(l->call->grad) + first * l->y_floats;
    const void *dy = readable(j, grad, images * l->y_floats, y_spare);
    if (j->packed_floats > 0) {
      bool is_first = first == range.first;
      hm_dnnl_convolve(&to_weight, images, input_of(j, first, images, x_spare),
                       is_first ? weight_sums : weight_spare, dy);
      if (!is_first) add_to(weight_sums, weight_spare, j->packed_floats);
    }
    if (l->dx) hm_dnnl_convolve(&to_input, images, l->dx + first * l->x_floats, j->packed, dy);
    hm_conv_sum_gradients(l, range.index, first, images);
  }
}

static bool backward(const conv_layer *l) {
  job j = job_of(l);
  const hm_convolution to_weight = pass_of(&j, HM_WEIGHT_GRADIENT);
  float *dw = hm_data(l->call->grad_in[HM_CONV_WEIGHT]);
  if (dw) j.packed_floats = whole_lines((int64_t)hm_dnnl_packed_bytes(&to_weight) / 4);
  int64_t chunk = j.shape.chunk;
  int64_t grain = hm_ceil_div(l->images, most_partials(j.packed_floats) * chunk) * chunk,
          ranges = hm_ceil_div(l->images, grain);
  j.scratch_floats =
      whole_lines(chunk * l->x_floats) + whole_lines(chunk * l->y_floats) + j.packed_floats;
  j.scratch = hm_scratch(l->call, hm_threads() * j.scratch_floats * sizeof(float));
  j.weight_partials = hm_scratch(l->call, ranges * j.packed_floats * sizeof(float));
  if (hm_failed() || (l->dx && !pack_weights(&j, HM_INPUT_GRADIENT))) return false;

  hm_parallel(l->images, grain, 2 * image_ns(l), backward_images, &j);
  if (dw) {
    hm_conv_sum_weights(j.weight_partials, j.weight_partials, ranges, j.packed_floats);
    hm_dnnl_repack(&to_weight, dw, j.weight_partials);
  }
  return hm_dnnl_succeeded();
}

const conv_algorithm hm_direct = {forward, backward};
