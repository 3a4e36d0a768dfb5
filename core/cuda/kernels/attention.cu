/* Attention that never stores its scores (Dao, 2023). A warp keeps 16 rows of one head in
 * registers, and the rows of the other side pass through shared memory. */
#include "cuda/kernels/attention.cuh"

#include "cuda/kernels/tiles.cuh"

enum { CHUNK = 128, LARGEST_HEAD = 128 };

/* One head's part of a matrix. Outside it, zeros are read and nothing is written. SIZE is the
 * head's size, padded. */
template <int SIZE> struct head_rows {
  enum { TILES = SIZE / TILE, STRIDE = SIZE + ROW_PAD };
  uint16_t *data;
  int stride, rows, size;

  /* `part` is 0, 1 or 2 for the queries, keys or values of qkv. */
  __device__ head_rows(const attention &a, const matrix &x, int rows_each, int part = 0)
      : stride((int)x.stride), rows(rows_each), size(a.size) {
    int64_t sample = blockIdx.x / a.heads, head = blockIdx.x % a.heads;
    data = (uint16_t *)x.data + sample * rows_each * stride + (part * a.heads + head) * size;
  }

  __device__ uint32_t *pair(int top, int t, int p) const {
    int row = top + pair_row(p), column = t * TILE + pair_column(p);
    return row < rows && column < size ? (uint32_t *)(data + (int64_t)row * stride + column)
                                       : nullptr;
  }

  __device__ void load(tile (&x)[TILES], int top) const {
    UNROLLED for (int t = 0; t < TILES; t++) EACH_PAIR(p) {
      x[t].pairs[p] = pair(top, t, p) ? *pair(top, t, p) : 0;
    }
  }

  __device__ void store(tile_sums (&x)[TILES], int top) const {
    UNROLLED for (int t = 0; t < TILES; t++) EACH_PAIR(p) {
      if (pair(top, t, p)) *pair(top, t, p) = x[t].rounded().pairs[p];
    }
  }

  __device__ uint4 octet_at(int row, int column) const {
    if (row >= rows || column >= size) return make_uint4(0, 0, 0, 0);
    return *(const uint4 *)(data + (int64_t)row * stride + column);
  }

  /* The block copies `count` rows of two matrices to shared memory. */
  __device__ void stage_with(const head_rows &other, uint16_t *own_to, uint16_t *other_to, int top,
                             int count) const {
    _Pragma("unroll 4") for (int i = threadIdx.x; i < count * (SIZE / OCTET); i += blockDim.x) {
      int row = i / (SIZE / OCTET), column = i % (SIZE / OCTET) * OCTET;
      uint4 a = octet_at(top + row, column), b = other.octet_at(top + row, column);
      *(uint4 *)(own_to + row * STRIDE + column) = a;
      *(uint4 *)(other_to + row * STRIDE + column) = b;
    }
  }

  /* own staged^T, for 16 staged rows. */
  __device__ static tile_sums scores(const tile (&own)[TILES], const uint16_t *staged) {
    tile_sums s = {};
    UNROLLED for (int t = 0; t < TILES; t++)
        add_product(s, own[t], right_tile<true>(staged + t * TILE, STRIDE));
    return s;
  }

  /* sums += weights staged */
  __device__ static void mix(tile_sums (&sums)[TILES], tile weights, const uint16_t *staged) {
    UNROLLED for (int t = 0; t < TILES; t++)
        add_product(sums[t], weights, right_tile<false>(staged + t * TILE, STRIDE));
  }
};

HM_INLINE int chunk_rows(int rows) { return rows < CHUNK ? (int)round_up(rows, TILE) : CHUNK; }

template <int SIZE> static grid grid_for(const attention &a, int own_rows, unsigned sides) {
  return {dim3(a.batch * a.heads, blocks_for(own_rows, CHUNK), sides),
          2 * chunk_rows(a.tokens) * (SIZE + ROW_PAD) * sizeof(uint16_t),
          chunk_rows(a.tokens) / TILE * WARP};
}

template <int SIZE> __device__ static void attend_rows(const attention &a) {
  using head = head_rows<SIZE>;
  head keys(a, a.qkv, a.tokens, 1), values(a, a.qkv, a.tokens, 2);
  uint16_t *k = (uint16_t *)shared_memory(), *v = k + chunk_rows(a.tokens) * head::STRIDE;
  int top = blockIdx.y * CHUNK + warp_number() * TILE;
  float scale = rsqrtf((float)a.size), most[] = {-INFINITY, -INFINITY}, total[2] = {};
  tile q[head::TILES];
  tile_sums out[head::TILES] = {};
  head(a, a.qkv, a.tokens).load(q, top);
  for (int first = 0; first < a.tokens; first += CHUNK) {
    int count = chunk_rows(a.tokens - first);
    __syncthreads();
    keys.stage_with(values, k, v, first, count);
    __syncthreads();
    for (int at = 0; at < count && top < a.queries; at += TILE) {
      tile_sums s = head::scores(q, k + at * head::STRIDE);
      float now[] = {most[0], most[1]}, fade[2];
      EACH_PAIR(p) UNROLLED for (int e = 0; e < 2; e++) {
        s.at(p, e) = first + at + pair_column(p) + e < a.tokens ? s.at(p, e) * scale : -INFINITY;
        now[p % 2] = fmaxf(now[p % 2], s.at(p, e));
      }
      UNROLLED for (int r = 0; r < 2; r++) {
        now[r] = across_row(now[r], larger());
        fade[r] = __expf(most[r] - now[r]);
        most[r] = now[r], total[r] *= fade[r];
      }
      EACH_PAIR(p) UNROLLED for (int e = 0; e < 2; e++) {
        total[p % 2] += s.at(p, e) = __expf(s.at(p, e) - now[p % 2]);
        UNROLLED for (int t = 0; t < head::TILES; t++) out[t].at(p, e) *= fade[p % 2];
      }
      head::mix(out, s.rounded(), v + at * head::STRIDE);
    }
  }
  UNROLLED for (int r = 0; r < 2; r++) {
    total[r] = across_row(total[r], plus());
    if (top + pair_row(r) < a.queries && pair_column(0) == 0)
      a.log_sums[(int64_t)blockIdx.x * a.queries + top + pair_row(r)] = most[r] + logf(total[r]);
    total[r] = 1 / total[r];
  }
  UNROLLED for (int t = 0; t < head::TILES; t++) EACH_PAIR(p) {
    out[t].at(p, 0) *= total[p % 2], out[t].at(p, 1) *= total[p % 2];
  }
  head(a, a.out, a.queries).store(out, top);
}

/* With P the shares and dS = P (dout v^T - dout . out) / sqrt(size):
 *   dq = dS k,  dk = dS^T q,  dv = P^T dout.
 * Blocks that own queries find the first. Blocks that own keys do the same sums transposed. */
template <int SIZE, bool OWNS_KEYS>
__device__ static void gradient_rows(const attention &a, const matrix &dout, const matrix &dqkv,
                                     float2 *of_query) {
  using head = head_rows<SIZE>;
  head queries(a, a.qkv, a.tokens), keys(a, a.qkv, a.tokens, 1), values(a, a.qkv, a.tokens, 2);
  head grads(a, dout, a.queries), out(a, a.out, a.queries);
  uint16_t *scorers = (uint16_t *)shared_memory();
  uint16_t *carriers = scorers + chunk_rows(a.tokens) * head::STRIDE;
  int top = blockIdx.y * CHUNK + warp_number() * TILE, others = OWNS_KEYS ? a.queries : a.tokens;
  float scale = rsqrtf((float)a.size);
  tile scorer[head::TILES], carrier[head::TILES];
  tile_sums dscorer[head::TILES] = {}, dvalues[head::TILES] = {};
  (OWNS_KEYS ? keys : queries).load(scorer, top);
  (OWNS_KEYS ? values : grads).load(carrier, top);
  for (int first = 0; first < others; first += CHUNK) {
    int count = chunk_rows(others - first);
    __syncthreads();
    (OWNS_KEYS ? queries : keys)
        .stage_with(OWNS_KEYS ? grads : values, scorers, carriers, first, count);
    if (OWNS_KEYS || first == 0) { /* two threads a query: its log-sum, and dout . out */
      int query = (OWNS_KEYS ? first : blockIdx.y * CHUNK) + threadIdx.x / 2;
      float along = 0;
      UNROLLED for (int column = threadIdx.x % 2 * OCTET, t = 0; t < head::TILES; t++) {
        octet g = unpack(grads.octet_at(query, column + t * TILE));
        octet o = unpack(out.octet_at(query, column + t * TILE));
        EACH_OF_OCTET(j) along += g[j] * o[j];
      }
      along = across_lanes(along, plus(), 1, 2);
      float log_sum =
          query < a.queries ? a.log_sums[(int64_t)blockIdx.x * a.queries + query] : INFINITY;
      if (threadIdx.x % 2 == 0) of_query[threadIdx.x / 2] = make_float2(log_sum, along);
    }
    __syncthreads();
    for (int at = 0; at < count && top < (OWNS_KEYS ? a.tokens : a.queries); at += TILE) {
      tile_sums shares = head::scores(scorer, scorers + at * head::STRIDE);
      tile_sums ds = head::scores(carrier, carriers + at * head::STRIDE);
      EACH_PAIR(p) UNROLLED for (int e = 0; e < 2; e++) {
        int other = at + pair_column(p) + e;
        float2 query = of_query[OWNS_KEYS ? other : warp_number() * TILE + pair_row(p)];
        shares.at(p, e) = first + other < others ? __expf(shares.at(p, e) * scale - query.x) : 0;
        ds.at(p, e) = shares.at(p, e) * (ds.at(p, e) - query.y) * scale;
      }
      head::mix(dscorer, ds.rounded(), scorers + at * head::STRIDE);
      if (OWNS_KEYS) head::mix(dvalues, shares.rounded(), carriers + at * head::STRIDE);
    }
  }
  head(a, dqkv, a.tokens, OWNS_KEYS).store(dscorer, top);
  if (OWNS_KEYS) head(a, dqkv, a.tokens, 2).store(dvalues, top);
}

/* Backward if there is a `dout`. */
template <int SIZE> static bool run_heads(attention a, matrix dout, matrix dqkv) {
  enum { LEAST_BLOCKS = SIZE <= 64 ? 2 : 1 };
  if (!dout.data)
    return launch<THREADS, LEAST_BLOCKS>(grid_for<SIZE>(a, a.queries, 1),
                                         [=] __device__() { attend_rows<SIZE>(a); });
  return launch<THREADS, LEAST_BLOCKS>(grid_for<SIZE>(a, a.tokens, 2), [=] __device__() {
    __shared__ float2 of_query[CHUNK];
    if (blockIdx.z == 0) gradient_rows<SIZE, true>(a, dout, dqkv, of_query);
    else gradient_rows<SIZE, false>(a, dout, dqkv, of_query);
  });
}

bool attention_gradient(const attention &a, matrix dout, matrix dqkv) {
  if (a.size <= 16) return run_heads<16>(a, dout, dqkv);
  return a.size <= 64 ? run_heads<64>(a, dout, dqkv) : run_heads<LARGEST_HEAD>(a, dout, dqkv);
}

bool attend(const attention &a) { return attention_gradient(a, {}, {}); }

bool attention_takes(const hm_call *call, int64_t width, double heads) {
  int64_t size = width / (int64_t)heads;
  return may_round(call) && size % OCTET == 0 && size <= LARGEST_HEAD;
}

static bool place(hm_call *call, attention &a) {
  return place_saved(
      call, [&](arena &saved) { a = attention(call->in[0], call->out, call->attr[0], saved); });
}

static bool self_attention(hm_call *call) {
  attention a;
  return place(call, a) && convert(a.qkv, matrix_of(call->in[0])) && attend(a) &&
         convert(matrix_of(call->out), a.out);
}

static bool self_attention_backward(hm_call *call) {
  attention a;
  if (!place(call, a)) return false;
  matrix dout = scratch_matrix(call, a.out.rows, a.out.width, true);
  return convert(dout, matrix_of(call->grad)) &&
         attention_gradient(a, dout, result_matrix(call->grad_in[0], true));
}

static bool self_attention_accepts(const hm_call *call) {
  return attention_takes(call, call->in[0]->size[2] / 3, call->attr[0]);
}

const hm_kernel attention_kernels[] = {
    {"self_attention", self_attention, self_attention_backward, self_attention_accepts}, {}};
