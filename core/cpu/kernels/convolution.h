/* One call of conv2d, and the two algorithms that compute it. Both take a few images at a time, and
 * do the norm before the convolution and the sums after it while those are in cache. The normalised
 * images are never kept. */
#pragma once
#include "cpu/dnnl.h"
#include "cpu/kernels/batch_norm.h"
#include "tensor/ops/convolution.h"

#define hm_direct ISA(hm_direct)
#define hm_winograd ISA(hm_winograd)
#define hm_winograd_suits ISA(hm_winograd_suits)
#define hm_conv_sum_gradients ISA(hm_conv_sum_gradients)
#define hm_conv_sum_weights ISA(hm_conv_sum_weights)

typedef struct {
  const hm_call *call;
  hm_convolution shape;
  int64_t images, x_floats, y_floats; /* of one image */
  bool normalised;
  normaliser norm;

  /* Backward: where the input's gradient goes, if it is needed, and zeroed sums for each range. */
  float *dx, *bias_partials, *norm_partials;
} conv_layer;

typedef struct {
  bool (*forward)(const conv_layer *l);
  /* Writes dx and the weight's gradient, in at most HM_PARTIALS ranges of images. */
  bool (*backward)(const conv_layer *l);
} conv_algorithm;

extern const conv_algorithm hm_direct, hm_winograd;
bool hm_winograd_suits(const hm_convolution *shape);

/* Adds the terms of some images, whose dx is complete, to the sums of a range. */
void hm_conv_sum_gradients(const conv_layer *l, int64_t range, int64_t first, int64_t images);
/* total = the sum of `count` partial gradients; it may be the first of them. */
void hm_conv_sum_weights(float *total, const float *partials, int64_t count, int64_t floats);

/* How many partial gradients of this size to keep. */
static inline int64_t most_partials(int64_t floats) {
  return hm_max(2, hm_min(HM_PARTIALS, (1 << 23) / (floats + 1)));
}

static inline double image_ns(const conv_layer *l) {
  return 0.02 * (double)(l->y_floats * l->shape.in * l->shape.kernel * l->shape.kernel);
}
