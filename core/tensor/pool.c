/* The storage pool. Sizes are rounded up to four classes per doubling, and a released buffer waits
 * in its class for reuse, so a training step allocates nothing after the first. */
#include <stdlib.h>

#include "tensor/backend.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(data, bytes) ((void)0)
#endif

enum { SIZE_CLASSES = 4 * 48, SMALLEST_QUARTER = 64 };
/* Idle buffers may take twice what live ones ever have, since each size has its own peak in a step,
 * and this much more. */
static const size_t IDLE_ALLOWANCE = (size_t)64 << 20;

/* A GPU's large buffers wait in the order of their addresses. Each step then gets the same ones,
 * which lets the backend replay its launches. */
static const size_t LEAST_ORDERED = (size_t)32 << 10;

static hm_storage *idle[HM_DEVICES][SIZE_CLASSES];
static struct { size_t used, peak, idle; } usage[HM_DEVICES];
static double limit_bytes = -1;

static size_t class_bytes(int size_class) {
  return (size_t)(4 + size_class % 4) * SMALLEST_QUARTER << (size_class / 4);
}

static int class_of(size_t bytes) {
  if (bytes <= class_bytes(0)) return 0;
  size_t quarters = (bytes - 1) / SMALLEST_QUARTER;
  int doublings = 61 - __builtin_clzll(quarters);
  return 4 * doublings + (int)(quarters >> doublings) - 3;
}

static double memory_limit(void) {
  if (limit_bytes < 0) limit_bytes = hm_device_memory(HM_CPU);
  return limit_bytes;
}

/* A GPU refuses what it cannot hold. The host would promise it, and end the process later. */
static bool passes_limit(hm_device device, size_t bytes) {
  return device == HM_CPU && (double)bytes > memory_limit();
}

double hm_memory_used(void) { return (double)(usage[HM_CPU].used + usage[HM_CUDA].used); }

double hm_set_memory_limit(double bytes) {
  double previous = memory_limit();
  limit_bytes = bytes;
  return previous;
}

static void free_idle_buffers(hm_device device) {
  for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
    while (idle[device][size_class]) {
      hm_storage *storage = idle[device][size_class];
      idle[device][size_class] = storage->next_free;
      hm_backend_of(device)->free(storage->data);
      usage[device].idle -= class_bytes(size_class);
      free(storage);
    }
}

/* A GPU keeps more, since giving memory back makes the host wait for it. */
static size_t most_idle(hm_device device, const hm_backend *backend) {
  return 2 * usage[device].peak + (device == HM_CPU ? IDLE_ALLOWANCE : backend->memory_bytes / 16);
}

static hm_storage *allocate(hm_device device, const hm_backend *backend, size_t bytes) {
  bool crowded = usage[device].idle > most_idle(device, backend) ||
                 passes_limit(device, usage[device].idle + usage[device].used + bytes);
  hm_storage *storage = calloc(1, sizeof *storage);
  if (!storage || (!crowded && (storage->data = backend->allocate(bytes)))) return storage;
  free_idle_buffers(device);
  storage->data = backend->allocate(bytes);
  if (storage->data) return storage;
  free(storage);
  return NULL;
}

static hm_storage *take(hm_device device, const hm_backend *backend, int size_class) {
  if (size_class >= SIZE_CLASSES) return NULL;
  size_t bytes = class_bytes(size_class);
  if (passes_limit(device, usage[device].used + bytes)) return NULL;
  hm_storage *storage = idle[device][size_class];
  if (!storage) return allocate(device, backend, bytes);
  idle[device][size_class] = storage->next_free;
  usage[device].idle -= bytes;
  return storage;
}

hm_storage *hm_storage_new(hm_device device, size_t bytes) {
  const hm_backend *backend = hm_backend_of(device);
  if (!backend) return NULL;
  int size_class = class_of(bytes);
  hm_storage *storage = take(device, backend, size_class);
  if (!storage) {
    hm_record_error("out of memory%s: %.1f MiB wanted, %.1f MiB in use",
                    device == HM_CPU ? "" : " on the GPU", (double)bytes / (1 << 20),
                    (double)usage[device].used / (1 << 20));
    return NULL;
  }
  *storage = (hm_storage){.references = 1,
                          .device = device,
                          .size_class = size_class,
                          .bytes = bytes,
                          .data = storage->data};
  usage[device].used += class_bytes(size_class);
  if (usage[device].used > usage[device].peak) usage[device].peak = usage[device].used;
  ASAN_POISON_MEMORY_REGION(storage->data, class_bytes(size_class));
  ASAN_UNPOISON_MEMORY_REGION(storage->data, bytes);
  return storage;
}

void hm_storage_release(hm_storage *storage) {
  if (!storage || --storage->references > 0) return;
  size_t bytes = class_bytes(storage->size_class);
  ASAN_POISON_MEMORY_REGION(storage->data, bytes);
  usage[storage->device].used -= bytes;
  usage[storage->device].idle += bytes;
  hm_storage **place = &idle[storage->device][storage->size_class];
  if (storage->device == HM_CUDA && bytes >= LEAST_ORDERED)
    while (*place && (uintptr_t)(*place)->data < (uintptr_t)storage->data)
      place = &(*place)->next_free;
  storage->next_free = *place;
  *place = storage;
}
