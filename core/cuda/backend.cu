/* The CUDA backend: opening the device, memory, copies and waiting. */
#include <inttypes.h>
#include <stdio.h>

#include <unordered_map>

#include "cuda/kernels/kernels.cuh"

device_state gpu;

bool succeeded(cudaError_t status) {
  if (status == cudaSuccess) return true;
  cudaGetLastError();
  return HM_FAIL("CUDA: %s", cudaGetErrorString(status));
}

void allow_shared(const void *kernel, size_t bytes) {
  static std::unordered_map<const void *, size_t> allowed;
  if (allowed[kernel] < bytes &&
      succeeded(
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)bytes)))
    allowed[kernel] = bytes;
}

static void *allocate(size_t bytes) {
  void *data;
  if (cudaMalloc(&data, bytes) == cudaSuccess) return data;
  cudaGetLastError();
  return nullptr;
}

static void release(void *data) { cudaFree(data); }

static bool copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  return succeeded(cudaMemcpyAsync(to, from, bytes, kind, gpu.stream));
}

static bool upload(void *device, const void *host, size_t bytes) {
  return copy(device, host, bytes, cudaMemcpyHostToDevice);
}

static bool forget_fault() {
  return succeeded(cudaMemsetAsync(gpu.first_fault, 0, sizeof(fault), gpu.stream));
}

static bool synchronise() {
  fault first;
  if (!copy(&first, gpu.first_fault, sizeof first, cudaMemcpyDeviceToHost) ||
      !succeeded(cudaStreamSynchronize(gpu.stream)))
    return false;
  return !first.found ||
         (forget_fault() && HM_FAIL("an earlier %s on the GPU: %s %d is outside %d..%" PRId64,
                                    first.op, first.what, first.value, first.low, first.high));
}

static bool download(void *host, const void *device, size_t bytes) {
  return copy(host, device, bytes, cudaMemcpyDeviceToHost) && synchronise();
}

static bool run(hm_kernel_function *kernel, hm_call *call) { return kernel(call) && !hm_failed(); }

static bool check_driver() {
  int driver = 0, devices = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return HM_FAIL("no NVIDIA driver is installed");
  if (driver / 1000 < CUDART_VERSION / 1000)
    return HM_FAIL("the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs %d.0",
                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  return succeeded(cudaGetDeviceCount(&devices));
}

static bool open_device(char *description, size_t size) {
  cudaDeviceProp device;
  if (!check_driver() || !succeeded(cudaGetDeviceProperties(&device, 0))) return false;
  gpu.processors = device.multiProcessorCount;
  gpu.capability = 10 * device.major + device.minor;
  gpu.shared_bytes = device.sharedMemPerBlockOptin;
  snprintf(description, size, "%.100s, sm_%d", device.name, gpu.capability);
  if (gpu.capability < 75) return HM_FAIL("%s is too old: halfmoon needs sm_75", description);
  return succeeded(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking)) &&
         succeeded(cudaMalloc((void **)&gpu.first_fault, sizeof(fault))) && forget_fault();
}

extern "C" HM_EXPORT const hm_backend *hm_cuda_backend(void) {
  static char description[128];
  static const hm_kernel *const kernels[] = {copy_kernels, nullptr};
  static hm_backend backend;
  if (!open_device(description, sizeof description)) return nullptr;
  backend.description = description;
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
