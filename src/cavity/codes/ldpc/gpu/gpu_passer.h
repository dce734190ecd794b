#pragma once

#include <algorithm>

#include "cavity/codes/ldpc/frame_run.h"

namespace cavity::codes {

/// The frames that go to the card together. They are enough to fill it, and yet take little pinned memory.
inline size_t frames_per_launch(size_t n) {
    return std::clamp<size_t>((size_t{1} << 24) / n, 16, 8192);
}

/// Exists only if `kHasCuda`. The host turns the LLRs into the rule's numbers, so an int8 decoder sends a
/// quarter of their bytes over the bus. `graph` must outlive it.
std::unique_ptr<MessagePasser> make_gpu_passer(const DecodingGraph& graph, const LdpcSettings& settings);

}  // namespace cavity::codes
