#include "cavity/glm/settled_variances.h"

#include <algorithm>
#include <utility>

namespace cavity::glm {

SettledVariances settle_variances(const Terms& terms, Design& design, std::span<const Proximal> at) {
    constexpr size_t kMostSweeps = 200;
    const size_t m = terms.m, n = terms.n;
    FieldArrays variables(design.columns()), rows(design.rows()), sums(design.columns());
    Buffer<double> of_terms(m + n);
    for (size_t i = 0; i < n; ++i) variables.within[i] = m * squared(terms.units()[m + i]);
    design.complete(variables.at());
    const auto update_rows = [&](size_t begin, size_t end) {
        terms.nodes().poll();
        for (size_t row = begin; row < end; ++row) {
            const double variance = rows.within[row] + 1e-100;
            if (row < m) of_terms[row] = variance;
            rows.within[row] = 1 / (variance + (row < m ? 1 / at[row].curvature : 0));
        }
    };
    for (size_t sweep = 0, moved = 1; sweep < kMostSweeps && moved > 0; ++sweep) {
        design.sweep(variables.at(), rows.at(), update_rows, sums.at());
        moved = 0;
        for (size_t i = 0; i < variables.size(); ++i) {
            const double precision = std::max(sums.within[i], 1e-100);
            if (i < n) of_terms[m + i] = 1 / precision;
            const double v1 = 1 / (precision + (i < n ? at[m + i].curvature : 0));
            moved += std::abs(v1 - std::exchange(variables.within[i], v1)) > 1e-6 * v1;
        }
    }
    return {std::move(of_terms), design.of_unknowns(variables.within)};
}

}  // namespace cavity::glm
