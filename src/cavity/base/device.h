#pragma once

#include <array>

namespace cavity {

/// Where a decoder's sweeps run. `cuda` is the first NVIDIA GPU that `CUDA_VISIBLE_DEVICES` leaves visible.
enum class Device : unsigned char { cpu, cuda };
constexpr std::array<const char*, 2> names_of(Device) {
    return {"cpu", "cuda"};
}

}  // namespace cavity
