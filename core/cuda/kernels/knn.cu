/* Exact nearest neighbours by inner product, in f32. A warp scores 8 queries against 256 rows at a
 * time, and the few scores that beat a query's worst go into its sorted list. Memory is linear in
 * the number of rows. */
#include <numeric>

#include "cuda/kernels/matrix.cuh"

enum { QUERIES = THREADS / WARP * OCTET, CANDIDATES = WARP * OCTET, DEPTH = 32 };

/* Larger is better: the score, then the earlier row. 0 is an empty place. */
__device__ static uint64_t entry_of(float score, int64_t row) {
  return (uint64_t)hm_order_key(score) << 32 | (uint32_t)~row;
}

/* The warp puts each lane's offer, unless that is 0, into the list. Returns the score to reach. */
__device__ __noinline__ static float insert(uint64_t *list, int k, uint64_t offer) {
  for (unsigned left = __ballot_sync(WHOLE_WARP, offer != 0); left; left &= left - 1) {
    uint64_t entry = __shfl_sync(WHOLE_WARP, offer, __ffs((int)left) - 1);
    for (int top = (k - 1) / WARP * WARP; top >= 0; top -= WARP) {
      int at = top + lane_number();
      uint64_t own = at < k ? list[at] : UINT64_MAX;
      uint64_t before = at < k && at > 0 ? list[at - 1] : UINT64_MAX;
      bool goes_on = __ballot_sync(WHOLE_WARP, before < entry) & 1;
      __syncwarp();
      if (own < entry) list[at] = before < entry ? before : entry;
      __syncwarp();
      if (!goes_on) break;
    }
  }
  uint64_t worst = list[k - 1];
  return worst ? hm_from_order_key((uint32_t)(worst >> 32)) : -INFINITY;
}

struct search {
  const float *columns; /* z transposed: [depth, padded], with zeros for padding */
  int64_t rows, padded, depth;
  int64_t hop; /* between the groups of candidates visited, so sorted data is no worst case */
  int k;
  uint64_t *lists;
  int32_t *out;

  template <int COUNT> __device__ void stage(float (*to)[COUNT], int64_t d, int64_t first) const {
    UNROLLED for (int i = 0; i < DEPTH * COUNT / 4; i += THREADS) {
      int at = (i + (int)threadIdx.x) * 4;
      *(float4 *)&to[at / COUNT][at % COUNT] =
          *(const float4 *)(columns + (d + at / COUNT) * padded + first + at % COUNT);
    }
  }
};

/* A lane's candidates are two runs of four, so that a warp's loads touch each bank once. */
__device__ static int candidate_of(int c) {
  return c / 4 * (CANDIDATES / 2) + lane_number() * 4 + c % 4;
}

__device__ static void score_group(const search &s, int64_t first, octet (&scores)[OCTET]) {
  __shared__ __align__(16) float queries[DEPTH][QUERIES], candidates[DEPTH][CANDIDATES];
  for (int64_t from = 0; from < s.depth; from += DEPTH) {
    __syncthreads();
    s.stage(queries, from, (int64_t)blockIdx.x * QUERIES);
    s.stage(candidates, from, first);
    __syncthreads();
    _Pragma("unroll 8") for (int d = 0; d < DEPTH; d++) {
      auto eight = [](const float *low, const float *high) {
        float4 a = *(const float4 *)low, b = *(const float4 *)high;
        return octet{{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
      };
      const float *own = &queries[d][warp_number() * OCTET];
      octet query = eight(own, own + 4);
      octet candidate = eight(&candidates[d][candidate_of(0)], &candidates[d][candidate_of(4)]);
      EACH_OF_OCTET(q) EACH_OF_OCTET(c) scores[q][c] += query[q] * candidate[c];
    }
  }
}

__device__ static void search_all(const search &s) {
  int64_t top = (int64_t)blockIdx.x * QUERIES + warp_number() * OCTET;
  int64_t own_queries = max(min(s.rows - top, (int64_t)OCTET), (int64_t)0);
  octet worst;
  EACH_OF_OCTET(q) worst[q] = q < own_queries ? -INFINITY : INFINITY;
  for (int64_t i = lane_number(); i < own_queries * s.k; i += WARP) s.lists[top * s.k + i] = 0;
  int64_t first = top / CANDIDATES * CANDIDATES;
  for (int64_t seen = 0; seen < s.padded; seen += CANDIDATES) {
    octet scores[OCTET] = {};
    score_group(s, first, scores);
    EACH_OF_OCTET(q) {
      float best = scores[q][0];
      EACH_OF_OCTET(c) best = fmaxf(best, scores[q][c]);
      if (!__ballot_sync(WHOLE_WARP, best > worst[q])) continue;
      EACH_OF_OCTET(c) {
        int64_t row = first + candidate_of(c);
        bool better = scores[q][c] > worst[q] && row < s.rows && row != top + q;
        if (__ballot_sync(WHOLE_WARP, better))
          worst[q] =
              insert(s.lists + (top + q) * s.k, s.k, better ? entry_of(scores[q][c], row) : 0);
      }
    }
    first += s.hop * CANDIDATES;
    if (first >= s.padded) first -= s.padded;
  }
  __syncwarp();
  for (int64_t i = top * s.k + lane_number(); i < (top + own_queries) * s.k; i += WARP)
    s.out[i] = (int32_t) ~(uint32_t)s.lists[i] + 1;
}

static bool knn(hm_call *call) {
  const float *z = floats(call->in[0]);
  int64_t rows = call->in[0]->size[0], width = call->in[0]->size[1], k = call->out->size[1];
  int64_t padded = round_up(rows, CANDIDATES), depth = round_up(width, DEPTH);
  int64_t groups = padded / CANDIDATES, hop = (int64_t)(0.618 * (double)groups);
  while (std::gcd(hop, groups) != 1) hop++;
  float *columns = scratch<float>(call, depth * padded);
  search s = {columns,
              rows,
              padded,
              depth,
              hop,
              (int)k,
              scratch<uint64_t>(call, rows * k),
              integers(call->out)};
  objection unfit(call, "row %.0f is not finite, or is too long to multiply");
  for_each(padded, [=] __device__(int64_t row) {
    float squares = 0;
    for (int64_t d = 0; d < depth; d++) {
      float x = columns[d * padded + row] = row < rows && d < width ? z[row * width + d] : 0;
      squares += x * x;
    }
    if (!(squares < 1e37F)) unfit.raise((double)row + 1);
  });
  return launch<THREADS, 2>({blocks_for(rows, QUERIES)}, [=] __device__() { search_all(s); });
}

const hm_kernel knn_kernels[] = {{"knn", knn}, {}};
