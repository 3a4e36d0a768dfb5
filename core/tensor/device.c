/* Which backends this build has. */
#include <time.h>

#include "tensor/backend.h"

const char *hm_version(void) { return HM_VERSION; }

double hm_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *hm_device_name(hm_device device) { return device == HM_CPU ? "cpu" : "cuda"; }

const hm_backend *hm_backend_of(hm_device device) {
  if (device == HM_CPU) return hm_cpu_backend();
  hm_record_error("this build of halfmoon has no %s backend", hm_device_name(device));
  return NULL;
}

bool hm_device_available(hm_device device) {
  hm_clear_error();
  return hm_backend_of(device);
}

const char *hm_device_describe(hm_device device) {
  return hm_device_available(device) ? hm_backend_of(device)->description : NULL;
}

bool hm_device_prefers_bf16(hm_device device) {
  return hm_device_available(device) && hm_backend_of(device)->prefers_bf16;
}

bool hm_device_synchronise(hm_device device) {
  return hm_device_available(device) && hm_backend_of(device)->synchronise();
}
