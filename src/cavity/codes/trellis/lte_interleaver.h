#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cavity {

/// The 188 message lengths of the LTE turbo code, ascending.
std::vector<size_t> lte_sizes();

/// Entry i is the message bit that the second encoder takes at step i: (f1 i + f2 i^2) mod k.
/// Throws `InputError`, with the nearest sizes, unless k is one of `lte_sizes`.
std::vector<uint16_t> lte_interleaver(size_t k);

}  // namespace cavity
