/* Layer norm's passes, which the transformer block uses too. */
#pragma once
#include "cuda/kernels/matrix.cuh"

struct row_norm {
  matrix x, gain, shift;
  float2 *moments; /* each row's mean and 1 / deviation */
};

bool normalise_rows(row_norm norm, float eps, matrix y);

/* dx = the gradient through the norm + addend, of which row r belongs to x's row r * `every`.
 * The addend and `copy`, a second place for dx, are optional. */
bool norm_input_gradient(row_norm norm, matrix dy, matrix dx, matrix addend = {}, int every = 1,
                         matrix copy = {});

/* The gradient of a bias, and of the gain of the norm that it may belong to. Each is optional. */
struct parameter_sum {
  matrix dy;
  float *dbias, *dgain = nullptr;
  row_norm norm = {};
};

enum { MOST_SUMS = 6 };
struct parameter_sums {
  parameter_sum of[MOST_SUMS];
};

/* All of them in one launch. */
bool sum_parameters(const hm_call *call, const parameter_sums &sums);
