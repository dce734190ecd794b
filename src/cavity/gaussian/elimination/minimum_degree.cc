#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <algorithm>

#include "cavity/gaussian/elimination/ordering.h"

namespace cavity::gaussian {

Buffer<uint32_t> order_by_degree(const Lists<uint32_t, uint32_t>& neighbours) {
    const size_t size = neighbours.size(), entries = size + neighbours.items.size();
    if (size == 0) return {};
    // The ordering wants the diagonal too. It works in place, and needs this much more room.
    Eigen::SparseMatrix<int8_t> pattern(size, size);
    pattern.reserve(entries + entries / 5 + 2 * size);
    pattern.resizeNonZeros(entries);
    int* next = pattern.innerIndexPtr();
    for (uint32_t i = 0; i < size; ++i) {
        *next++ = i;
        for (const uint32_t neighbour : neighbours[i]) *next++ = neighbour;
        pattern.outerIndexPtr()[i + 1] = next - pattern.innerIndexPtr();
    }
    // This is what AMDOrdering calls, after it has made a symmetric copy.
    Eigen::PermutationMatrix<Eigen::Dynamic> permutation;
    Eigen::internal::minimum_degree_ordering(pattern, permutation);
    return {permutation.indices().data(), permutation.indices().data() + size};
}

}  // namespace cavity::gaussian
