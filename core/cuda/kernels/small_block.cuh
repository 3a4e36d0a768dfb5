/* A transformer block whose weights fit in shared memory beside a few rows of the batch. */
#pragma once
#include "cuda/kernels/kernels.cuh"

bool is_small_block(const hm_call *call);
bool small_block(hm_call *call);
bool small_block_backward(hm_call *call);
