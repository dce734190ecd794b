#include "cavity/codes/analysis/colouring.h"

#include <unordered_set>
#include "cavity/parity/bits.h"

namespace cavity::codes {

NodeColours refine_colours(const BinaryMatrix& neighbours, const NodeColours& own,
                           const NodeColours& others) {
    NodeColours refined;
    for (size_t node = 0; node < own.size(); ++node) {
        uint64_t sum = 0;
        for (const uint32_t other : neighbours.column(node)) sum += parity::scramble(others[other]);
        refined.push_back(parity::scramble(parity::scramble(sum) + own[node]));
    }
    return refined;
}

TannerColours TannerColours::refined(const BinaryMatrix& matrix, const BinaryMatrix& by_check) const {
    return {refine_colours(matrix, variables, checks), refine_colours(by_check, checks, variables)};
}

std::optional<TannerColours> TannerColours::stable(const BinaryMatrix& matrix, const BinaryMatrix& by_check,
                                                   size_t most) const {
    const auto distinct = [](const NodeColours& all) {
        return std::unordered_set(all.begin(), all.end()).size();
    };
    TannerColours colours = *this;
    for (size_t before = 0;; colours = colours.refined(matrix, by_check)) {
        const size_t count = distinct(colours.variables) + distinct(colours.checks);
        if (count > most) return std::nullopt;
        if (count == before) return colours;
        before = count;
    }
}

}  // namespace cavity::codes
