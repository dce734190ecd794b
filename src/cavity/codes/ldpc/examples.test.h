#pragma once

#include <algorithm>

#include "cavity/codes/ldpc/constructions.h"

namespace cavity::codes {

inline LdpcCode regular_ldpc(uint32_t n) {
    return LdpcCode({construct_checks({.n = n, .lambda = {{3, 1}}, .rho = {{6, 1}}})});
}

/// Built like DVB-S2, with two circulants in one block, three in another, and the accumulator's hole.
inline LdpcCode small_accumulator_code() {
    constexpr uint32_t kSize = 70, kBlocks = 4, kRows = kSize * kBlocks;
    BinaryMatrix checks(kRows);
    for (Support rows : {Support{0, 36, 85, 139}, {2, 50, 114, 7}, {4, 17, 202}, {9, 123, 252}}) {
        for (uint32_t j = 0; j < kSize; ++j) {
            std::ranges::sort(rows);
            checks.add_column(rows);
            for (uint32_t& row : rows) row = (row + kBlocks) % kRows;
        }
    }
    for (uint32_t i = 0; i < kRows; ++i) checks.add_column(i + 1 < kRows ? Support{i, i + 1} : Support{i});
    return LdpcCode({checks});
}

}  // namespace cavity::codes
