/* Batch norm. */
#include "tensor/ops/formula.h"

const hm_op hm_batch_norm_ops[] = {
    {0},
};
