/* The families of the op table. Each list ends in a zeroed record. */
#pragma once
#include "tensor/op.h"

extern const hm_op hm_view_ops[], hm_copy_ops[], hm_elementwise_ops[], hm_reduce_ops[],
    hm_index_ops[], hm_random_ops[], hm_linear_ops[], hm_norm_ops[], hm_column_ops[],
    hm_attention_ops[], hm_loss_ops[], hm_optimiser_ops[], hm_graph_ops[], hm_convolution_ops[],
    hm_batch_norm_ops[], hm_sparse_ops[], hm_augment_ops[];
