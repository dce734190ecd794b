#pragma once

// What code that is always compiled may know of the GPU.

#include <cstddef>
#include <string>

#include "cavity/base/device.h"
#include "cavity/base/function_ref.h"

namespace cavity::cuda {

/// Whether this build holds the CUDA kernels. Only a branch under `if constexpr (kHasCuda)` may call them.
#ifdef CAVITY_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

/// The card that `Device::cuda` stands for. Throws `InputError`, with the cause, if none can be used.
std::string gpu_name();

inline void require_device(Device device) {
    if (device == Device::cuda) gpu_name();
}

/// The pieces that `share_out` works on at once.
size_t worker_count(Device device, size_t threads);

/// As `parallel_for`, for pieces whose sweeps run on `device`. Such a piece sleeps while it waits for a GPU,
/// so each of the `threads` then has two: one finishes on the processor while the other runs on the card.
void share_out(Device device, size_t threads, size_t count, size_t grain,
               FunctionRef<void(size_t, size_t)> body);

}  // namespace cavity::cuda
