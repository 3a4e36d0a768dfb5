/* Optimiser updates. A model has dozens of small weights, so consecutive calls of one op are
 * gathered into one launch, as long as they are independent and have the same settings. */
#include "kernels/optimiser.h"

#include <algorithm>
#include <vector>

#include "cuda/kernels/matrix.cuh"

enum { MOST_TENSORS = 64, SPAN = THREADS * OCTET };

struct slot {
  float *weight, *grad, *average, *buffers[2];
  int64_t count;
};

/* Each block takes a span of one slot. */
struct slot_list {
  slot slots[MOST_TENSORS];
  unsigned first_block[MOST_TENSORS + 1];
  int count;

  /* The block's slot, and this thread's first element in it. */
  __device__ const slot &own(int64_t *first) const {
    int at = 0;
    for (int step = MOST_TENSORS / 2; step > 0; step /= 2)
      if (at + step < count && first_block[at + step] <= blockIdx.x) at += step;
    *first = (int64_t)(blockIdx.x - first_block[at]) * SPAN + threadIdx.x;
    return slots[at];
  }
};

static struct {
  slot_list list;
  double attr[HM_MAX_ATTRS];
  float *shared; /* the gradients' scale, or the total of squares */
  std::vector<const hm_storage *> read, written;
} gathered;

static bool holds(const std::vector<const hm_storage *> &list, const hm_storage *storage) {
  return std::find(list.begin(), list.end(), storage) != list.end();
}

/* Notes the call's tensors, and says whether it is independent of the calls gathered so far. */
static bool note_tensors(const hm_call *call, bool updates) {
  bool independent = true;
  for (int i = updates ? 0 : 1; i < call->inputs; i++) {
    const hm_tensor *x = i == HM_UPDATE_WEIGHT ? call->out : call->in[i];
    if (!x) continue;
    bool writes = i != HM_UPDATE_GRAD && i != HM_UPDATE_SCALE;
    if (holds(gathered.written, x->storage) || (writes && holds(gathered.read, x->storage)))
      independent = false;
    (writes ? gathered.written : gathered.read).push_back(x->storage);
  }
  return independent;
}

static bool add_slot(const hm_call *call, bool (*launch_all)(), float *shared, slot added) {
  slot_list &list = gathered.list;
  bool updates = added.weight;
  if (!is_gathering(launch_all) || list.count == MOST_TENSORS || shared != gathered.shared ||
      !std::equal(call->attr, call->attr + HM_MAX_ATTRS, gathered.attr) ||
      !note_tensors(call, updates)) {
    if (!flush()) return false;
    list.count = 0;
    gathered.shared = shared;
    memcpy(gathered.attr, call->attr, sizeof call->attr);
    gathered.read.clear();
    gathered.written.assign(!updates, call->out->storage);
    note_tensors(call, updates);
  }
  list.slots[list.count] = added;
  list.first_block[list.count + 1] = list.first_block[list.count] + blocks_for(added.count, SPAN);
  list.count++;
  return gather(call, launch_all);
}

/* weight = rule(weight, grad, buffers), and the average follows it. */
template <int BUFFERS, class Rule> static bool update_gathered(Rule rule) {
  enum { AT_ONCE = 4 };
  slot_list list = gathered.list;
  const float *scale = gathered.shared;
  float rate = (float)gathered.attr[HM_UPDATE_AVERAGE_RATE];
  return launch({list.first_block[list.count]}, [=] __device__() {
    int64_t first;
    const slot s = list.own(&first);
    float factor = scale ? *scale : 1;
    for (int done = 0; done < OCTET; done += AT_ONCE, first += AT_ONCE * THREADS) {
      float weight[AT_ONCE], grad[AT_ONCE], average[AT_ONCE], buffers[AT_ONCE][BUFFERS];
      UNROLLED for (int j = 0; j < AT_ONCE; j++) {
        int64_t i = first + j * THREADS;
        if (i >= s.count) break;
        weight[j] = s.weight[i], grad[j] = s.grad[i], average[j] = s.average ? s.average[i] : 0;
        UNROLLED for (int b = 0; b < BUFFERS; b++) buffers[j][b] = s.buffers[b][i];
      }
      UNROLLED for (int j = 0; j < AT_ONCE; j++) {
        int64_t i = first + j * THREADS;
        if (i >= s.count) break;
        float moved = s.weight[i] = rule(weight[j], grad[j] * factor, buffers[j]);
        UNROLLED for (int b = 0; b < BUFFERS; b++) s.buffers[b][i] = buffers[j][b];
        if (s.average) s.average[i] = average[j] + rate * (moved - average[j]);
      }
    }
  });
}

static bool launch_sgd() {
  hm_sgd sgd = hm_sgd_of(gathered.attr);
  return update_gathered<1>([=] __device__(float weight, float grad, float *buffers) {
    return hm_sgd_update(sgd, weight, grad, buffers);
  });
}

static bool launch_adam() {
  hm_adam adam = hm_adam_of(gathered.attr);
  return update_gathered<2>([=] __device__(float weight, float grad, float *buffers) {
    return hm_adam_update(adam, weight, grad, buffers, buffers + 1);
  });
}

static bool update(const hm_call *call, bool (*launch_all)()) {
  hm_tensor *const *in = call->in;
  return add_slot(call, launch_all, floats(in[HM_UPDATE_SCALE]),
                  {floats(call->out),
                   floats(in[HM_UPDATE_GRAD]),
                   floats(in[HM_UPDATE_AVERAGE]),
                   {floats(in[HM_UPDATE_BUFFERS]), floats(in[HM_UPDATE_BUFFERS + 1])},
                   hm_count(call->out)});
}

static bool sgd(hm_call *call) { return update(call, launch_sgd); }
static bool adam(hm_call *call) { return update(call, launch_adam); }

/* Blocks take the spans in turn, and the last to finish adds up their parts. */
enum { SQUARE_PARTS = 512 };
static double *square_parts;

static bool launch_squares() {
  slot_list list = gathered.list;
  float *total = gathered.shared;
  double *parts = square_parts;
  unsigned *counter = gpu.flags->counters;
  unsigned blocks = (unsigned)hm_min(list.first_block[list.count], SQUARE_PARTS);
  return launch({blocks}, [=] __device__() {
    double squares = 0;
    for (int at = 0; at < list.count; at++) {
      const slot &s = list.slots[at];
      int64_t span = (blockIdx.x + blocks - list.first_block[at] % blocks) % blocks;
      for (int64_t first = span * SPAN + threadIdx.x; first < s.count; first += blocks * SPAN) {
        float own = 0;
        EACH_OF_OCTET(j) {
          float x = first + j * THREADS < s.count ? s.grad[first + j * THREADS] : 0;
          own += x * x;
        }
        squares += own;
      }
    }
    squares = block_sum(squares);
    if (threadIdx.x == 0) parts[blockIdx.x] = squares;
    if (!arrives_last(counter, blocks)) return;
    squares = 0;
    for (unsigned i = threadIdx.x; i < blocks; i += THREADS) squares += __ldcg(parts + i);
    squares = block_sum(squares);
    if (threadIdx.x == 0) *total = (float)(*total + squares);
  });
}

static bool add_squares(hm_call *call) {
  return (square_parts ||
          succeeded(cudaMalloc((void **)&square_parts, SQUARE_PARTS * sizeof(double)))) &&
         add_slot(call, launch_squares, floats(call->out),
                  {nullptr, floats(call->in[1]), nullptr, {}, hm_count(call->in[1])});
}

const hm_kernel optimiser_kernels[] = {
    {"sgd", sgd}, {"adam", adam}, {"add_squares", add_squares}, {}};
