/* Batch norm's arguments, which convolution takes too, after its own. C is the last dimension. */
#pragma once
#include "tensor/op.h"

enum {
  HM_NORM_GAIN,   /* [C] */
  HM_NORM_SHIFT,  /* [C] */
  HM_NORM_RUNNING /* [2, C]: the running mean and variance */
};

/* In training, the batch's own moments are used, and the running ones move towards them by
 * `momentum`. Negative results are multiplied by `slope`: 0 is ReLU, and 1 no activation. */
enum { HM_NORM_TRAINING, HM_NORM_MOMENTUM, HM_NORM_EPS, HM_NORM_SLOPE };
#define HM_NORM_ATTRS "training:b=1 momentum:f=0.1 eps:f=1e-5 slope:f=1"

bool hm_check_norm(const hm_tensor *x, hm_tensor *const *in, const double *attr);
