/* Views of images. */
#include "cpu/kernels/kernels.h"

const hm_kernel ISA(hm_augment_kernels)[] = {
    {0},
};
