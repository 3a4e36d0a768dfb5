/* Elementwise work of every kind as data, so that one kernel serves it all and small pieces of it
 * can share a launch. */
#pragma once
#include "cuda/kernels/kernels.cuh"
#include "kernels/elementwise.h"

#define OPERATION_NAME(op, expression) op##_op,
enum operation : uint8_t {
  COUNT_UP, /* first + i step */
  CONVERT,
  CHOOSE,
  TOTAL, /* the sum of a small tensor */
  HM_UNARY_OPS(OPERATION_NAME) HM_ARITHMETIC_OPS(OPERATION_NAME) HM_COMPARISON_OPS(OPERATION_NAME)
};

enum { SMALL_TENSOR = 4096 };

/* call->out = op(in[0], ..., in[inputs - 1]), with broadcasting. */
bool map(const hm_call *call, operation op, hm_tensor *const *in, int inputs, double first = 0,
         double step = 0);
