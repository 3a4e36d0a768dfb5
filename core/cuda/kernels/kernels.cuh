/* The kernel tables, and the helpers they share. */
#pragma once
#include "cuda/launch.cuh"
#include "kernels/convert.h"

extern const hm_kernel copy_kernels[];
