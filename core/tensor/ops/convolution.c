/* Convolution and pooling. */
#include "tensor/ops/formula.h"

const hm_op hm_convolution_ops[] = {
    {0},
};
