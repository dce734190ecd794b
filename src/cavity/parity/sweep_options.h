#pragma once

#include <array>

namespace cavity {

/// How a parity check combines the LLRs of its bits.
enum class CheckRule : unsigned char { sum_product, min_sum };
constexpr std::array<const char*, 2> names_of(CheckRule) {
    return {"sum-product", "min-sum"};
}

/// Under `layered`, each check sees the updates of the checks before it in the same sweep.
enum class SweepSchedule : unsigned char { flooding, layered };
constexpr std::array<const char*, 2> names_of(SweepSchedule) {
    return {"flooding", "layered"};
}

/// How LLRs are stored. `int8` saturates, and is several times faster.
enum class LlrType : unsigned char { int8, float32 };

constexpr std::array<const char*, 2> names_of(LlrType) {
    return {"int8", "float32"};
}

}  // namespace cavity
