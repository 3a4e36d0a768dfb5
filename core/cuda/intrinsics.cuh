/* What plain C++ cannot say. The tensor cores' instructions need sm_80.
 * Below, g = lane / 4 and t = lane % 4, and a word holds two bf16 with the first in its low half.
 */
#pragma once
#include <stdint.h>

/* Aligned to 128 bytes. */
__device__ inline char *shared_memory() {
  extern __shared__ __align__(128) char dynamic_shared[];
  return dynamic_shared;
}

/* On sm_90 a kernel is scheduled while the one before it still runs. This waits for that one's
 * results, and lets the next be scheduled. */
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Rounds to nearest, ties to even. */
__device__ inline uint32_t pack_bf16(float first, float second) {
  uint32_t word = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
#endif
  return word;
}

/* c [16, 8] += a [16, 16] b [16, 8], by a whole warp.
 *   a: (g, 2t..), (g + 8, 2t..), (g, 2t + 8..), (g + 8, 2t + 8..)     b0: (2t.., g)
 *   c: (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)             b1: (2t + 8.., g) */
__device__ inline void multiply_tiles(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                      uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}

/* A warp reads four 8 x 8 tiles of bf16 from shared memory. Lane 8i + r gives the address of row r
 * of tile i, aligned to 16 bytes. tiles[i] receives (g, 2t..), or if TRANSPOSED (2t.., g). */
template <bool TRANSPOSED>
__device__ inline void load_tiles(uint32_t (&tiles)[4], const void *row) {
  uint32_t address = (uint32_t)__cvta_generic_to_shared(row);
  if (TRANSPOSED)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3])
                 : "r"(address)
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3])
                 : "r"(address)
                 : "memory");
}
