/* The elementwise ops. */
#include "cuda/kernels/mapping.cuh"
#include "cuda/kernels/matrix.cuh"

template <operation OP> static bool apply(hm_call *call) {
  return map(call, OP, call->in, call->inputs);
}

static bool is_narrowed_whole(const hm_tensor *x, const hm_tensor *out) {
  return x->storage->narrowed && hm_same_shape(x, out) && hm_is_contiguous(x);
}

/* The sum of two narrowed tensors, such as the gradients that meet at a skip, stays narrow. */
template <> bool apply<add_op>(hm_call *call) {
  if (is_narrowed_whole(call->in[0], call->out) && is_narrowed_whole(call->in[1], call->out))
    return convert(result_matrix(call->out, true), matrix_of(call->in[0]), {},
                   matrix_of(call->in[1]));
  widen_arguments(call);
  return map(call, add_op, call->in, 2);
}

#define ENTRY(op, expression) {#op, apply<op##_op>},
const hm_kernel elementwise_kernels[] = {
    {"where", apply<CHOOSE>},
    HM_UNARY_OPS(ENTRY) HM_ARITHMETIC_OPS(ENTRY) HM_COMPARISON_OPS(ENTRY){},
};
