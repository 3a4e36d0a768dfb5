/* Arithmetic on 8-bit pixels, rounded as Pillow rounds it. */
#pragma once
#include "kernels/inline.h"

/* ITU-R 601 grey. */
HM_INLINE uint8_t hm_luma(const uint8_t *pixel, int channels) {
  if (channels == 1) return pixel[0];
  return (uint8_t)((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 0x8000) >> 16);
}

/* From `dull` at factor 0 to `value` at factor 256. Whole numbers give every backend the same bits.
 */
HM_INLINE uint8_t hm_enhance(uint8_t dull, uint8_t value, uint16_t factor) {
  return (uint8_t)((uint16_t)(dull * (256 - factor) + value * factor + 128) >> 8);
}

HM_INLINE uint8_t hm_mean_level(uint32_t total, uint32_t count) {
  return (uint8_t)(((uint64_t)total + count / 2) / count);
}

/* `around` is the sum of the 3 x 3 pixels, the centre included. */
HM_INLINE uint8_t hm_smooth(uint16_t around, uint8_t centre) {
  return (uint8_t)((uint16_t)(around + 4 * centre + 6) / 13);
}

/* Takes low..high to 0..255, and values outside it anywhere. */
HM_INLINE uint8_t hm_stretch_level(int value, int low, int high) {
  return (uint8_t)(high > low ? (int)((float)((value - low) * 255) / (float)(high - low)) : value);
}

/* `below` pixels are darker than `value`, and `below_highest` are darker than the brightest. */
HM_INLINE uint8_t hm_equalize_level(uint8_t value, uint32_t below, uint32_t below_highest) {
  uint32_t step = below_highest / 255, level = step ? (below + step / 2) / step : value;
  return (uint8_t)(level < 255 ? level : 255);
}

HM_INLINE uint8_t hm_posterize(uint8_t value, int bits) {
  return value & (uint8_t)(0xFF00 >> bits);
}

HM_INLINE uint8_t hm_solarize(uint8_t value, int threshold) {
  return value < threshold ? value : 255 - value;
}

/* Mirrors -size < i < 2 size - 1 into 0..size-1, without repeating the edge. */
HM_INLINE int hm_reflect(int i, int size) { return i < 0 ? -i : i >= size ? 2 * size - 2 - i : i; }

/* Pixel (x, y) comes from column (xx x + xy y + x0) >> 16 and row (yx x + yy y + y0) >> 16. */
typedef struct {
  int32_t xx, xy, x0, yx, yy, y0;
} hm_warp;

HM_INLINE int32_t hm_fixed_point(double value) { return (int32_t)floor(value * 65536 + 0.5); }

/* From Pillow's matrix, which acts on the pixels' centres. */
HM_INLINE hm_warp hm_affine(double a, double b, double c, double d, double e, double f) {
  hm_warp warp = {hm_fixed_point(a), hm_fixed_point(b), hm_fixed_point(c + (a + b) / 2),
                  hm_fixed_point(d), hm_fixed_point(e), hm_fixed_point(f + (d + e) / 2)};
  return warp;
}

/* Anticlockwise about the centre. */
HM_INLINE hm_warp hm_rotation(double degrees, int height, int width) {
  double angle = -degrees * M_PI / 180, c = cos(angle), s = sin(angle);
  double x = width / 2.0, y = height / 2.0;
  return hm_affine(c, s, x - c * x - s * y, -s, c, y + s * x - c * y);
}

/* The number of the pixel that (x, y) comes from, or height x width if that is outside. */
HM_INLINE int32_t hm_warp_source(hm_warp warp, int x, int y, int height, int width) {
  int32_t column = (warp.xx * x + warp.xy * y + warp.x0) >> 16;
  int32_t row = (warp.yx * x + warp.yy * y + warp.y0) >> 16;
  bool inside = ((uint32_t)column < (uint32_t)width) & ((uint32_t)row < (uint32_t)height);
  return inside ? row * width + column : height * width;
}
