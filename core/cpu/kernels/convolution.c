/* Convolution, a cache-sized chunk of images at a time. The norm before it, the rounding to bf16
 * and the sums after it are done while the chunk is in cache, and the normalised images are never
 * kept. */
#include "tensor/ops/convolution.h"

#include "cpu/dnnl.h"
#include "cpu/kernels/batch_norm.h"
#include "kernels/convert.h"

enum { CHUNK_FLOATS = 1 << 16, LEAST_POSITIONS = 256, LEAST_CHUNKS = 4, PARTIAL_BYTES = 1 << 25 };

typedef struct {
  const hm_call *call;
  hm_convolution shape;
  int64_t images, x_floats, y_floats; /* of one image */
  bool normalised;
  normaliser norm;
  void *packed;
  float *scratch; /* for each worker */
  int64_t scratch_floats;

  /* Backward: sums for each range, and where the input's gradient goes, if it is needed. */
  float *weight_partials, *bias_partials, *norm_partials, *dx;
  int64_t packed_floats;
} layer;

/* A power of two, so that a batch of any size needs few plans. */
static int64_t chunk_images(const layer *l) {
  int64_t chunk = 1, positions = l->y_floats / l->shape.out;
  while (2 * chunk * LEAST_CHUNKS <= l->images &&
         (2 * chunk * hm_max(l->x_floats, l->y_floats) <= CHUNK_FLOATS ||
          chunk * positions < LEAST_POSITIONS))
    chunk *= 2;
  return chunk;
}

static layer layer_of(const hm_call *call) {
  const hm_tensor *x = call->in[HM_CONV_X], *weight = call->in[HM_CONV_WEIGHT];
  layer l = {.call = call,
             .shape = {HM_FORWARD, call->bf16 && hm_cpu_backend()->prefers_bf16 && x->size[3] >= 16,
                       1, x->size[1], x->size[2], x->size[3], weight->size[0], weight->size[2],
                       (int64_t)call->attr[HM_CONV_STRIDE], (int64_t)call->attr[HM_CONV_PADDING]},
             .images = x->size[0],
             .x_floats = hm_extent(x, 1, 4),
             .y_floats = hm_extent(call->out, 1, 4),
             .normalised = call->in[HM_CONV_NORM] != NULL};
  l.shape.chunk = chunk_images(&l);
  if (l.normalised)
    l.norm = normaliser_at(hm_data(call->saved), l.shape.in, call->attr + HM_CONV_NORM_ATTRS);
  return l;
}

static double image_ns(const layer *l) {
  return 0.02 * (double)(l->y_floats * l->shape.in * l->shape.kernel * l->shape.kernel);
}

static hm_convolution pass_of(const layer *l, hm_pass pass) {
  hm_convolution shape = l->shape;
  shape.pass = pass;
  return shape;
}

static bool pack_weights(layer *l, hm_pass pass) {
  hm_convolution shape = pass_of(l, pass);
  l->packed = hm_scratch(l->call, hm_dnnl_packed_bytes(&shape));
  if (l->packed) hm_dnnl_repack(&shape, hm_data(l->call->in[HM_CONV_WEIGHT]), l->packed);
  return l->packed && hm_dnnl_succeeded();
}

static int64_t whole_lines(int64_t floats) { return hm_ceil_div(floats, 16) * 16; }

static int64_t next_images(const layer *l, int64_t left) {
  int64_t images = l->shape.chunk;
  while (images > left) images /= 2;
  return images;
}

/* `values` in the type that oneDNN reads, using `spare` if that is another. */
static const void *readable(const layer *l, const float *values, int64_t count, void *spare) {
  if (l->shape.bf16) round_to_bf16(spare, values, count);
  return l->shape.bf16 ? spare : values;
}

static const void *input_of(const layer *l, int64_t first, int64_t images, void *spare) {
  const float *x = (const float *)hm_data(l->call->in[HM_CONV_X]) + first * l->x_floats;
  if (!l->normalised) return readable(l, x, images * l->x_floats, spare);
  if (l->shape.bf16) hm_norm_apply_bf16(&l->norm, spare, x, images * l->x_floats);
  else hm_norm_apply(&l->norm, spare, x, images * l->x_floats);
  return spare;
}

static void forward_images(const void *context, hm_range range) {
  const layer *l = context;
  const float *bias = hm_data(l->call->in[HM_CONV_BIAS]),
              *residual = hm_data(l->call->in[HM_CONV_RESIDUAL]);
  float *spare = l->scratch + range.worker * l->scratch_floats;
  for (int64_t first = range.first, images; first < range.last; first += images) {
    images = next_images(l, range.last - first);
    int64_t count = images * l->y_floats;
    float *y = (float *)hm_data(l->call->out) + first * l->y_floats;
    hm_dnnl_convolve(&l->shape, images, input_of(l, first, images, spare), l->packed, y);
    for (int64_t at = 0; bias && at < count; at += l->shape.out) add_to(y + at, bias, l->shape.out);
    if (residual) add_to(y, residual + first * l->y_floats, count);
  }
}

static bool conv2d(hm_call *call) {
  if (call->in[HM_CONV_NORM] && !hm_save(call, norm_bytes(hm_width(call->in[HM_CONV_X]))))
    return false;
  layer l = layer_of(call);
  if (l.normalised && !hm_norm_measure(&l.norm, call, call->in[HM_CONV_X], call->in + HM_CONV_NORM,
                                       call->attr + HM_CONV_NORM_ATTRS))
    return false;
  l.scratch_floats = whole_lines(l.shape.chunk * l.x_floats);
  l.scratch = hm_scratch(call, hm_threads() * l.scratch_floats * sizeof(float));
  if (!l.scratch || !pack_weights(&l, HM_FORWARD)) return false;
  hm_parallel(l.images, l.shape.chunk, image_ns(&l), forward_images, &l);
  return hm_dnnl_succeeded();
}

static void backward_images(const void *context, hm_range range) {
  const layer *l = context;
  const hm_convolution to_input = pass_of(l, HM_INPUT_GRADIENT),
                       to_weight = pass_of(l, HM_WEIGHT_GRADIENT);
  int64_t out = l->shape.out, norm_floats = 2 * l->norm.period;
  float *x_spare = l->scratch + range.worker * l->scratch_floats;
  float *y_spare = x_spare + whole_lines(l->shape.chunk * l->x_floats);
  float *weight_spare = y_spare + whole_lines(l->shape.chunk * l->y_floats);
  float *weight_sums = l->weight_partials + range.index * l->packed_floats;
  float *bias_sums = memset(l->bias_partials + range.index * out, 0, out * sizeof(float));
  float *norm_sums =
      memset(l->norm_partials + range.index * norm_floats, 0, norm_floats * sizeof(float));

  for (int64_t first = range.first, images; first < range.last; first += images) {
    images = next_images(l, range.last - first);
    int64_t count = images * l->y_floats, x_at = first * l->x_floats;
    const float *grad = (const float *)hm_data(l->call->grad) + first * l->y_floats;
    const void *dy = readable(l, grad, count, y_spare);
    for (int64_t at = 0; l->call->needs[HM_CONV_BIAS] && at < count; at += out)
      add_to(bias_sums, grad + at, out);
    if (l->packed_floats > 0) {
      bool is_first = first == range.first;
      hm_dnnl_convolve(&to_weight, images, input_of(l, first, images, x_spare),
                       is_first ? weight_sums : weight_spare, dy);
      if (!is_first) add_to(weight_sums, weight_spare, l->packed_floats);
    }
    if (l->dx) hm_dnnl_convolve(&to_input, images, l->dx + x_at, l->packed, dy);
    if (l->dx && l->normalised)
      hm_norm_correlate(&l->norm, norm_sums, (const float *)hm_data(l->call->in[HM_CONV_X]) + x_at,
                        l->dx + x_at, images * l->x_floats);
  }
}

typedef struct {
  float *partials;
  int64_t count, floats;
} summation;

static void sum_slices(const void *context, hm_range range) {
  const summation *job = context;
  for (int64_t p = 1; p < job->count; p++)
    add_to(job->partials + range.first, job->partials + p * job->floats + range.first,
           range.last - range.first);
}

static bool conv2d_backward(hm_call *call) {
  layer l = layer_of(call);
  const hm_convolution to_weight = pass_of(&l, HM_WEIGHT_GRADIENT);
  const bool *needs = call->needs;
  if (needs[HM_CONV_WEIGHT])
    l.packed_floats = whole_lines((int64_t)hm_dnnl_packed_bytes(&to_weight) / 4);
  int64_t most = hm_max(2, hm_min(HM_PARTIALS, PARTIAL_BYTES / (4 * l.packed_floats + 1)));
  int64_t grain = hm_ceil_div(l.images, most * l.shape.chunk) * l.shape.chunk,
          ranges = hm_ceil_div(l.images, grain);
  l.scratch_floats = whole_lines(l.shape.chunk * l.x_floats) +
                     whole_lines(l.shape.chunk * l.y_floats) + l.packed_floats;
  l.scratch = hm_scratch(call, hm_threads() * l.scratch_floats * sizeof(float));
  l.weight_partials = hm_scratch(call, ranges * l.packed_floats * sizeof(float));
  l.bias_partials = hm_scratch(call, ranges * l.shape.out * sizeof(float));
  l.norm_partials = hm_scratch(call, ranges * 2 * l.norm.period * sizeof(float));
  if (needs[HM_CONV_X]) l.dx = hm_data(call->grad_in[HM_CONV_X]);
  else if (needs[HM_CONV_NORM + HM_NORM_GAIN] || needs[HM_CONV_NORM + HM_NORM_SHIFT])
    l.dx = hm_scratch(call, hm_bytes(call->in[HM_CONV_X]));
  if (hm_failed() || (l.dx && !pack_weights(&l, HM_INPUT_GRADIENT))) return false;

  hm_parallel(l.images, grain, 2 * image_ns(&l), backward_images, &l);
  if (needs[HM_CONV_WEIGHT]) {
    hm_parallel(l.packed_floats, (int64_t)4 * RUN, 0.1 * (double)ranges, sum_slices,
                &(summation){l.weight_partials, ranges, l.packed_floats});
    hm_dnnl_repack(&to_weight, hm_data(call->grad_in[HM_CONV_WEIGHT]), l.weight_partials);
  }
  sum_partials(l.bias_partials, ranges, l.shape.out);
  set_gradient(call, HM_CONV_BIAS, l.bias_partials);
  if (l.dx && l.normalised)
    hm_norm_finish(&l.norm, call, HM_CONV_NORM, l.norm_partials, ranges, l.dx);
  call->grad_in[HM_CONV_RESIDUAL] = call->grad;
  return hm_dnnl_succeeded();
}

static bool conv2d_accepts(const hm_call *call) { return hm_count(call->in[HM_CONV_X]) > 0; }

const hm_kernel ISA(hm_convolution_kernels)[] = {
    {"conv2d", conv2d, conv2d_backward, conv2d_accepts},
    {0},
};
