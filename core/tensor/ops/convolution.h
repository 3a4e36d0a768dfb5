/* The order of conv2d's arguments. Images are channels-last. */
#pragma once

enum {
  HM_CONV_X,        /* [B, H, W, C] */
  HM_CONV_WEIGHT,   /* [K, C, R, R] */
  HM_CONV_BIAS,     /* [K], optional */
  HM_CONV_RESIDUAL, /* [B, H', W', K], optional: added to the result */
  HM_CONV_NORM      /* batch norm's three, optional: applied to x before it is padded */
};

enum { HM_CONV_STRIDE, HM_CONV_PADDING, HM_CONV_NORM_ATTRS };
