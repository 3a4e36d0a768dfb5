/* Batch norm. */
#include "cpu/kernels/kernels.h"

const hm_kernel ISA(hm_batch_norm_kernels)[] = {
    {0},
};
