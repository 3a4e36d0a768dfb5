/* Convolution and pooling over square windows. */
#include "tensor/ops/convolution.h"

#include <stdlib.h>

#include "tensor/ops/batch_norm.h"
#include "tensor/ops/formula.h"

enum { LARGEST_SIDE = 1 << 15 };

typedef struct {
  int64_t kernel, stride, padding;
} window;

static int64_t positions(int64_t side, window w) {
  return (side + 2 * w.padding - w.kernel) / w.stride + 1;
}

/* Turns the shape of the images into that of their windows' positions. */
static bool slide(hm_tensor *out, double kernel, double stride, double padding) {
  if (!expect_dims("x", out, 4) || !expect_range("kernel", kernel, 1, LARGEST_SIDE) ||
      !expect_range("stride", stride, 1, LARGEST_SIDE) ||
      !expect_range("padding", padding, 0, kernel - 1))
    return false;
  window w = {(int64_t)kernel, (int64_t)stride, (int64_t)padding};
  int64_t shorter = hm_min(out->size[1], out->size[2]);
  if (shorter == 0 || shorter + 2 * w.padding < w.kernel ||
      hm_max(out->size[1], out->size[2]) > LARGEST_SIDE)
    return HM_FAIL("a window of %g does not suit images [B, H, W, C] of shape %s", kernel,
                   HM_SHAPE(out));
  for (int d = 1; d <= 2; d++) out->size[d] = positions(out->size[d], w);
  return true;
}

/* For each position and each tap of its window, the pixel under it; past the last for padding. */
static hm_tensor *tap_indices(const hm_tensor *x, window w) {
  int64_t height = x->size[1], width = x->size[2], columns = positions(width, w);
  int64_t taps = w.kernel * w.kernel, count = positions(height, w) * columns * taps;
  hm_tensor shape = {.device = x->device, .dtype = HM_I32, .dims = 1, .size = {count}};
  int32_t *index = hm_check_size(&shape) ? hm_allocate(count, sizeof *index) : NULL;
  if (!index) return NULL;
  for (int64_t i = 0; i < count; i++) {
    int64_t row = i / taps / columns * w.stride + i % taps / w.kernel - w.padding;
    int64_t column = i / taps % columns * w.stride + i % w.kernel - w.padding;
    bool inside = row >= 0 && row < height && column >= 0 && column < width;
    index[i] = (int32_t)(inside ? row * width + column : height * width) + 1;
  }
  hm_tensor *indices = hm_temporary(hm_tensor_upload(&shape, index));
  free(index);
  return indices;
}

/* [B, H, W, C] -> [B, H', W', R R, C] */
static hm_tensor *windows(hm_tensor *x, window w, double outside) {
  if (!x) return NULL;
  const int64_t *size = x->size;
  hm_tensor border = {
      .device = x->device, .dtype = HM_F32, .dims = 3, .size = {size[0], 1, size[3]}};
  hm_tensor *pixels = reshape(x, SHAPE(size[0], size[1] * size[2], size[3]));
  pixels = HM_OP("cat", .in = {pixels, hm_full(&border, outside)}, .attr = {2});
  return reshape(
      HM_OP("index_select", .in = {pixels, tap_indices(x, w)}, .attr = {2}),
      SHAPE(size[0], positions(size[1], w), positions(size[2], w), w.kernel * w.kernel, size[3]));
}

static bool conv_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *x = call->in[HM_CONV_X], *weight = call->in[HM_CONV_WEIGHT];
  hm_tensor *const *norm = call->in + HM_CONV_NORM;
  if (!expect_dims("x", x, 4) || !expect_dims("weight", weight, 4)) return false;
  if (weight->size[1] != x->size[3] || weight->size[2] != weight->size[3])
    return HM_FAIL(
        "a weight [K, C, R, R] of shape %s does not suit images [B, H, W, C] of shape %s",
        HM_SHAPE(weight), HM_SHAPE(x));
  out->size[3] = weight->size[0];
  return slide(out, (double)weight->size[2], call->attr[HM_CONV_STRIDE],
               call->attr[HM_CONV_PADDING]) &&
         expect_shape("bias", call->in[HM_CONV_BIAS], SHAPE(weight->size[0])) &&
         expect_shape("residual", call->in[HM_CONV_RESIDUAL], out) &&
         (!(norm[0] || norm[1] || norm[2]) ||
          hm_check_norm(x, norm, call->attr + HM_CONV_NORM_ATTRS));
}

static hm_tensor *conv_composed(const hm_call *call) {
  hm_tensor *x = call->in[HM_CONV_X], *weight = call->in[HM_CONV_WEIGHT];
  hm_tensor *const *norm = call->in + HM_CONV_NORM;
  const double *attr = call->attr + HM_CONV_NORM_ATTRS;
  if (norm[0])
    x = HM_OP("batch_norm", .in = {x, norm[0], norm[1], norm[2]},
              .attr = {attr[0], attr[1], attr[2], attr[3]});
  int64_t outputs = weight->size[0], channels = weight->size[1],
          taps = weight->size[2] * weight->size[2];
  window w = {weight->size[2], (int64_t)call->attr[HM_CONV_STRIDE],
              (int64_t)call->attr[HM_CONV_PADDING]};
  hm_tensor *patches = windows(x, w, 0);
  if (!patches) return NULL;
  patches = reshape(patches,
                    SHAPE(patches->size[0], patches->size[1], patches->size[2], taps * channels));
  hm_tensor *by_tap = transpose(reshape(weight, SHAPE(outputs, channels, taps)), 2, 3);
  hm_tensor *y = HM_OP("linear", .in = {patches, reshape(by_tap, SHAPE(outputs, taps * channels)),
                                        call->in[HM_CONV_BIAS]});
  return call->in[HM_CONV_RESIDUAL] ? add(y, call->in[HM_CONV_RESIDUAL]) : y;
}

static bool pool_shape(const hm_call *call, hm_tensor *out) {
  return slide(out, call->attr[0], call->attr[1], call->attr[2]);
}

static hm_tensor *max_pool_composed(const hm_call *call) {
  window w = {(int64_t)call->attr[0], (int64_t)call->attr[1], (int64_t)call->attr[2]};
  hm_tensor *patches = windows(call->in[0], w, -INFINITY);
  hm_tensor *largest = HM_OP("argmax", .in = {patches}, .attr = {4, true});
  return HM_OP("squeeze", .in = {HM_OP("gather", .in = {patches, largest}, .attr = {4})},
               .attr = {4});
}

const hm_op hm_convolution_ops[] = {
    {"conv2d", "x:f weight:f bias:f? residual:f? gain:f? shift:f? running:w?",
     "stride:i=1 padding:i=0 " HM_NORM_ATTRS, HM_SAVES_INPUTS, conv_shape,
     .composed = conv_composed},
    {"max_pool2d", "x:f", "kernel:i stride:i padding:i=0", HM_SAVES_INPUTS, pool_shape,
     .composed = max_pool_composed},
    {0},
};
