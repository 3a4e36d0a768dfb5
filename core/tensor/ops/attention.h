/* The order of transformer_block's arguments. B rows, T tokens, width D, hidden width F.
 * Each weight is followed by its bias. */
#pragma once

enum {
  HM_BLOCK_X = 0,     /* [B, T, D] */
  HM_BLOCK_NORM1 = 1, /* [D] */
  HM_BLOCK_QKV = 3,   /* [3D, D] */
  HM_BLOCK_OUT = 5,   /* [D, D] */
  HM_BLOCK_NORM2 = 7, /* [D] */
  HM_BLOCK_UP = 9,    /* [F, D] */
  HM_BLOCK_DOWN = 11, /* [D, F] */
};

/* With `first_only`, the result is the first token alone: [B, 1, D]. */
enum { HM_BLOCK_HEADS, HM_BLOCK_FIRST_ONLY, HM_BLOCK_EPS };
/* packed_attention has the first two of those, and then: */
enum { HM_PACKED_LONGEST = 2 };
