#pragma once

#include "cavity/parity/binary_matrix.h"

namespace cavity::syndrome {

/// Counts *hops*, the steps from a check to another of the same column, across each connected part of a
/// matrix. They start from the check that lies farthest from the part's lowest, which is at one end of it.
struct Hops {
    struct Part {
        uint32_t checks;
        uint32_t diameter;  ///< The hops from that end to the farthest check.
    };

    explicit Hops(const BinaryMatrix& matrix);

    std::vector<Part> parts;
    /// For each check, its hops from the end. Each part's levels follow those of the part before it.
    Support levels;
};

}  // namespace cavity::syndrome
