/* The supervised contrastive loss. A block takes a row and makes its similarities as it goes, so
 * memory is linear in the batch. */
#include "cuda/kernels/matrix.cuh"

struct contrast {
  matrix z;
  const int32_t *labels;
  float sharpness; /* 1 / temperature */
  float2 *saved;   /* each row's logsumexp over the others, and its number of positives */

  explicit contrast(const hm_call *call)
      : z(matrix_of(call->in[0])), labels(integers(call->in[1])),
        sharpness((float)(1 / call->attr[0])), saved((float2 *)hm_data(call->saved)) {}

  __device__ bool pairs(int64_t i, int64_t j) const {
    return j < z.rows && j != i && labels[i] > 0 && labels[j] > 0;
  }

  __device__ float similarity(int64_t i, int64_t j) const {
    float total = 0;
    for (int64_t column = 0; column < z.width; column += OCTET) {
      octet a = z.load(i, column), b = z.load(j, column);
      EACH_OF_OCTET(e) total += a[e] * b[e];
    }
    return total * sharpness;
  }
};

static bool contrastive(hm_call *call) {
  hm_save(call, hm_count(call->out) * sizeof(float2));
  contrast c(call);
  float *loss = floats(call->out);
  return launch({(unsigned)c.z.rows}, [=] __device__() {
    int64_t i = blockIdx.x;
    float most = -1e30F, total = 0, pull = 0, positives = 0;
    for (int64_t j = threadIdx.x; j < c.z.rows; j += THREADS) {
      if (!c.pairs(i, j)) continue;
      float s = c.similarity(i, j), now = fmaxf(most, s);
      total = total * hm_exp_negative(most - now) + hm_exp_negative(s - now);
      most = now;
      if (c.labels[j] == c.labels[i]) pull += s, positives++;
    }
    float overall = across_block(most, larger());
    float log_sum = logf(block_sum(total * hm_exp_negative(most - overall)));
    pull = block_sum(pull), positives = block_sum(positives);
    if (threadIdx.x > 0) return;
    c.saved[i] = make_float2(overall + log_sum, positives);
    loss[i] = positives > 0 ? (overall - pull / positives) + log_sum : 0;
  });
}

/* dz_i = sum over j of (G_ij + G_ji) z_j / temperature, where
 * G_ij = g_i (softmax_ij - [j is a positive of i] / positives_i). */
static bool contrastive_backward(hm_call *call) {
  contrast c(call);
  const float *grad = floats(call->grad), *z = floats(call->in[0]);
  float *dz = floats(call->grad_in[0]);
  return launch({(unsigned)c.z.rows}, [=] __device__() {
    __shared__ float shares[THREADS];
    int64_t i = blockIdx.x;
    int width = (int)c.z.width, teams = THREADS / width;
    int d = (int)threadIdx.x % width, team = (int)threadIdx.x / width;
    float total = 0;
    for (int64_t first = 0; first < c.z.rows; first += THREADS) {
      int64_t j = first + threadIdx.x;
      auto share = [&](int64_t row, float s) {
        float2 own = c.saved[row];
        float pull = c.labels[i] == c.labels[j] ? 1 / own.y : 0;
        return own.y > 0 ? grad[row] * (hm_exp_negative(s - own.x) - pull) : 0;
      };
      float s = c.pairs(i, j) ? c.similarity(i, j) : 0;
      shares[threadIdx.x] = c.pairs(i, j) ? share(i, s) + share(j, s) : 0;
      __syncthreads();
      int count = team < teams ? (int)min(c.z.rows - first, (int64_t)THREADS) : 0;
      _Pragma("unroll 8") for (int at = team; at < count; at += teams) {
        float term = shares[at] * z[(first + at) * width + d];
        total += shares[at] != 0 ? term : 0;
      }
      __syncthreads();
    }
    shares[threadIdx.x] = total;
    __syncthreads();
    if (team > 0) return;
    for (int other = 1; other < teams; other++) total += shares[other * width + d];
    dz[i * width + d] = total * c.sharpness;
  });
}

static bool contrastive_accepts(const hm_call *call) {
  return !call->attr[1] && call->in[0]->size[1] > 0 && call->in[0]->size[1] <= THREADS;
}

const hm_kernel contrastive_kernels[] = {
    {"contrastive", contrastive, contrastive_backward, contrastive_accepts}, {}};
