#pragma once

// Richardson and Urbanke, "Efficient encoding of low-density parity-check codes" (2001). Most checks are put
// in an order in which each fixes one new bit, its pivot. The few checks left over fix the *gap* bits
// through a dense system.

#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity::codes {

/// The most gap bits. Solving the dense system takes time cubic in their number.
constexpr size_t kMaxEncoderGap = 10000;

struct Triangulation {
    struct Pivot {
        uint32_t row;
        uint32_t column;
    };

    BinaryMatrix by_row;        ///< H, transposed.
    std::vector<Pivot> pivots;  ///< In the order of solving.
    Support information;
    Support gap_rows;
    Support gap_columns;
    /// For each of `gap_rows`, a packed row of bits: the `gap_columns` to flip if that check fails with all
    /// of them zero.
    std::vector<uint64_t> gap_inverse;
};

Triangulation triangulate(const LdpcDefinition& code);

}  // namespace cavity::codes
