/* What the parts of the emulated machine share. */
#pragma once
#include "emulation.h"

#ifdef HM_SANITIZED
#include <sanitizer/asan_interface.h>
#endif

/* tests/gpu/support.lua reads these. */
struct emulated_machine {
  double launches; /* of kernels, library calls, copies and graphs */
  double waits;    /* for all the work queued so far */
};
extern "C" __attribute__((visibility("default"))) emulated_machine hm_emulated;

namespace emulation {

bool is_device(const void *data);
bool is_pinned(const void *data);
/* While it is closed, touching device memory is a segmentation fault. */
void open_device_memory(bool open);
/* The host waits for everything queued. */
void wait_for_all();

#ifdef HM_SANITIZED
inline void set_poisoned(const void *data, size_t bytes, bool poisoned) {
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(data, bytes);
}
inline bool is_poisoned(const void *data, size_t bytes) {
  return __asan_region_is_poisoned((void *)data, bytes);
}
#else
inline void set_poisoned(const void *, size_t, bool) {}
inline bool is_poisoned(const void *, size_t) { return false; }
#endif

} // namespace emulation
