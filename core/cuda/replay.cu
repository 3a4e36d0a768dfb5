/* The pool hands out large buffers in the order of their addresses, so a training step soon uses
 * the same ones as the step before it, and a recording stays good. */
#include "cuda/replay.cuh"

#include <algorithm>

#include "cuda/plans.cuh"

enum { MOST_BUFFERS = 8, RUNS_BEFORE_RECORDING = 2 };

struct replay_key {
  const void *op, *inputs[HM_MAX_INPUTS], *buffers[MOST_BUFFERS];
  int64_t widths[HM_MAX_INPUTS], counts[HM_MAX_INPUTS], batch;
  double attr[HM_MAX_ATTRS];
};

struct recording {
  int runs = 0;
  cudaGraphExec_t graph = nullptr;

  ~recording() {
    if (graph) cudaGraphExecDestroy(graph);
  }
};

static struct {
  cudaStream_t stream;
  cudaEvent_t turn;
  bool recording, used, active;
} side;

bool is_aside() { return side.active; }

static bool follow(cudaStream_t follower, cudaStream_t leader) {
  return succeeded(cudaEventRecord(side.turn, leader)) &&
         succeeded(cudaStreamWaitEvent(follower, side.turn, 0));
}

bool aside(const std::function<bool()> &launches) {
  if (!side.recording) return launches();
  if (!follow(side.stream, gpu.stream)) return false;
  std::swap(side.stream, gpu.stream);
  side.used = side.active = true;
  bool ok = launches();
  side.active = false;
  std::swap(side.stream, gpu.stream);
  return ok;
}

static bool record(recording &made, const std::function<bool()> &launches) {
  if (!side.stream && !(succeeded(cudaEventCreateWithFlags(&side.turn, cudaEventDisableTiming)) &&
                        succeeded(cudaStreamCreateWithFlags(&side.stream, cudaStreamNonBlocking))))
    return false;
  if (!succeeded(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeRelaxed))) return false;
  side.recording = true, side.used = false;
  bool ok = launches();
  side.recording = false;
  if (side.used) ok &= follow(gpu.stream, side.stream);
  cudaGraph_t graph = nullptr;
  ok = succeeded(cudaStreamEndCapture(gpu.stream, &graph)) && ok &&
       succeeded(cudaGraphInstantiate(&made.graph, graph, 0));
  if (graph) cudaGraphDestroy(graph);
  return ok;
}

bool replay(const hm_call *call, std::initializer_list<const void *> buffers,
            const std::function<bool()> &launches) {
  if (!flush()) return false;
  replay_key key = {call->op};
  for (int i = 0; i < call->inputs; i++) {
    key.inputs[i] = hm_data(call->in[i]);
    key.widths[i] = hm_width(call->in[i]), key.counts[i] = hm_count(call->in[i]);
  }
  key.batch = call->in[0]->size[0];
  std::copy(buffers.begin(), buffers.end(), key.buffers);
  std::copy(call->attr, call->attr + HM_MAX_ATTRS, key.attr);
  recording *known = plan_for<recording>(key, [](recording &) { return true; });
  if (!known->graph && known->runs++ < RUNS_BEFORE_RECORDING) return launches();
  return (known->graph || record(*known, launches)) &&
         succeeded(cudaGraphLaunch(known->graph, gpu.stream));
}
