/* The thread's last error. */
#include "tensor/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[2048];
static _Thread_local bool failed;

const char *hm_error(void) { return message; }
bool hm_failed(void) { return failed; }
void hm_clear_error(void) { failed = false; }

void hm_record_error(const char *format, ...) {
  if (failed) return;
  failed = true;
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
}

void hm_prefix_error(const char *context) {
  char cause[sizeof message];
  memcpy(cause, message, sizeof cause);
  hm_clear_error();
  hm_record_error("%s: %s", context, cause);
}

void *hm_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) hm_record_error("out of memory: %zu items of %zu bytes", count, size);
  return memory;
}
