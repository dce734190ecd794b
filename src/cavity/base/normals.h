#pragma once

#include <cstdint>
#include <span>

namespace cavity {

/// Standard normal numbers from the Philox stream (seed, stream).
void draw_gaussians(uint64_t seed, uint64_t stream, std::span<double> values);

}  // namespace cavity
