/* Sums over sparse rows. */
#include "cpu/kernels/kernels.h"

const hm_kernel ISA(hm_sparse_kernels)[] = {
    {0},
};
