/* What the `augment` op makes of an image's draws, which are uniform on [0, 1). The operations and
 * their ranges are those of USB's RandAugment. */
#pragma once
#include "kernels/pixel.h"

/* After these come two draws for each operation: which one, and its magnitude. */
enum {
  HM_DRAW_LEFT,
  HM_DRAW_TOP,
  HM_DRAW_FLIP,
  HM_DRAW_FLIP_VERTICAL,
  HM_DRAW_CUTOUT_SIDE,
  HM_DRAW_CUTOUT_X,
  HM_DRAW_CUTOUT_Y,
  HM_FIXED_DRAWS
};

typedef enum {
  HM_AUTOCONTRAST,
  HM_BRIGHTNESS,
  HM_COLOR,
  HM_CONTRAST,
  HM_EQUALIZE,
  HM_UNCHANGED,
  HM_POSTERIZE,
  HM_ROTATE,
  HM_SHARPNESS,
  HM_SHEAR_X,
  HM_SHEAR_Y,
  HM_SOLARIZE,
  HM_TRANSLATE_X,
  HM_TRANSLATE_Y,
  HM_OPERATIONS
} hm_operation;

/* The op's attributes. */
typedef struct {
  int pad;
  float flip, flip_vertical; /* chances */
  float cutout;              /* the largest side, as a share of the width */
  int left_out;              /* a bit for each operation that is never drawn */
} hm_view_options;

HM_INLINE hm_view_options hm_view_options_of(const double *attr) {
  hm_view_options options = {(int)attr[0], (float)attr[1], (float)attr[2], (float)attr[3],
                             (int)attr[4]};
  return options;
}

/* Any float as a draw; NaN becomes 0. */
HM_INLINE float hm_as_draw(float u) { return u > 0 ? (u < 1 ? u : 1 - 0x1p-24F) : 0; }
/* 0..n-1 */
HM_INLINE int hm_pick(float u, int n) { return (int)((double)hm_as_draw(u) * n); }

HM_INLINE double hm_between(float u, double low, double high) {
  return low + (high - low) * hm_as_draw(u);
}

HM_INLINE hm_operation hm_pick_operation(float u, int left_out) {
  int allowed[HM_OPERATIONS], count = 0;
  for (int i = 0; i < HM_OPERATIONS; i++)
    if (!(left_out >> i & 1)) allowed[count++] = i;
  return count ? (hm_operation)allowed[hm_pick(u, count)] : HM_UNCHANGED;
}

/* 0.05 to 0.95, in 256ths. */
HM_INLINE uint16_t hm_enhance_factor(float u) { return (uint16_t)(13 + hm_pick(u, 231)); }
HM_INLINE int hm_posterize_bits(float u) { return 4 + hm_pick(u, 4); }
HM_INLINE int hm_solarize_threshold(float u) { return (int)ceil(hm_between(u, 0, 256)); }

HM_INLINE hm_warp hm_warp_of(hm_operation operation, float u, int height, int width) {
  if (operation == HM_ROTATE) return hm_rotation(hm_between(u, -30, 30), height, width);
  double v = hm_between(u, -0.3, 0.3);
  return hm_affine(1, operation == HM_SHEAR_X ? v : 0, operation == HM_TRANSLATE_X ? v * width : 0,
                   operation == HM_SHEAR_Y ? v : 0, 1,
                   operation == HM_TRANSLATE_Y ? v * height : 0);
}

/* Pixels first..last of one axis, both included. */
typedef struct {
  int first, last;
} hm_interval;

/* Around a uniform centre: pushed inside at the start, and clipped at the end. */
HM_INLINE hm_interval hm_cutout_interval(float u, double side, int size) {
  double start = hm_between(u, 0, size) - side / 2;
  int first = start > 0 ? (int)start : 0, last = first + (int)side;
  hm_interval interval = {first, last < size ? last : size - 1};
  return interval;
}

HM_INLINE uint8_t hm_cutout_colour(int channel, int channels) {
  const uint8_t grey[3] = {125, 123, 114};
  return channels == 1 ? hm_luma(grey, 3) : grey[channel];
}
