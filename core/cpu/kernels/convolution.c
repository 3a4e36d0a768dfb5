/* conv2d: the choice of algorithm, and what both leave to be done. */
#include "cpu/kernels/convolution.h"

static conv_layer layer_of(const hm_call *call) {
  const hm_tensor *x = call->in[HM_CONV_X], *weight = call->in[HM_CONV_WEIGHT];
  conv_layer l = {.call = call,
                  .shape = {.height = x->size[1],
                            .width = x->size[2],
                            .in = x->size[3],
                            .out = weight->size[0],
                            .kernel = weight->size[2],
                            .stride = (int64_t)call->attr[HM_CONV_STRIDE],
                            .padding = (int64_t)call->attr[HM_CONV_PADDING]},
                  .images = x->size[0],
                  .x_floats = hm_extent(x, 1, 4),
                  .y_floats = hm_extent(call->out, 1, 4),
                  .normalised = call->in[HM_CONV_NORM] != NULL};
  if (l.normalised)
    l.norm = normaliser_at(hm_data(call->saved), l.shape.in, call->attr + HM_CONV_NORM_ATTRS);
  return l;
}

static const conv_algorithm *algorithm_for(const conv_layer *l) {
  return hm_winograd_suits(&l->shape) ? &hm_winograd : &hm_direct;
}

static bool conv2d(hm_call *call) {
  if (call->in[HM_CONV_NORM] && !hm_save(call, norm_bytes(hm_width(call->in[HM_CONV_X]))))
    return false;
  conv_layer l = layer_of(call);
  if (l.normalised && !hm_norm_measure(&l.norm, call, call->in[HM_CONV_X], call->in + HM_CONV_NORM,
                                       call->attr + HM_CONV_NORM_ATTRS))
    return false;
  return algorithm_for(&l)->forward(&l);
}

void hm_conv_sum_gradients(const conv_layer *l, int64_t range, int64_t first, int64_t images) {
  const float *x = hm_data(l->call->in[HM_CONV_X]), *grad = hm_data(l->call->grad);
  int64_t out = l->shape.out, x_at = first * l->x_floats, end = (first + images) * l->y_floats;
  if (l->call->needs[HM_CONV_BIAS])
    for (int64_t at = first * l->y_floats; at < end; at += out)
      add_to(l->bias_partials + range * out, grad + at, out);
  if (l->dx && l->normalised)
    hm_norm_correlate(&l->norm, l->norm_partials + range * 2 * l->norm.period, x + x_at,
                      l->dx + x_at, images * l->x_floats);
}

typedef struct {
  float *total;
  const float *partials;
  int64_t count, floats;
} summation;

static void sum_slices(const void *context, hm_range range) {
  const summation *job = context;
  int64_t length = range.last - range.first;
  memmove(job->total + range.first, job->partials + range.first, length * sizeof(float));
  for (int64_t p = 1; p < job->count; p++)
    add_to(job->total + range.first, job->partials + p * job->floats + range.first, length);
}

void hm_conv_sum_weights(float *total, const float *partials, int64_t count, int64_t floats) {
  hm_parallel(floats, (int64_t)4 * RUN, 0.1 * (double)count, sum_slices,
              &(summation){total, partials, count, floats});
}

static bool conv2d_backward(hm_call *call) {
  conv_layer l = layer_of(call);
  const bool *needs = call->needs;
  size_t bytes = HM_PARTIALS * (l.shape.out + 2 * l.norm.period) * sizeof(float);
  l.bias_partials = hm_scratch(call, bytes);
  if (needs[HM_CONV_X]) l.dx = hm_data(call->grad_in[HM_CONV_X]);
  else if (needs[HM_CONV_NORM + HM_NORM_GAIN] || needs[HM_CONV_NORM + HM_NORM_SHIFT])
    l.dx = hm_scratch(call, hm_bytes(call->in[HM_CONV_X]));
  if (hm_failed()) return false;
  memset(l.bias_partials, 0, bytes);
  l.norm_partials = l.bias_partials + HM_PARTIALS * l.shape.out;
  if (!algorithm_for(&l)->backward(&l)) return false;

  sum_partials(l.bias_partials, HM_PARTIALS, l.shape.out);
  set_gradient(call, HM_CONV_BIAS, l.bias_partials);
  if (l.dx && l.normalised)
    hm_norm_finish(&l.norm, call, HM_CONV_NORM, l.norm_partials, HM_PARTIALS, l.dx);
  call->grad_in[HM_CONV_RESIDUAL] = call->grad;
  return true;
}

static bool conv2d_accepts(const hm_call *call) { return hm_count(call->in[HM_CONV_X]) > 0; }

const hm_kernel ISA(hm_convolution_kernels)[] = {
    {"conv2d", conv2d, conv2d_backward, conv2d_accepts},
    {0},
};
