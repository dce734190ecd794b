#pragma once

#include <compare>
#include <optional>

#include "cavity/codes/ldpc/constructions.h"

namespace cavity::codes {

/// Calls `visit` on each run of sorted circulants that share a row of blocks.
template <typename Visit>
void for_each_layer(std::span<const Circulant> circulants, const Visit& visit) {
    for (size_t begin = 0, end = 0; begin < circulants.size(); begin = end) {
        while (end < circulants.size() && circulants[end].row == circulants[begin].row) ++end;
        visit(circulants.subspan(begin, end - begin));
    }
}

/// A matrix as circulants, perhaps after reordering its rows and columns. Any matrix has a form of size 1.
struct CirculantForm {
    /// A circulant's row that lacks its one, as where DVB-S2's accumulator starts.
    struct Hole {
        Circulant circulant;
        uint32_t row;
    };

    uint32_t size = 1;
    std::vector<Circulant> circulants;  ///< Sorted.
    std::optional<Hole> hole;
    Support places;  ///< Where each column of the matrix stands in this form.
};

/// The form of the largest size, with the matrix in its own order or in that of DVB-S2, whose checks and
/// parity bits are dealt out to the blocks in turn.
CirculantForm find_circulants(const BinaryMatrix& matrix);

/// How many of these sorted circulants share their block with an earlier one.
size_t count_overlaps(std::span<const Circulant> circulants);

}  // namespace cavity::codes
