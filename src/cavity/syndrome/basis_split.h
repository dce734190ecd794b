#pragma once

#include <array>
#include <optional>

#include "cavity/parity/binary_matrix.h"

namespace cavity::syndrome {

/// The two bases of a CSS code, found in the check matrix itself.
///
/// With the detectors of both bases, most mechanisms are Y errors: the sum of an X-like and a Z-like
/// mechanism. They make the graph many times larger and fill it with four-cycles. Here
/// each variable is split into at most one *part* in each basis, and the parts of a basis make a small graph
/// of their own.
struct BasisSplit {
    static constexpr uint32_t kNoPart = ~uint32_t{0};

    struct Basis {
        BinaryMatrix checks;   ///< A column for each part.
        BinaryMatrix sources;  ///< For each part, the variables of the whole graph that hold it.
    };

    std::vector<uint8_t> basis_of_check;
    std::vector<uint32_t> place_of_check;  ///< Each check's number within its basis.
    std::vector<std::array<uint32_t, 2>> parts_of_variable;
    std::array<Basis, 2> bases;
};

/// Returns nothing unless the checks fall into two such bases, whose graphs are much smaller than the whole.
std::optional<BasisSplit> find_basis_split(const BinaryMatrix& checks);

}  // namespace cavity::syndrome
