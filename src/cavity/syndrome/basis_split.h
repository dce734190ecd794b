#pragma once

#include <optional>

#include "cavity/syndrome/polish.h"

namespace cavity::syndrome {

/// The two bases of a CSS code, found in the check matrix itself.
///
/// With the detectors of both bases, most mechanisms are Y errors: the sum of an X-like and a Z-like
/// mechanism that are also columns. They make the graph many times larger and fill it with four-cycles. Here
/// each variable is split into at most one *part* in each basis, and the parts of a basis make a small graph
/// of their own.
struct BasisSplit {
    /// A Y error: the `variable` of the whole graph that joins a part to its `partner` in the other basis.
    struct Pairing {
        uint32_t partner;
        uint32_t variable;
    };
    struct Basis {
        SearchGraph graph;
        Support variables;  ///< For each part, the variable of the whole graph that is this part alone.
        std::vector<std::vector<Pairing>> pairings;
    };

    std::vector<uint8_t> basis_of_check;
    std::vector<uint32_t> place_of_check;  ///< Each check's number within its basis.
    std::vector<Basis> bases;              ///< Two.
};

/// Returns nothing unless the checks fall into two such bases and Y errors are a large share of the matrix.
/// The columns must be distinct and not empty.
std::optional<BasisSplit> find_basis_split(const BinaryMatrix& checks);

}  // namespace cavity::syndrome
