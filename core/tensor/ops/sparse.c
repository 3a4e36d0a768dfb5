/* Sums over sparse rows. */
#include "tensor/ops/formula.h"

const hm_op hm_sparse_ops[] = {
    {0},
};
