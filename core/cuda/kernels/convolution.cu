/* Convolution and pooling. cuDNN gets channels padded to a multiple of 8, which its fast kernels
 * need. When products may round, results and gradients are left narrowed for the next layer. */
#include "cuda/dnn.cuh"
#include "cuda/kernels/batch_norm.cuh"

extern "C" {
#include "tensor/ops/convolution.h"
}

struct convolution {
  convolution_shape shape;
  matrix x;
  bool has_norm;
  channel_norm norm;
  matrix normed; /* [B H W, padded C] */
  matrix filter; /* [padded K R R, padded C] */
};

static bool place(hm_call *call, convolution &c) {
  for (int i = HM_CONV_WEIGHT; i < call->inputs; i++)
    if (i != HM_CONV_RESIDUAL) widen(call->in[i]);
  const int64_t *in = call->in[HM_CONV_X]->size, *out = call->out->size;
  bool narrow = may_round(call);
  c.shape = {(int)in[0],
             (int)in[1],
             (int)in[2],
             (int)round_up(in[3], OCTET),
             (int)out[1],
             (int)out[2],
             (int)round_up(out[3], OCTET),
             (int)call->in[HM_CONV_WEIGHT]->size[2],
             (int)call->attr[HM_CONV_STRIDE],
             (int)call->attr[HM_CONV_PADDING],
             narrow};
  c.x = matrix_of(call->in[HM_CONV_X]);
  c.has_norm = call->in[HM_CONV_NORM];
  return place_saved(call, [&](arena &saved) {
    const convolution_shape &s = c.shape;
    c.filter = saved.take((int64_t)s.outputs * s.kernel * s.kernel, s.channels, narrow);
    if (!c.has_norm) return;
    c.norm = channel_norm(call, HM_CONV_NORM, HM_CONV_NORM_ATTRS, saved);
    c.normed = saved.take(c.x.rows, s.channels, narrow);
  });
}

/* x itself if it is as cuDNN wants it, or else room for that. */
static matrix padded_room(const hm_call *call, matrix x) {
  if (x.aligned && x.narrow == may_round(call)) return x;
  return scratch_matrix(call, x.rows, round_up(x.width, OCTET), may_round(call));
}

static matrix padded(const hm_call *call, matrix x) {
  matrix room = padded_room(call, x);
  if (room.data != x.data) convert(room, x);
  return room;
}

/* Copies a weight [K, C, R, R] to a filter, or back. */
static bool reorder(const hm_tensor *tensor, matrix filter, bool to_filter) {
  float *weight = floats(tensor);
  int64_t outputs = tensor->size[0], channels = tensor->size[1], taps = hm_extent(tensor, 2, 4);
  return for_each(filter.rows * filter.width, [=] __device__(int64_t i) {
    int64_t row = quotient(i, filter.width), c = i - row * filter.width, k = quotient(row, taps);
    int64_t at = (k * channels + c) * taps + row - k * taps;
    bool inside = k < outputs && c < channels;
    if (to_filter) filter.set(row, c, inside ? weight[at] : 0);
    else if (inside) weight[at] = filter.get(row, c);
  });
}

static bool conv2d(hm_call *call) {
  convolution c;
  if (!place(call, c) || !reorder(call->in[HM_CONV_WEIGHT], c.filter, true)) return false;
  if (c.has_norm) normalise_channels(call, c.norm, c.x, c.normed);
  matrix input = c.has_norm ? c.normed : padded(call, c.x);
  matrix out = result_matrix(call->out, c.shape.narrow), y = padded_room(call, out);
  matrix bias = matrix_of(call->in[HM_CONV_BIAS]), residual = matrix_of(call->in[HM_CONV_RESIDUAL]);
  return convolve(call, c.shape, FOR_OUTPUT, input.data, c.filter.data, y.data) &&
         ((y.data == out.data && !bias.data && !residual.data) || convert(out, y, bias, residual));
}

static bool filter_gradient(const hm_call *call, const convolution &c, matrix dy) {
  if (!call->grad_in[HM_CONV_WEIGHT]) return true;
  matrix input = c.has_norm ? c.normed : padded(call, c.x);
  matrix dfilter = scratch_matrix(call, c.filter.rows, c.filter.width, c.shape.narrow);
  return convolve(call, c.shape, FOR_FILTER_GRADIENT, input.data, dfilter.data, dy.data) &&
         reorder(call->grad_in[HM_CONV_WEIGHT], dfilter, false);
}

static bool image_gradient(const hm_call *call, const convolution &c, matrix dy) {
  matrix dx = result_matrix(call->grad_in[HM_CONV_X], c.shape.narrow);
  if (!dx.data && !call->needs[HM_CONV_NORM + HM_NORM_GAIN] &&
      !call->needs[HM_CONV_NORM + HM_NORM_SHIFT])
    return true;
  matrix du = dx.data ? padded_room(call, dx)
                      : scratch_matrix(call, c.x.rows, c.shape.channels, c.shape.narrow);
  if (!convolve(call, c.shape, FOR_INPUT_GRADIENT, du.data, c.filter.data, dy.data)) return false;
  if (c.has_norm) return channel_norm_gradients(call, c.norm, c.x, du, dx);
  return du.data == dx.data || convert(dx, du);
}

static bool conv2d_backward(hm_call *call) {
  convolution c;
  if (!place(call, c)) return false;
  matrix grad = matrix_of(call->grad), dy = padded(call, grad);
  call->grad_in[HM_CONV_RESIDUAL] = call->grad;
  return sum_rows(call, grad, floats(call->grad_in[HM_CONV_BIAS])) &&
         filter_gradient(call, c, dy) && image_gradient(call, c, dy);
}

/* cuDNN counts elements in 32 bits. */
static bool conv2d_accepts(const hm_call *call) {
  const hm_tensor *x = call->in[HM_CONV_X];
  int64_t widest = round_up(hm_max(x->size[3], call->in[HM_CONV_WEIGHT]->size[0]), OCTET);
  return hm_count(x) > 0 && hm_rows(x) * widest <= INT32_MAX;
}

/* ---- max_pool2d ---- */

struct pooling {
  int height, width, channels, out_height, out_width, kernel, stride, padding;
  int32_t *winners; /* for each result, the pixel of its image that it came from */

  explicit pooling(const hm_call *call)
      : height((int)call->in[0]->size[1]), width((int)call->in[0]->size[2]),
        channels((int)call->in[0]->size[3]), out_height((int)call->out->size[1]),
        out_width((int)call->out->size[2]), kernel((int)call->attr[0]), stride((int)call->attr[1]),
        padding((int)call->attr[2]), winners(integers(call->saved)) {}
};

struct sample {
  int64_t image;
  int y, x, channel;

  __device__ sample(int64_t i, int height, int width, int channels) {
    int64_t pixel = quotient(i, channels), line = quotient(pixel, width);
    image = quotient(line, height);
    y = (int)(line - image * height), x = (int)(pixel - line * width);
    channel = (int)(i - pixel * channels);
  }
};

static bool max_pool2d(hm_call *call) {
  if (call->recorded) hm_save(call, hm_bytes(call->out));
  pooling p(call);
  const float *images = floats(call->in[0]);
  float *out = floats(call->out);
  return for_each(hm_count(call->out), [=] __device__(int64_t i) {
    sample s(i, p.out_height, p.out_width, p.channels);
    int top = s.y * p.stride - p.padding, left = s.x * p.stride - p.padding, winner = -1;
    float best = 0;
    for (int y = max(top, 0); y < min(top + p.kernel, p.height); y++)
      for (int x = max(left, 0); x < min(left + p.kernel, p.width); x++) {
        float value = images[((s.image * p.height + y) * p.width + x) * p.channels + s.channel];
        if (winner < 0 || hm_order_key(value) > hm_order_key(best))
          best = value, winner = y * p.width + x;
      }
    out[i] = best;
    if (p.winners) p.winners[i] = winner;
  });
}

static bool max_pool2d_backward(hm_call *call) {
  pooling p(call);
  const float *grad = floats(call->grad);
  float *dx = floats(call->grad_in[0]);
  return for_each(hm_count(call->in[0]), [=] __device__(int64_t i) {
    sample s(i, p.height, p.width, p.channels);
    int down = s.y + p.padding, across = s.x + p.padding;
    float total = 0;
    for (int y = min(down / p.stride, p.out_height - 1); y >= 0 && y * p.stride + p.kernel > down;
         y--)
      for (int x = min(across / p.stride, p.out_width - 1);
           x >= 0 && x * p.stride + p.kernel > across; x--) {
        int64_t at = ((s.image * p.out_height + y) * p.out_width + x) * p.channels + s.channel;
        if (p.winners[at] == s.y * p.width + s.x) total += grad[at];
      }
    dx[i] = total;
  });
}

const hm_kernel convolution_kernels[] = {
    {"conv2d", conv2d, conv2d_backward, conv2d_accepts},
    {"max_pool2d", max_pool2d, max_pool2d_backward},
    {},
};
