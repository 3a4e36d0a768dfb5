/* Views of images. */
#include "tensor/ops/formula.h"

const hm_op hm_augment_ops[] = {
    {0},
};
