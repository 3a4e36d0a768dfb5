/* Conversions between element types. */
#pragma once
#include "include/halfmoon.h"
#include "kernels/inline.h"

/* Rounds to nearest, ties to even; NaN stays NaN. */
HM_INLINE uint16_t hm_to_bf16(float x) {
  uint32_t bits = hm_float_bits(x);
  return (uint16_t)((isnan(x) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

HM_INLINE float hm_from_bf16(uint16_t x) { return hm_bits_float((uint32_t)x << 16); }

/* Rounds towards zero and saturates; NaN becomes 0. */
HM_INLINE int32_t hm_to_integer(double x, double low, double high) {
  return isnan(x) ? 0 : (int32_t)(x < low ? low : x > high ? high : x);
}

HM_INLINE double hm_load(const void *data, hm_dtype dtype, int64_t i) {
  switch (dtype) {
  case HM_F32: return ((const float *)data)[i];
  case HM_BF16: return hm_from_bf16(((const uint16_t *)data)[i]);
  case HM_I32: return ((const int32_t *)data)[i];
  default: return ((const uint8_t *)data)[i];
  }
}

HM_INLINE void hm_store(void *data, hm_dtype dtype, int64_t i, double x) {
  switch (dtype) {
  case HM_F32: ((float *)data)[i] = (float)x; break;
  case HM_BF16: ((uint16_t *)data)[i] = hm_to_bf16((float)x); break;
  case HM_I32: ((int32_t *)data)[i] = hm_to_integer(x, INT32_MIN, INT32_MAX); break;
  default: ((uint8_t *)data)[i] = (uint8_t)hm_to_integer(x, 0, UINT8_MAX);
  }
}

/* An unsigned key that orders as the floats do, with NaN last and -0 equal to 0. */
HM_INLINE uint32_t hm_order_key(float x) {
  uint32_t bits = hm_float_bits(x == 0 ? 0 : x);
  return isnan(x) ? UINT32_MAX : bits >> 31 ? ~bits : bits | 0x80000000U;
}

HM_INLINE float hm_from_order_key(uint32_t key) {
  return hm_bits_float(key >> 31 ? key & 0x7fffffffU : ~key);
}
