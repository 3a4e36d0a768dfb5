/* Every layer of a model meets the same graphs, so the last batch's reversed arcs are kept. */
#include "cuda/kernels/arcs.cuh"

extern "C" {
#include "tensor/ops/sparse.h"
}

/* A block takes a graph. Atomics count the arcs into each node and list them in any order; each arc
 * then finds its rank in that list, so the result is always the same. */
static bool reverse(const hm_call *call, arcs forward, int32_t *offsets, int32_t *sources) {
  enum { TEAM = 64 };
  runs graphs(call->in[HM_LAYER_STARTS], forward.lists.count);
  int32_t *counts = scratch<int32_t>(call, forward.lists.count);
  int32_t *slots = scratch<int32_t>(call, forward.lists.total);
  int32_t *unordered = scratch<int32_t>(call, forward.lists.total);
  objection stray(call, "neighbour %.0f is outside graph %.0f, whose nodes are %.0f..%.0f");
  CHECK_RUNS("starts", call, graphs);
  CHECK_RUNS("offsets", call, forward.lists);
  return launch<TEAM>({(unsigned)graphs.count}, [=] __device__() {
    if (__syncthreads_or(__ldcg(stray.faulted))) return;
    span own = graphs[blockIdx.x];
    auto each_arc = [&](auto use) {
      __syncthreads();
      for (int node = own.first + threadIdx.x; node < own.end; node += TEAM)
        for (int arc = forward.lists.start(node); arc < forward.lists.start(node + 1); arc++) {
          int32_t to = forward.nodes[arc];
          if (to > own.first && to <= own.end) use(node, arc, to - 1);
          else stray.raise(to, blockIdx.x + 1, own.first + 1, own.end);
        }
      __syncthreads();
    };
    for (int node = own.first + threadIdx.x; node < own.end; node += TEAM) counts[node] = 0;
    each_arc([&](int, int arc, int to) { slots[arc] = atomicAdd(counts + to, 1); });
    int placed = forward.lists.start(own.first);
    for (int first = own.first; first < own.end; first += TEAM) {
      int node = first + threadIdx.x, count = node < own.end ? counts[node] : 0;
      int end = running_sum(count, placed);
      if (node < own.end) offsets[node] = end - count + 1;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) offsets[graphs.total] = forward.lists.total + 1;
    each_arc([&](int, int arc, int to) { unordered[offsets[to] - 1 + slots[arc]] = arc; });
    each_arc([&](int node, int arc, int to) {
      int first = offsets[to] - 1, rank = 0;
      for (int i = 0; i < counts[to]; i++) rank += unordered[first + i] < arc;
      sources[first + rank] = node + 1;
    });
  });
}

/* Holding a reference keeps the storage from being reused for other elements. */
struct held_tensor {
  hm_storage *storage;
  uint64_t version;
  int64_t offset, count;

  bool is(const hm_tensor *x) const {
    return storage == x->storage && version == storage->version && offset == x->offset &&
           count == hm_count(x);
  }

  void hold(const hm_tensor *x) {
    x->storage->references++;
    hm_storage_release(storage);
    *this = {x->storage, x->storage->version, x->offset, hm_count(x)};
  }
};

both_ways arcs_of(const hm_call *call) {
  static held_tensor known[3];
  static hm_storage *reversed;
  static int faults_then;
  hm_tensor *const *in = call->in + HM_LAYER_STARTS;
  const hm_tensor *neighbours = call->in[HM_LAYER_NEIGHBOURS];
  arcs forward = {runs(call->in[HM_LAYER_OFFSETS], hm_count(neighbours)), integers(neighbours)};
  int64_t offset_count = forward.lists.count + 1;
  if (!reversed || faults_then != gpu.faults_reported || !known[0].is(in[0]) ||
      !known[1].is(in[1]) || !known[2].is(in[2])) {
    for (int i = 0; i < 3; i++) known[i].hold(in[i]);
    faults_then = gpu.faults_reported;
    hm_storage_release(reversed);
    reversed = hm_storage_new(HM_CUDA, (offset_count + forward.lists.total) * sizeof(int32_t));
    int32_t *offsets = reversed ? (int32_t *)reversed->data : nullptr;
    if (!reversed || !reverse(call, forward, offsets, offsets + offset_count)) {
      faults_then = -1;
      return {};
    }
  }
  arcs backward = forward;
  backward.lists.offsets = (int32_t *)reversed->data;
  backward.nodes = backward.lists.offsets + offset_count;
  return {forward, backward};
}
