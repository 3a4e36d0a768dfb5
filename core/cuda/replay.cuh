/* CUDA graphs, for a layer whose launches would take the host longer than its work takes the GPU.
 */
#pragma once
#include <functional>
#include <initializer_list>

#include "cuda/launch.cuh"

/* Runs `launches`, or a recording of them once they have come up a few times. The call's
 * attributes, its inputs and `buffers` must settle every address and size in them, so they may not
 * allocate. */
bool replay(const hm_call *call, std::initializer_list<const void *> buffers,
            const std::function<bool()> &launches);

/* In a recording, these launches run beside whatever follows them, until the recording's end. */
bool aside(const std::function<bool()> &launches);
bool is_aside();
