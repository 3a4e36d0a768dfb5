/* The arithmetic of the elementwise ops, as lists of X(op, expression) for a backend to expand. */
#pragma once
#include "kernels/activation.h"

/* Exact, with the sign of b. */
HM_INLINE double hm_remainder(double a, double b) {
  double rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* In x, for f32. */
#define HM_UNARY_OPS(X)                                                                            \
  X(neg, -x)                                                                                       \
  X(abs, fabsf(x))                                                                                 \
  X(sign, x > 0 ? 1 : x < 0 ? -1 : x)                                                              \
  X(floor, floorf(x))                                                                              \
  X(ceil, ceilf(x))                                                                                \
  X(round, nearbyintf(x))                                                                          \
  X(exp, expf(x))                                                                                  \
  X(log, logf(x))                                                                                  \
  X(log1p, log1pf(x))                                                                              \
  X(sqrt, sqrtf(x))                                                                                \
  X(sin, sinf(x))                                                                                  \
  X(cos, cosf(x))                                                                                  \
  X(erf, erff(x))                                                                                  \
  X(tanh, tanhf(x))                                                                                \
  X(sigmoid, hm_sigmoid(x))                                                                        \
  X(relu, hm_relu(x))                                                                              \
  X(gelu, hm_gelu(x))

/* In a and b, which are floats, or doubles that hold i32 values exactly. */
#define HM_ARITHMETIC_OPS(X)                                                                       \
  X(add, a + b)                                                                                    \
  X(sub, a - b)                                                                                    \
  X(mul, (a) * (b))                                                                                \
  X(div, a / b)                                                                                    \
  X(pow, powf((float)a, (float)b))                                                                 \
  X(remainder, hm_remainder(a, b))                                                                 \
  X(maximum, a > b || isnan(a) ? a : b)                                                            \
  X(minimum, a < b || isnan(a) ? a : b)

/* The same, giving masks. */
#define HM_COMPARISON_OPS(X)                                                                       \
  X(eq, a == b)                                                                                    \
  X(ne, a != b)                                                                                    \
  X(lt, a < b)                                                                                     \
  X(le, a <= b)                                                                                    \
  X(gt, a > b)                                                                                     \
  X(ge, a >= b)
