/* Batch norm's passes, which convolution and the graph layer use too. */
#pragma once
#include "cuda/kernels/matrix.cuh"

extern "C" {
#include "tensor/ops/batch_norm.h"
}

/* The rows of channel_norm's table. The norm is activation((x - MEAN) FACTOR + SHIFT). */
enum { MEAN, FACTOR, SHIFT, INVERSE_DEVIATION, TABLE_ROWS };

struct channel_norm {
  matrix table; /* saved for backward */
  float slope;
  bool training;
  int first_input; /* where the call has gain, shift and running */
  const double *attr;

  channel_norm() = default;
  channel_norm(const hm_call *call, int first, int first_attr, arena &saved)
      : table(saved.take(TABLE_ROWS, hm_width(call->in[first]))),
        slope((float)call->attr[first_attr + HM_NORM_SLOPE]),
        training(call->attr[first_attr + HM_NORM_TRAINING]), first_input(first),
        attr(call->attr + first_attr) {}
};

/* Fills the table, moves the running moments, and writes y, which may be padded. */
bool normalise_channels(const hm_call *call, channel_norm norm, matrix x, matrix y);

/* The gradients of gain and shift, and dx with the addend, which are both optional. */
bool channel_norm_gradients(const hm_call *call, channel_norm norm, matrix x, matrix dy, matrix dx,
                            matrix addend = {});
