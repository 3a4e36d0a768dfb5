/* Failure reporting. The first failure after hm_clear_error() is the one that is kept. */
#pragma once
#include "include/halfmoon.h"

/* Marks what the engine and the CUDA module call in each other. */
#define HM_EXPORT __attribute__((visibility("default")))

HM_EXPORT __attribute__((format(printf, 1, 2))) void hm_record_error(const char *format, ...);
/* Records a message and evaluates to false. */
#define HM_FAIL(...) (hm_record_error(__VA_ARGS__), false)
/* Puts "context: " before the recorded message. */
void hm_prefix_error(const char *context);
HM_EXPORT bool hm_failed(void);
/* Every public function that can fail starts with this. */
void hm_clear_error(void);

/* Zeroed host memory for free(), or NULL with an error. */
void *hm_allocate(size_t count, size_t size);
