/* Stands in for core/cuda/intrinsics.cuh, by the fragment layouts in NVIDIA's PTX manual. */
#pragma once
#include "device_functions.h"

inline char *shared_memory() { return emulation::dynamic_shared(); }

inline void follow_previous_kernel() {}

uint32_t pack_bf16(float first, float second);
void multiply_tiles(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
void load_tiles(uint32_t (&tiles)[4], const void *row, bool transposed);

template <bool TRANSPOSED> void load_tiles(uint32_t (&tiles)[4], const void *row) {
  load_tiles(tiles, row, TRANSPOSED);
}
