/* Starting kernels. Everything runs in order on one stream, so a buffer may be reused as soon as
 * the host has queued its last use. A failure is recorded as the engine's error, and later launches
 * of the same op are skipped. */
#pragma once
#include <cuda_runtime.h>

extern "C" {
#include "tensor/backend.h"
}

#include "cuda/intrinsics.cuh"

enum { WARP = 32, THREADS = 256 };

/* A number that a kernel found out of range. The host learns of it when it next waits. */
struct fault {
  int found;
  int value, low;
  int64_t high;
  const char *op, *what;
};

struct device_state {
  cudaStream_t stream;
  int processors;
  int capability;      /* 90 for sm_90 */
  size_t shared_bytes; /* the most that a block may ask for */
  fault *first_fault;  /* in device memory */
};
extern device_state gpu;

bool succeeded(cudaError_t status);
/* Lets `kernel` have more than the default 48 KiB of shared memory. */
void allow_shared(const void *kernel, size_t bytes);

struct grid {
  dim3 blocks;
  int threads = THREADS;
  size_t shared_bytes = 0;
};

template <class... Parameters, class... Arguments>
bool launch(void (*kernel)(Parameters...), grid shape, Arguments... arguments) {
  if (shape.shared_bytes > 48 << 10) allow_shared((const void *)kernel, shape.shared_bytes);
  if (hm_failed()) return false;
  if (shape.blocks.x == 0 || shape.blocks.y == 0 || shape.blocks.z == 0) return true;
  cudaLaunchConfig_t config = {};
  config.gridDim = shape.blocks;
  config.blockDim = dim3(shape.threads);
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = gpu.stream;
  return succeeded(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Enough blocks for `items`, up to a number past which kernels loop. */
inline unsigned blocks_for(int64_t items, int64_t per_block) {
  return (unsigned)hm_min(hm_ceil_div(items, per_block), 1 << 20);
}

template <class Body> __global__ void each_kernel(int64_t count, Body body) {
  int64_t step = (int64_t)gridDim.x * blockDim.x;
  for (int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

/* Runs body(i) for i in 0..count-1, a thread each. */
template <class Body> bool for_each(int64_t count, Body body) {
  return launch(each_kernel<Body>, {blocks_for(count, THREADS)}, count, body);
}
