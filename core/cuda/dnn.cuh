/* Convolutions, by cuDNN. Images are [B, H, W, C] and filters [K, R, R, C], all of one type. */
#pragma once
#include "cuda/launch.cuh"

struct convolution_shape {
  int batch, height, width, channels;
  int out_height, out_width, outputs;
  int kernel, stride, padding;
  int narrow; /* bf16 */
};

/* Each computes the one of x, w and y that it names from the other two. */
enum convolution_pass { FOR_OUTPUT, FOR_INPUT_GRADIENT, FOR_FILTER_GRADIENT };

bool convolve(const hm_call *call, const convolution_shape &shape, convolution_pass pass, void *x,
              void *w, void *y);
