#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>
#include "cavity/parity/binary_matrix.h"

namespace cavity::parity {

/// Sorts `ones` and drops equal places in pairs, which turns a concatenation of vectors into their sum.
void cancel_pairs(Support& ones);

/// Replaces `ones` by the places of the ones in `packed`, ascending.
void find_ones(std::span<const uint8_t> packed, Support& ones);

template <typename Visit>
void for_each_one(uint64_t word, const Visit& visit) {
    for (; word != 0; word &= word - 1) visit(static_cast<uint32_t>(std::countr_zero(word)));
}

/// SplitMix64's output function: a bijection under which consecutive numbers look independent.
constexpr uint64_t scramble(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

}  // namespace cavity::parity
