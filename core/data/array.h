/* Arrays that grow. */
#pragma once
#include <stdlib.h>

#include "tensor/error.h"

#define HM_ARRAY(type)                                                                             \
  struct {                                                                                         \
    type *at; /* NOLINT(bugprone-macro-parentheses) */                                             \
    size_t count, capacity;                                                                        \
  }

static inline void *hm_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
  void *grown = reallocarray(items, 2 * wanted, item_size);
  if (grown) *capacity = 2 * wanted;
  else hm_record_error("out of memory");
  return grown ? grown : items;
}

/* Makes room for `more` items; false with an error if it cannot. */
#define HM_RESERVE(array, more)                                                                    \
  ((array).count + (more) <= (array).capacity ||                                                   \
   ((array).at =                                                                                   \
        hm_grow((array).at, &(array).capacity, (array).count + (more), sizeof *(array).at),        \
    (array).count + (more) <= (array).capacity))

#define HM_PUSH(array, ...)                                                                        \
  (HM_RESERVE(array, 1) && ((array).at[(array).count++] = __VA_ARGS__, true))
