/* All the kernels of one instruction set. */
#include "cpu/kernels/kernels.h"

const hm_kernel *const ISA(hm_cpu_kernels)[] = {
    ISA(hm_copy_kernels),        ISA(hm_elementwise_kernels), ISA(hm_reduce_kernels),
    ISA(hm_softmax_kernels),     ISA(hm_index_kernels),       ISA(hm_random_kernels),
    ISA(hm_matmul_kernels),      ISA(hm_linear_kernels),      ISA(hm_norm_kernels),
    ISA(hm_column_kernels),      ISA(hm_block_kernels),       ISA(hm_contrastive_kernels),
    ISA(hm_optimiser_kernels),   ISA(hm_knn_kernels),         ISA(hm_propagate_kernels),
    ISA(hm_convolution_kernels), ISA(hm_batch_norm_kernels),  ISA(hm_sparse_kernels),
    ISA(hm_augment_kernels),     ISA(hm_attention_kernels),   NULL,
};
