#include "cavity/gaussian/factor.h"

#include <fmt/format.h>

#include <cmath>

#include "cavity/gaussian/leaves.h"
#include "cavity/gaussian/residual.h"

namespace cavity::gaussian {

Buffer<uint32_t> invert_order(std::span<const uint32_t> order) {
    Buffer<uint32_t> places(order.size());
    for (uint32_t k = 0; k < order.size(); ++k) places[order[k]] = k;
    return places;
}

FactorColumns OwnedColumns::share() && {
    const auto owner = std::make_shared<const OwnedColumns>(std::move(*this));
    return {owner->starts.data(), owner->rows.data(), owner->values.data(), owner};
}

Factor::Factor(const SymmetricMatrix& a, Buffer<uint32_t> order, FactorColumns columns, Buffer<double> pivots)
    : order_(std::move(order)), columns_(std::move(columns)), pivots_(std::move(pivots)) {
    // Rounding errors of this relative size can gather in a pivot.
    const double noise = 1e-15 * (a.size() + 10);
    std::optional<uint32_t> weakest;
    double least = noise;
    for (size_t k = 0; k < a.size(); ++k) {
        const uint32_t row = order_[k];
        const double share = pivots_[k] / a.diagonal()[row];
        if (share >= least) continue;
        if (share <= 0 && share > -noise) fail_as_singular(row);
        if (!(share > 0)) {
            throw NotPositiveDefinite(fmt::format("the matrix is not positive definite: elimination finds a "
                                                  "negative pivot in row {} (counted from 1)",
                                                  row + 1),
                                      row);
        }
        least = share;
        weakest = row;
    }
    if (!weakest) return;
    // That row's column of the inverse points along the null vector, if there is one.
    Buffer<double> b(a.size(), 0.0), x(a.size(), 0.0);
    b[*weakest] = std::sqrt(a.diagonal()[*weakest]);
    add_solution(b, x);
    Residual residual(a, b);
    residual.measure(x);
    if (residual.shows_singularity()) fail_as_singular(weakest);
}

std::optional<Factor> Factor::of_forest(const SymmetricMatrix& a) {
    std::optional<PrunedLeaves> forest = prune_forest(a);
    if (!forest) return std::nullopt;
    const Buffer<uint32_t> places = invert_order(forest->order);
    Buffer<double> pivots(a.size());
    for (size_t k = 0; k < a.size(); ++k) pivots[k] = a.diagonal()[forest->order[k]];
    OwnedColumns columns{Buffer<int32_t>(a.size() + 1), Buffer<int32_t>(a.edge_count()),
                         std::move(forest->values)};
    int32_t count = columns.starts[0] = 0;
    for (size_t k = 0; k < a.size(); ++k) {
        if (forest->parents[k] != PrunedLeaves::kNoParent) columns.rows[count++] = places[forest->parents[k]];
        columns.starts[k + 1] = count;
    }
    for (size_t k = 0; k < a.size(); ++k) {
        const int32_t p = columns.starts[k];
        if (p == columns.starts[k + 1]) continue;
        const double value = columns.values[k];
        columns.values[p] = value / pivots[k];
        pivots[columns.rows[p]] -= columns.values[p] * value;
    }
    return Factor(a, std::move(forest->order), std::move(columns).share(), std::move(pivots));
}

void Factor::add_solution(std::span<const double> r, std::span<double> x) const {
    const auto& [starts, rows, values, owner] = columns_;
    Buffer<double> y(order_.size());
    for (size_t k = 0; k < y.size(); ++k) y[k] = r[order_[k]];
    for (size_t k = 0; k < y.size(); ++k) {
        const double known = y[k];
        for (int32_t p = starts[k]; p < starts[k + 1]; ++p) y[rows[p]] -= values[p] * known;
    }
    for (size_t k = y.size(); k-- > 0;) {
        double sum = y[k] / pivots_[k], other = 0;
        int32_t p = starts[k + 1] - 1;
        for (; p > starts[k]; p -= 2) {
            sum -= values[p] * y[rows[p]];
            other -= values[p - 1] * y[rows[p - 1]];
        }
        if (p == starts[k]) sum -= values[p] * y[rows[p]];
        x[order_[k]] += y[k] = sum + other;
    }
}

Buffer<double> Factor::variances(ProgressReporter& reporter) const {
    Buffer<double> variances(order_.size());
    invert_selected([&](uint32_t column, auto, auto entries) { variances[order_[column]] = entries[0]; },
                    reporter);
    return variances;
}

}  // namespace cavity::gaussian
