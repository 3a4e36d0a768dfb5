/* Filling, converting and joining. */
#include "cuda/kernels/kernels.cuh"

static bool fill(hm_call *call) {
  void *out = hm_data(call->out);
  hm_dtype dtype = call->out->dtype;
  double value = call->attr[0];
  return for_each(hm_count(call->out),
                  [=] __device__(int64_t i) { hm_store(out, dtype, i, value); });
}

const hm_kernel copy_kernels[] = {{"fill", fill}, {}};
