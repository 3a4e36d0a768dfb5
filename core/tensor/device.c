/* Finding the backends. CUDA's is a module beside this library, so that one build runs with or
 * without a driver. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tensor/backend.h"

const char *hm_version(void) { return HM_VERSION; }

double hm_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *hm_device_name(hm_device device) { return device == HM_CPU ? "cpu" : "cuda"; }

static const hm_backend *open_module(const char *path) {
  void *module = dlopen(path, RTLD_NOW);
  void *entry = module ? dlsym(module, "hm_cuda_backend") : NULL;
  if (entry) return ((const hm_backend *(*)(void))entry)();
  hm_record_error("the CUDA backend did not load (it needs cuBLAS and cuDNN): %s", dlerror());
  return NULL;
}

static const hm_backend *open_cuda(void) {
  const char *chosen = getenv("HALFMOON_CUDA_MODULE");
  if (chosen) return open_module(chosen);
  Dl_info self;
  char path[PATH_MAX];
  dladdr((void *)hm_version, &self);
  snprintf(path, sizeof path, "%.*slibhalfmoon-cuda.so",
           (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
  if (access(path, F_OK) != 0)
    hm_record_error("this build of halfmoon has no cuda backend; install the CUDA toolkit and "
                    "cuDNN, and build again");
  else if (!dlopen("libcuda.so.1", RTLD_LAZY)) /* asked first, since cuBLAS is slow to load */
    hm_record_error("no NVIDIA driver is installed");
  return hm_failed() ? NULL : open_module(path);
}

const hm_backend *hm_backend_of(hm_device device) {
  static const hm_backend *cuda;
  if (device == HM_CPU) return hm_cpu_backend();
  if (!cuda && (cuda = open_cuda())) hm_attach_kernels(HM_CUDA, cuda);
  return cuda;
}

bool hm_device_available(hm_device device) {
  hm_clear_error();
  return hm_backend_of(device);
}

const char *hm_device_describe(hm_device device) {
  return hm_device_available(device) ? hm_backend_of(device)->description : NULL;
}

bool hm_device_prefers_bf16(hm_device device) {
  return hm_device_available(device) && hm_backend_of(device)->prefers_bf16;
}

double hm_device_memory(hm_device device) {
  if (device == HM_CPU) return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGE_SIZE);
  return hm_device_available(device) ? (double)hm_backend_of(device)->memory_bytes : 0;
}

bool hm_device_synchronise(hm_device device) {
  return hm_device_available(device) && hm_backend_of(device)->synchronise();
}
