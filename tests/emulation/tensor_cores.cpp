/* mma.m16n8k16 and ldmatrix.x4. A lane's group is lane / 4, and its place in that is lane % 4. */
#include "cuda/intrinsics.cuh"
#include "machine.h"
#include "numbers.h"

using namespace emulation;

uint32_t pack_bf16(float first, float second) {
  return to_bf16(first) | (uint32_t)to_bf16(second) << 16;
}

namespace {
struct fragments {
  uint32_t a[4], b[2];
};
} // namespace

void multiply_tiles(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  fragments own = {{a[0], a[1], a[2], a[3]}, {b0, b1}};
  const slot *all = exchange(&own, sizeof own);
  for (int i = 0; i < 4; i++) {
    int group = lane() / 4, lower = i / 2, column = lane() % 4 * 2 + i % 2;
    for (int pair = 0; pair < 8; pair++) { /* k = 2 pair and 2 pair + 1 */
      uint32_t left = of_lane<fragments>(all, 4 * group + pair % 4).a[lower + pair / 4 * 2];
      uint32_t right = of_lane<fragments>(all, 4 * column + pair % 4).b[pair / 4];
      c[i] += from_bf16(left) * from_bf16(right) + from_bf16(left >> 16) * from_bf16(right >> 16);
    }
  }
}

void load_tiles(uint32_t (&tiles)[4], const void *row, bool transposed) {
  require((uintptr_t)row % 16 == 0, "ldmatrix: a row is not aligned to 16 bytes");
  require(!is_device(row) && !is_poisoned(row, 16), "ldmatrix: a row is outside shared memory");
  const slot *rows = exchange(row, 16);
  int group = lane() / 4, place = lane() % 4;
  for (int i = 0; i < 4; i++) {
    auto at = [&](int r, int c) -> uint32_t { return ((const uint16_t *)&rows[8 * i + r])[c]; };
    tiles[i] = transposed ? at(2 * place, group) | at(2 * place + 1, group) << 16
                          : at(group, 2 * place) | at(group, 2 * place + 1) << 16;
  }
}
