#pragma once

// Colour refinement on a Tanner graph: each round tells nodes apart by their neighbours' colours. Where it
// ends, the colours are the nodes of the smallest protograph that the graph is a lift of.

#include <optional>

#include "cavity/parity/binary_matrix.h"

namespace cavity::codes {

using NodeColours = std::vector<uint64_t>;

/// A hash of each node's colour with the multiset of its neighbours' colours.
NodeColours refine_colours(const BinaryMatrix& neighbours, const NodeColours& own, const NodeColours& others);

struct TannerColours {
    NodeColours variables, checks;

    /// The colours after one more round. `by_check` is the transpose of `matrix`.
    TannerColours refined(const BinaryMatrix& matrix, const BinaryMatrix& by_check) const;
    /// The colours once a round changes nothing, or nothing if there are more than `most`.
    std::optional<TannerColours> stable(const BinaryMatrix& matrix, const BinaryMatrix& by_check,
                                        size_t most) const;
};

}  // namespace cavity::codes
