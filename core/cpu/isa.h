/* The files in kernels/ and block/ are compiled once for each instruction set, with HM_ISA naming
 * it. ISA(name) gives each copy of a shared name its own suffix. */
#pragma once
#include "tensor/backend.h"

#define HM_JOIN(name, suffix) name##_##suffix
#define HM_SUFFIXED(name, suffix) HM_JOIN(name, suffix)
#define ISA(name) HM_SUFFIXED(name, HM_ISA)

extern const hm_kernel *const hm_cpu_kernels_portable[],
    *const hm_cpu_kernels_avx2[], *const hm_cpu_kernels_avx512[],
                                      *const hm_cpu_kernels_avx512_bf16[];
