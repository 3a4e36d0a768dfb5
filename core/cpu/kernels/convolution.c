/* Convolution and pooling. */
#include "cpu/kernels/kernels.h"

const hm_kernel ISA(hm_convolution_kernels)[] = {
    {0},
};
