/* The CUDA backend: opening the device, memory, copies and waiting. */
#include <stdio.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "cuda/kernels/matrix.cuh"

device_state gpu;

bool succeeded(cudaError_t status) {
  if (status == cudaSuccess) return true;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) return HM_FAIL("out of memory on the GPU");
  return HM_FAIL("CUDA: %s", cudaGetErrorString(status));
}

static bool (*launch_gathered)();
static std::vector<hm_storage *> &kept = *new std::vector<hm_storage *>;

bool is_gathering(bool (*launch_all)()) { return launch_gathered == launch_all; }

bool gather(const hm_call *call, bool (*launch_all)()) {
  launch_gathered = launch_all;
  for (int i = 0; i <= call->inputs; i++)
    if (const hm_tensor *x = i < call->inputs ? call->in[i] : call->out) {
      x->storage->references++;
      kept.push_back(x->storage);
    }
  return true;
}

bool flush() {
  if (hm_failed() || !launch_gathered) return !hm_failed();
  bool ok = std::exchange(launch_gathered, nullptr)();
  for (hm_storage *storage : kept) hm_storage_release(storage);
  kept.clear();
  return ok;
}

static void *allocate(size_t bytes) {
  void *data;
  if (cudaMalloc(&data, bytes) == cudaSuccess) return data;
  cudaGetLastError();
  return nullptr;
}

static void release(void *data) { cudaFree(data); }

static bool copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return flush() && (bytes == 0 || succeeded(cudaMemcpyAsync(to, from, bytes, kind, gpu.stream)));
}

/* Uploads pass through a ring of pinned pages, so the host goes on while they travel. It waits only
 * on coming round to a page that the device has not read yet. */
enum : size_t { PAGES = 4, PAGE_BYTES = 4 << 20 };
static struct {
  char *memory;
  cudaEvent_t read[PAGES];
  size_t page, used;
} ring;

static bool turn_page() {
  if (!succeeded(cudaEventRecord(ring.read[ring.page], gpu.stream))) return false;
  ring.page = (ring.page + 1) % PAGES;
  ring.used = 0;
  return succeeded(cudaEventSynchronize(ring.read[ring.page]));
}

static bool upload(void *device, const void *host, size_t bytes) {
  for (size_t done = 0, part; done < bytes; done += part) {
    part = hm_min(bytes - done, PAGE_BYTES);
    if (ring.used + part > PAGE_BYTES && !turn_page()) return false;
    char *staged = ring.memory + ring.page * PAGE_BYTES + ring.used;
    ring.used += round_up(part, 256);
    memcpy(staged, (const char *)host + done, part);
    if (!copy((char *)device + done, staged, part, cudaMemcpyHostToDevice)) return false;
  }
  return true;
}

static bool clear_fault() {
  *gpu.first_fault = {};
  return succeeded(cudaMemsetAsync(gpu.flags, 0, sizeof *gpu.flags, gpu.stream));
}

static bool synchronise() {
  if (!flush() || !succeeded(cudaStreamSynchronize(gpu.stream))) return false;
  fault first = *gpu.first_fault;
  if (!first.op) return true;
  gpu.faults_reported++;
  char cause[256];
  const double *value = first.values;
  snprintf(cause, sizeof cause, first.format, value[0], value[1], value[2], value[3]);
  return clear_fault() && HM_FAIL("%s: %s (in an earlier call, on the GPU)", first.op, cause);
}

bool download(void *host, const void *device, size_t bytes) {
  return copy(host, device, bytes, cudaMemcpyDeviceToHost) && synchronise();
}

/* See hm_storage. */
static bool reads_narrowed(const hm_op *op) {
  static const hm_op *const aware[] = {hm_op_find("add"), hm_op_find("batch_norm"),
                                       hm_op_find("conv2d")};
  return std::find(std::begin(aware), std::end(aware), op) != std::end(aware);
}

static bool run(hm_kernel_function *function, hm_call *call) {
  if (!reads_narrowed(call->op)) widen_arguments(call);
  return !hm_failed() && function(call) && !hm_failed();
}

static bool check_driver() {
  int driver = 0, devices = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return HM_FAIL("no NVIDIA driver is installed");
  if (driver / 1000 < CUDART_VERSION / 1000)
    return HM_FAIL("the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs %d.0",
                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  return succeeded(cudaGetDeviceCount(&devices));
}

__global__ static void nothing() {}

static bool open_device(char *description, size_t size) {
  cudaDeviceProp device;
  if (!check_driver() || !succeeded(cudaGetDeviceProperties(&device, 0))) return false;
  gpu.processors = device.multiProcessorCount;
  gpu.capability = 10 * device.major + device.minor;
  gpu.memory_bytes = device.totalGlobalMem;
  gpu.shared_bytes = device.sharedMemPerBlockOptin;
  snprintf(description, size, "%.100s, sm_%d, %.0f GiB", device.name, gpu.capability,
           (double)device.totalGlobalMem / (1 << 30));
  if (gpu.capability < 75) return HM_FAIL("%s is too old: halfmoon needs sm_75", description);
  /* The build may have been for an older chip, whose code has none of this one's instructions. */
  cudaFuncAttributes built;
  if (!succeeded(cudaFuncGetAttributes(&built, (const void *)nothing))) return false;
  gpu.capability = built.ptxVersion;
  for (cudaEvent_t &event : ring.read)
    if (!succeeded(cudaEventCreateWithFlags(&event, cudaEventDisableTiming))) return false;
  return succeeded(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking)) &&
         succeeded(cudaMalloc((void **)&gpu.flags, sizeof *gpu.flags)) &&
         succeeded(cudaMallocHost((void **)&ring.memory, PAGES * PAGE_BYTES)) &&
         succeeded(cudaMallocHost((void **)&gpu.first_fault, sizeof(fault))) && clear_fault();
}

extern "C" HM_EXPORT const hm_backend *hm_cuda_backend(void) {
  static char description[128];
  static const hm_kernel *const kernels[] = {
      copy_kernels,        elementwise_kernels, reduce_kernels,
      softmax_kernels,     index_kernels,       random_kernels,
      linear_kernels,      norm_kernels,        column_kernels,
      attention_kernels,   block_kernels,       contrastive_kernels,
      optimiser_kernels,   knn_kernels,         propagate_kernels,
      batch_norm_kernels,  convolution_kernels, sparse_kernels,
      graph_layer_kernels, augment_kernels,     nullptr};
  static hm_backend backend;
  if (!open_device(description, sizeof description)) return nullptr;
  backend.description = description;
  backend.memory_bytes = gpu.memory_bytes;
  backend.prefers_bf16 = gpu.capability >= 80;
  backend.allocate = allocate;
  backend.free = release;
  backend.upload = upload;
  backend.download = download;
  backend.synchronise = synchronise;
  backend.launch = run;
  backend.kernels = kernels;
  return &backend;
}
