/* The layer of a graph network. One pass mixes the nodes and adds the bias, ReLU and skip; the
 * gradient gathers along the reversed arcs, so it needs no atomics. */
#include "cuda/blas.cuh"
#include "cuda/kernels/arcs.cuh"
#include "cuda/kernels/batch_norm.cuh"

extern "C" {
#include "tensor/ops/sparse.h"
}

struct mixer {
  hm_mixing mixing;
  both_ways graph;

  __device__ float scale(int64_t node) const {
    if (mixing != HM_MIX_SYMMETRIC) return 1;
    span list = graph.forward.lists[node];
    return rsqrtf((float)(list.end - list.first + 1));
  }

  /* A row of M h along the forward arcs, or of M^T h along the backward ones. */
  template <class Row> __device__ octet mix(const arcs &along, int64_t node, Row row_of) const {
    octet sum = row_of(node);
    if (mixing == HM_MIX_NONE) return sum;
    span list = along.lists[node];
    float own = scale(node);
    EACH_OF_OCTET(j) sum[j] *= own;
    for (int arc = list.first; arc < list.end; arc++) {
      int other = min(max(along.nodes[arc], 1), along.lists.count) - 1;
      float weight = scale(other);
      octet x = row_of(other);
      EACH_OF_OCTET(j) sum[j] += weight * x[j];
    }
    EACH_OF_OCTET(j) sum[j] *= own;
    return sum;
  }
};

struct node_layer {
  mixer nodes;
  matrix x, weight;
  bool has_norm, bias_first, residual;
  channel_norm norm;
  matrix normed;   /* x itself without a norm */
  uint8_t *passed; /* [N, octets]: a bit for each result that ReLU let through */
  int64_t octets;
};

static bool place(hm_call *call, node_layer &l) {
  l.nodes.mixing = (hm_mixing)call->attr[HM_LAYER_MIXING];
  l.nodes.graph = l.nodes.mixing == HM_MIX_NONE ? both_ways{} : arcs_of(call);
  l.normed = l.x = matrix_of(call->in[HM_LAYER_X]);
  l.weight = matrix_of(call->in[HM_LAYER_WEIGHT]);
  l.has_norm = call->in[HM_LAYER_NORM];
  l.bias_first = call->attr[HM_LAYER_BIAS_FIRST];
  l.residual = call->attr[HM_LAYER_RESIDUAL];
  l.octets = hm_ceil_div(l.weight.rows, OCTET);
  return place_saved(call, [&](arena &saved) {
    l.passed = saved.take<uint8_t>(l.x.rows * l.octets);
    if (!l.has_norm) return;
    l.norm = channel_norm(call, HM_LAYER_NORM, HM_LAYER_NORM_ATTRS, saved);
    l.normed = saved.take(l.x.rows, l.x.width);
  });
}

static bool graph_layer(hm_call *call) {
  node_layer l = {};
  if (!place(call, l) || (l.has_norm && !normalise_channels(call, l.norm, l.x, l.normed)))
    return false;
  matrix out = matrix_of(call->out), h = scratch_matrix(call, out.rows, out.width);
  matrix bias = matrix_of(call->in[HM_LAYER_BIAS]);
  return project(call, l.normed, l.weight, h, l.bias_first ? bias.data : nullptr) &&
         for_octets(out.rows, out.width, [=] __device__(int64_t node, int64_t column) {
           octet late_bias = bias.data && !l.bias_first ? bias.load(0, column) : octet{};
           octet y = l.residual ? l.x.load(node, column) : octet{};
           octet mixed = l.nodes.mix(l.nodes.graph.forward, node,
                                     [&](int64_t other) { return h.load(other, column); });
           unsigned passed = 0;
           EACH_OF_OCTET(j) {
             y[j] += hm_relu(mixed[j] + late_bias[j]);
             passed |= (mixed[j] + late_bias[j] > 0) << j;
           }
           l.passed[node * l.octets + column / OCTET] = (uint8_t)passed;
           out.store(node, column, y);
         });
}

/* Back through ReLU and the mixing, with the bias's gradient. */
static bool unmix(const hm_call *call, node_layer l, matrix dh) {
  matrix grad = matrix_of(call->grad);
  float *dbias = floats(call->grad_in[HM_LAYER_BIAS]);
  auto add = [=] __device__(column_walk walk, octet * sums) {
    auto gated = [&](int64_t node) {
      unsigned passed = l.passed[node * l.octets + walk.column / OCTET];
      octet g = grad.load(node, walk.column);
      EACH_OF_OCTET(j) g[j] = passed >> j & 1 ? g[j] : 0;
      return g;
    };
    for (int64_t node = walk.first; node < dh.rows; node += walk.step) {
      octet mixed = l.nodes.mix(l.nodes.graph.backward, node, gated);
      octet term = l.bias_first ? mixed : gated(node);
      EACH_OF_OCTET(j) sums[0][j] += term[j];
      dh.store(node, walk.column, mixed);
    }
  };
  return sum_columns<1>(call, dh.rows, dh.width, add, [=] __device__(int64_t c, const float *sum) {
    if (dbias) dbias[c] = *sum;
  });
}

static bool graph_layer_backward(hm_call *call) {
  node_layer l = {};
  if (!place(call, l)) return false;
  matrix dh = scratch_matrix(call, l.x.rows, l.weight.rows);
  matrix dx = matrix_of(call->grad_in[HM_LAYER_X]);
  matrix skip = l.residual ? matrix_of(call->grad) : matrix{};
  if (!unmix(call, l, dh) ||
      !weight_gradient(call, dh, l.normed, matrix_of(call->grad_in[HM_LAYER_WEIGHT])))
    return false;
  if (!l.has_norm)
    return !dx.data || multiply(call, {plain(dh), plain(l.weight), dh.width, dx, nullptr, skip});
  matrix dnormed = scratch_matrix(call, l.x.rows, l.x.width);
  return input_gradient(call, dh, l.weight, dnormed) &&
         channel_norm_gradients(call, l.norm, l.x, dnormed, dx, skip);
}

static bool graph_layer_accepts(const hm_call *call) { return hm_width(call->in[HM_LAYER_X]) > 0; }

const hm_kernel graph_layer_kernels[] = {
    {"graph_layer", graph_layer, graph_layer_backward, graph_layer_accepts}, {}};
