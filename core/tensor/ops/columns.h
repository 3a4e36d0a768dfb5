/* The order of column_tokens' inputs. B rows, n numeric and c categorical columns, width D. */
#pragma once

enum {
  HM_TOKENS_NUMBERS,  /* [B, n] */
  HM_TOKENS_SCALE,    /* [n, D] */
  HM_TOKENS_CODES,    /* [B, c] */
  HM_TOKENS_TABLE,    /* [V, D] */
  HM_TOKENS_CLASS,    /* [D] */
  HM_TOKENS_POSITION, /* [1 + n + c, D] */
  HM_TOKENS_MISSING,  /* [B, n], optional */
  HM_TOKENS_ABSENT,   /* [n, D], the token added for a missing number */
};
