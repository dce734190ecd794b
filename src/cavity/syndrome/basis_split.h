#pragma once

#include <optional>

#include "cavity/syndrome/polish.h"

namespace cavity {

/// The two bases of a CSS code, found in the check matrix itself.
///
/// With the detectors of both bases, most mechanisms are Y errors: the sum of an X-like and a Z-like
/// mechanism that are also columns. They make the graph many times larger and fill it with four-cycles. Here
/// every variable is instead one *part* in each basis at most, and the parts of a basis make a small graph of
/// their own.
struct BasisSplit {
    /// A variable of the whole graph that joins a part to one of the other basis.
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
    std::vector<uint32_t> place_of_check;  ///< Its number within its basis.
    std::vector<Basis> bases;              ///< Two.
};

/// Nothing, unless the checks fall into two such bases and Y errors are a large share of the matrix.
/// The columns must be distinct and not empty.
std::optional<BasisSplit> find_basis_split(const BinaryMatrix& checks);

}  // namespace cavity
