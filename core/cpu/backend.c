/* The CPU backend: memory, and the choice of instruction set. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cpu/isa.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static void *allocate(size_t bytes) {
  const size_t huge_page = (size_t)2 << 20;
  void *data;
  if (posix_memalign(&data, bytes < 2 * huge_page ? 64 : huge_page, bytes) != 0) return NULL;
  if (bytes >= 2 * huge_page) madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

static bool copy(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return true;
}

static bool synchronise(void) { return true; }

/* Denormals are flushed to zero, because they are up to 100 times slower. Workers start inside a
 * kernel and inherit the setting. */
static bool launch(hm_kernel_function *kernel, hm_call *call) {
#ifdef __x86_64__
  const unsigned flush_denormals = 0x8040, control = _mm_getcsr();
  _mm_setcsr(control | flush_denormals);
  bool ok = kernel(call);
  _mm_setcsr(control);
  return ok;
#else
  return kernel(call);
#endif
}

static hm_backend backend = {.allocate = allocate,
                             .free = free,
                             .upload = copy,
                             .download = copy,
                             .synchronise = synchronise,
                             .launch = launch};

/* The best set that the processor has, or a lesser one named by HALFMOON_ISA. */
static void choose_instruction_set(void) {
  backend.description = "portable";
  backend.kernels = hm_cpu_kernels_portable;
#ifdef __x86_64__
  __builtin_cpu_init();
  bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
              __builtin_cpu_supports("bmi");
  bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl");
  bool bf16 = avx512 && __builtin_cpu_supports("avx512bf16");
  const struct {
    const char *name;
    bool present;
    const hm_kernel *const *kernels;
  } sets[] = {
      {"avx2", avx2, hm_cpu_kernels_avx2},
      {"avx512", avx512, hm_cpu_kernels_avx512},
      /* Our own bf16 loops use the vector dot product, which we have timed on AMD alone. */
      {"avx512-bf16", bf16 && __builtin_cpu_is("amd"), hm_cpu_kernels_avx512_bf16},
  };
  const char *cap = getenv("HALFMOON_ISA");
  for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
    if (cap && strcmp(cap, backend.description) == 0) return;
    if (!sets[i].present) continue;
    backend.description = sets[i].name;
    backend.kernels = sets[i].kernels;
  }
  backend.prefers_bf16 = bf16;
#endif
}

const hm_backend *hm_cpu_backend(void) {
  if (!backend.kernels) choose_instruction_set();
  return &backend;
}
