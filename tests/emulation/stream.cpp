/* The device and its queue. Work runs when it is queued, so that ASan sees the pool's buffers as
 * they are at that point of the stream. Copies of pinned memory still act as if they ran later: a
 * source must not change, and a destination is not filled, until the host has waited. */
#include <cuda_runtime.h>
#include <stdlib.h>

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "machine.h"

using namespace emulation;

/* In a capture, the work of every other stream is put off until the capturing one waits for it. */
struct emulated_stream {
  std::vector<std::shared_ptr<work>> put_off;
};

struct emulated_event {
  uint64_t copies_before;
  cudaStream_t stream;
};

struct emulated_graph {
  std::vector<std::shared_ptr<work>> nodes;
};

namespace {

struct pinned_copy {
  void *host;
  bool is_download;
  std::vector<char> bytes;
};

std::deque<pinned_copy> unfinished;
uint64_t finished_copies;
std::deque<emulated_event> events;
std::map<const void *, size_t> allowed_shared_bytes;
std::deque<emulated_stream> streams;
emulated_graph *capture;
cudaStream_t capturing;

void finish_copies(uint64_t count) {
  require(!capture, "the host waits during a graph's capture");
  for (; finished_copies < count; finished_copies++, unfinished.pop_front()) {
    const pinned_copy &copy = unfinished.front();
    if (copy.is_download) memcpy(copy.host, copy.bytes.data(), copy.bytes.size());
    require(!memcmp(copy.host, copy.bytes.data(), copy.bytes.size()),
            "pinned memory changed before the host had waited for its copy");
  }
}

void copy_now(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  if (kind != cudaMemcpyHostToDevice) require_device(from, bytes);
  if (kind != cudaMemcpyDeviceToHost) require_device(to, bytes);
  void *host = kind == cudaMemcpyDeviceToHost ? to : (void *)from;
  if (is_pinned(host))
    unfinished.push_back({host, host == to, {(const char *)from, (const char *)from + bytes}});
  if (is_pinned(to)) memset(to, 0xff, bytes);
  else memcpy(to, from, bytes);
}

int setting(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

} // namespace

void emulation::wait_for_all() {
  hm_emulated.waits++;
  finish_copies(finished_copies + unfinished.size());
}

void emulation::submit(cudaStream_t stream, work *queued) {
  std::shared_ptr<work> owned(queued);
  require(stream, "work on the default stream");
  if (capture) return (stream == capturing ? capture->nodes : stream->put_off).push_back(owned);
  require(stream == &streams[0], "outside a graph, only one stream is emulated");
  hm_emulated.launches++;
  open_device_memory(true);
  owned->run();
  open_device_memory(false);
}

cudaError_t emulation::launch(const cudaLaunchConfig_t &config, const void *kernel, work *thread) {
  std::shared_ptr<work> owned(thread);
  dim3 blocks = config.gridDim, threads = config.blockDim;
  size_t shared_bytes = config.dynamicSmemBytes;
  if (blocks.x - 1 >= INT32_MAX || blocks.y - 1 >= 65535 || blocks.z - 1 >= 65535 ||
      threads.x - 1 >= 1024 || shared_bytes > max(allowed_shared_bytes[kernel], 48u << 10))
    return cudaErrorInvalidConfiguration;
  on_device(config.stream, [=] { run_grid(blocks, threads, shared_bytes, *owned); });
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
  *version = setting("HALFMOON_EMULATED_DRIVER", CUDART_VERSION);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = setting("HALFMOON_EMULATED_DEVICES", 1);
  return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  int capability = setting("HALFMOON_EMULATED_SM", 90);
  size_t shared_bytes = capability >= 90 ? SHARED_BYTES : capability >= 80 ? 99 << 10 : 64 << 10;
  *properties = {"emulated GPU",  capability / 10,
                 capability % 10, setting("HALFMOON_EMULATED_PROCESSORS", 4),
                 shared_bytes,    MEMORY_BYTES};
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) {
  const char *texts[] = {"no error", "out of memory", "invalid configuration argument",
                         "no CUDA-capable device is detected"};
  return texts[error];
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
  attributes->ptxVersion = setting("HALFMOON_EMULATED_SM", 90);
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute, int value) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  if ((size_t)value > device.sharedMemPerBlockOptin) return cudaErrorInvalidConfiguration;
  allowed_shared_bytes[kernel] = value;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  require(kind == cudaMemcpyDeviceToDevice || is_pinned(to) || is_pinned(from) || !capture,
          "a graph copies pageable memory");
  if (bytes) on_device(stream, [=] { copy_now(to, from, bytes, kind); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *data, int value, size_t bytes, cudaStream_t stream) {
  on_device(stream, [=] {
    require_device(data, bytes);
    memset(data, value, bytes);
  });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
  *stream = &streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t) {
  wait_for_all();
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
  *event = &events.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {finished_copies + unfinished.size(), stream};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  finish_copies(event->copies_before);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (!capture || stream != capturing) return cudaSuccess;
  for (const auto &node : event->stream->put_off) capture->nodes.push_back(node);
  event->stream->put_off.clear();
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  require(!capture, "a capture begins inside another");
  capture = new emulated_graph;
  capturing = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *graph) {
  for (const emulated_stream &other : streams)
    require(other.put_off.empty(), "a capture ends before it has joined another stream");
  *graph = capture;
  capture = nullptr;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned long long) {
  *ready = new emulated_graph(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  on_device(stream, [=] {
    for (const auto &node : ready->nodes) node->run();
  });
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) { return cudaGraphDestroy(ready); }
