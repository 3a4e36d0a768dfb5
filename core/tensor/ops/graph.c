/* The neighbour graph and label propagation over it (DAST, Eq. 5 to 7). */
#include "tensor/ops/formula.h"

static bool knn_shape(const hm_call *call, hm_tensor *out) {
  if (!expect_dims("z", out, 2)) return false;
  int64_t k = (int64_t)call->attr[0];
  if (k < 0 || (k > 0 && k >= out->size[0]) || out->size[1] == 0)
    return HM_FAIL("cannot find %" PRId64 " other rows in shape %s", k, HM_SHAPE(out));
  out->dtype = HM_I32;
  out->size[1] = k;
  return true;
}

static bool propagate_shape(const hm_call *call, hm_tensor *out) {
  const hm_tensor *z = call->in[1], *neighbours = call->in[2];
  if (!expect_dims("seeds", out, 2) || !expect_dims("z", z, 2) ||
      !expect_dims("neighbours", neighbours, 2))
    return false;
  if (!(call->attr[0] >= 0 && call->attr[0] < 1))
    return HM_FAIL("'mu' must be at least 0 and below 1, got %g", call->attr[0]);
  return expect_shape("z", z, SHAPE(out->size[0], z->size[1])) &&
         expect_shape("neighbours", neighbours, SHAPE(out->size[0], neighbours->size[1])) &&
         expect_positive("power", call->attr[1]) && expect_positive("tolerance", call->attr[2]);
}

const hm_op hm_graph_ops[] = {
    /* [N, D] -> [N, k]: each row's k other rows of largest inner product, largest first. */
    {"knn", "z:f", "k:i", .shape = knn_shape},
    /* Solves (I - mu D^-1/2 W D^-1/2) C = seeds, for W = G + G^T and G_ij = max(z_i . z_j, 0)^power
     * on the listed neighbours. Stops at a residual of `tolerance` times each column's norm. */
    {"propagate", "seeds:f z:f neighbours:i",
     "mu:f=0.5 power:f=1 tolerance:f=1e-6 iterations:i=500", .shape = propagate_shape},
    {0},
};
