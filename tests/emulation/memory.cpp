/* Device memory: one reserved range that is readable only while the device works. An address is
 * never given out twice. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <map>

#include "machine.h"

emulated_machine hm_emulated;

namespace emulation {
namespace {

const size_t RESERVED_BYTES = (size_t)1 << 35, ALIGNMENT = 256, HUGE_PAGE = 2 << 20;

char *reserve() {
  void *range =
      mmap(nullptr, RESERVED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(range != MAP_FAILED, "there is no address space for device memory");
  madvise(range, RESERVED_BYTES, MADV_HUGEPAGE); /* mprotect takes time for each page */
  return (char *)range + -(uintptr_t)range % HUGE_PAGE;
}

char *const base = reserve();
size_t top, used;
auto &allocations = *new std::map<const void *, size_t>;
auto &pinned = *new std::map<const void *, size_t>;

bool holds(const std::map<const void *, size_t> &ranges, const void *data, size_t bytes) {
  auto next = ranges.upper_bound(data);
  if (next == ranges.begin()) return false;
  auto [first, size] = *--next;
  return (const char *)data + bytes <= (const char *)first + size;
}

} // namespace

void violation(const char *what) {
  fprintf(stderr, "emulated GPU: %s\n", what);
#ifdef HM_SANITIZED
  __sanitizer_print_stack_trace();
#endif
  abort();
}

bool is_device(const void *data) { return data >= base && data < base + top; }
bool is_pinned(const void *data) { return holds(pinned, data, 1); }

void require_device(const void *data, size_t bytes) {
  require(bytes == 0 || (holds(allocations, data, bytes) && !is_poisoned(data, bytes)),
          "a copy or library call reaches outside live device memory");
}

void open_device_memory(bool open) {
  mprotect(base, top + -top % HUGE_PAGE, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

} // namespace emulation

using namespace emulation;

cudaError_t cudaMalloc(void **data, size_t bytes) {
  size_t taken = bytes + -bytes % ALIGNMENT + ALIGNMENT;
  if (used + bytes > MEMORY_BYTES || top + taken > RESERVED_BYTES - HUGE_PAGE)
    return cudaErrorMemoryAllocation;
  *data = base + top;
  allocations[*data] = bytes;
  top += taken, used += bytes;
  open_device_memory(true);
  memset(*data, 0xff, min(taken, HUGE_PAGE)); /* NaN */
  open_device_memory(false);
  set_poisoned((char *)*data + bytes, taken - bytes, true);
  return cudaSuccess;
}

cudaError_t cudaFree(void *data) {
  if (!data) return cudaSuccess;
  require(allocations.count(data), "cudaFree: not an allocation");
  wait_for_all();
  size_t bytes = allocations[data], to_page = -(uintptr_t)data % HUGE_PAGE;
  if (bytes > to_page)
    madvise((char *)data + to_page, (bytes - to_page) & -HUGE_PAGE, MADV_DONTNEED);
  set_poisoned(data, bytes, true);
  allocations.erase(data);
  used -= bytes;
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void **data, size_t bytes) {
  *data = aligned_alloc(ALIGNMENT, bytes + -bytes % ALIGNMENT);
  pinned[*data] = bytes;
  return cudaSuccess;
}
