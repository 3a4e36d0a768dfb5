/* Activations and the exponential behind softmax. They have no calls or branches, so they vectorise
 * inside fused loops. NaN passes through all of them. */
#pragma once
#include "kernels/inline.h"

typedef enum { HM_IDENTITY, HM_RELU, HM_GELU } hm_activation;

/* exp(x) for x <= 0, to 3e-7 relative: 2^n times the Taylor series of exp(x - n log 2). */
HM_INLINE float hm_exp_negative(float x) {
  const float rounder = 0x1.8p23F + 127; /* leaves n + 127 in the low bits */
  float shifted = x * 1.44269504F + rounder, n = shifted - rounder;
  float r = (x - n * 0.693145752F) - n * 1.42860682e-6F;
  float tail = 1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720)));
  float series = 1 + r * (1 + r * (0.5F + r * tail));
  return x < -87 ? 0 : series * hm_bits_float(hm_float_bits(shifted) << 23);
}

HM_INLINE float hm_relu(float x) { return x < 0 ? 0 : x; }

HM_INLINE float hm_sigmoid(float x) {
  float e = hm_exp_negative(-fabsf(x));
  return (x < 0 ? e : 1) / (1 + e);
}

/* x Phi(x), and its slope Phi(x) + x phi(x). Phi is Abramowitz and Stegun's 26.2.17 (error 8e-8).
 */
HM_INLINE float hm_gelu_with_slope(float x, float *slope) {
  float density = 0.398942280F * hm_exp_negative(-0.5F * x * x);
  float t = 1 / (1 + 0.2316419F * fabsf(x));
  float series = 0.319381530F +
                 t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
  float tail = density * t * series;
  float cdf = x < 0 ? tail : 1 - tail;
  *slope = cdf + x * density;
  return x * cdf;
}

HM_INLINE float hm_gelu(float x) {
  float slope;
  return hm_gelu_with_slope(x, &slope);
}
