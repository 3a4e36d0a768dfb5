/* cmocka, after the headers that it needs. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#include <cmocka.h>
/* clang-format on */
#include <halfmoon.h>
#include <math.h>
#include <string.h>

static inline void assert_near(double actual, double expected, double tolerance) {
  if (!(fabs(actual - expected) <= tolerance))
    fail_msg("expected %.15g, got %.15g", expected, actual);
}

static inline void assert_error(const char *fragment) {
  if (!strstr(hm_error(), fragment)) fail_msg("expected '%s' in '%s'", fragment, hm_error());
}
