/* A band product that skips the zeros of its left operand. It pays when half of them are 0. */
#pragma once
#include "cpu/kernels/product.h"
#include "cpu/simd.h"

#define hm_band_multiply_sparse ISA(hm_band_multiply_sparse)

enum {
  WORD = 64, /* bits of a mask */
  HELD = 8   /* vectors of one row that stay in registers */
};

/* In f32, for a multiple of HELD vectors of columns. Row i takes term k if bit k % WORD is set in
 * present[k / WORD * WORD + i], so more than WORD rows may have at most WORD steps. */
void hm_band_multiply_sparse(const band_product *product, const uint64_t *present);
