/* Starting kernels. Everything runs in order on one stream, so a buffer may be reused as soon as
 * the host has queued its last use. A failure is recorded as the engine's error, and the op's later
 * launches are skipped, so scratch memory needs no check before it is handed to one. */
#pragma once
#include <cuda_runtime.h>

extern "C" {
#include "tensor/backend.h"
}

#include "cuda/intrinsics.cuh"

enum { WARP = 32, THREADS = 256, COUNTERS = 1024 };

/* Bad input that a kernel has met. The host learns of the first when it next waits. */
struct fault {
  const char *op, *format;
  double values[4];
};

/* Device memory that is zero between kernels. */
struct device_flags {
  int faulted;
  unsigned counters[COUNTERS];
};

struct device_state {
  cudaStream_t stream;
  int processors;
  int capability; /* 90 for sm_90 */
  size_t memory_bytes;
  size_t shared_bytes; /* the most that a block may ask for */
  device_flags *flags;
  fault *first_fault; /* in pinned host memory */
  int faults_reported;
};
extern device_state gpu;

bool succeeded(cudaError_t status);

/* Small calls of one kind may be gathered and launched together, before anything else is queued.
 * gather() keeps the call's tensors until launch_all() has run. */
bool gather(const hm_call *call, bool (*launch_all)());
bool is_gathering(bool (*launch_all)());
/* Launches the gathered calls. False, too, if the op has already failed. */
bool flush();

/* Waits for the device, and reports any fault. */
bool download(void *host, const void *device, size_t bytes);

struct grid {
  dim3 blocks;
  size_t shared_bytes = 0;
  int threads = 0; /* if fewer than the kernel's most */
};

template <int MOST_THREADS, int LEAST_BLOCKS, class Body>
__global__ void __launch_bounds__(MOST_THREADS, LEAST_BLOCKS)
    kernel(const __grid_constant__ Body body) {
  follow_previous_kernel();
  body();
}

/* Runs body() in every thread. LEAST_BLOCKS of them must fit in a processor's registers. */
template <int MOST_THREADS = THREADS, int LEAST_BLOCKS = 1, class Body>
bool launch(grid shape, Body body) {
  void (*function)(Body) = kernel<MOST_THREADS, LEAST_BLOCKS, Body>;
  static size_t allowed_bytes = 32 << 10;
  if (shape.shared_bytes > allowed_bytes &&
      succeeded(cudaFuncSetAttribute((const void *)function,
                                     cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     (int)shape.shared_bytes)))
    allowed_bytes = shape.shared_bytes;
  if (!flush()) return false;
  if (shape.blocks.x == 0 || shape.blocks.y == 0 || shape.blocks.z == 0) return true;
  cudaLaunchAttribute early = {};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {};
  config.gridDim = shape.blocks;
  config.blockDim = dim3(shape.threads ? shape.threads : MOST_THREADS);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = gpu.stream;
  config.attrs = &early;
  config.numAttrs = gpu.capability >= 90;
  return succeeded(cudaLaunchKernelEx(&config, function, body));
}

inline unsigned blocks_for(int64_t items, int64_t per_block) {
  return (unsigned)hm_ceil_div(items, per_block);
}

__device__ inline int64_t thread_number() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int lane_number() { return (int)(threadIdx.x % WARP); }
__device__ inline int warp_number() { return (int)(threadIdx.x / WARP); }

/* Runs body(i) for i in 0..count-1, a thread each. */
template <class Body> bool for_each(int64_t count, Body body) {
  return launch({blocks_for(count, THREADS)}, [=] __device__() {
    if (thread_number() < count) body(thread_number());
  });
}

/* Runs body(i, lane), a warp each. */
template <class Body> bool for_each_warp(int64_t count, Body body) {
  return launch({blocks_for(count * WARP, THREADS)}, [=] __device__() {
    if (thread_number() / WARP < count) body(thread_number() / WARP, lane_number());
  });
}
