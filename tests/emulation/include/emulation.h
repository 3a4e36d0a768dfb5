/* What the stand-ins for CUDA's headers share. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

struct emulated_stream;

namespace emulation {

enum { LANES = 32, SHARED_BYTES = 227 << 10, SLOT_BYTES = 32, MEMORY_BYTES = 1 << 30 };

/* Ends the process: the backend did what a GPU would refuse or get wrong. */
[[noreturn]] void violation(const char *what);
inline void require(bool holds, const char *what) {
  if (!holds) violation(what);
}
/* The bytes must be live device memory. */
void require_device(const void *data, size_t bytes);

struct work {
  virtual void run() const = 0;
  virtual ~work() = default;
};

template <class Body> work *new_work(const Body &body) {
  struct held : work {
    Body body;
    explicit held(const Body &body) : body(body) {}
    void run() const override { body(); }
  };
  return new held(body);
}

/* Takes over the work, and runs it with device memory open, or adds it to the graph in capture. */
void submit(emulated_stream *stream, work *queued);
template <class Body> void on_device(emulated_stream *stream, const Body &body) {
  submit(stream, new_work(body));
}

void run_grid(dim3 blocks, dim3 threads, size_t shared_bytes, const work &thread);

/* These are for a kernel's threads. */
char *dynamic_shared();
int lane();
/* Waits for the block, and returns how many of its threads gave true. */
int block_barrier(bool vote);
struct alignas(8) slot {
  char bytes[SLOT_BYTES];
};
/* Waits for the warp, and returns what each lane gave. A lane that has ended gives zeros. */
const slot *exchange(const void *value, size_t bytes);

template <class T> T of_lane(const slot *slots, int lane) {
  static_assert(sizeof(T) <= SLOT_BYTES);
  T value;
  __builtin_memcpy(&value, slots + lane, sizeof value);
  return value;
}

} // namespace emulation
