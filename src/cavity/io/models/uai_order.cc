#include "cavity/io/models/uai_order.h"

#include <algorithm>
#include <cmath>

namespace cavity::io {

namespace {

/// The largest distance from 1 of a sum over the child's states.
double worst_miss(const PotentialView& table, bool child_runs_slowest) {
    const size_t states = table.shape.back(), rows = table.values.size() / states;
    double worst = 0;
    for (size_t row = 0; row < rows; ++row) {
        double sum = 0;
        for (size_t state = 0; state < states; ++state) {
            const size_t place = child_runs_slowest ? state * rows + row : row * states + state;
            sum += rescale(table.values[place], table.scale, Scale::linear);
        }
        worst = std::max(worst, std::abs(sum - 1));
    }
    return worst;
}

}  // namespace

void reverse_parents(std::span<VariableId> scope) {
    if (!scope.empty()) std::reverse(scope.begin(), scope.end() - 1);
}

std::vector<double> transposed_table(std::span<const double> table, size_t rows) {
    const size_t columns = table.size() / rows;
    std::vector<double> transposed(table.size());
    for (size_t k = 0; k < table.size(); ++k) transposed[k % columns * rows + k / columns] = table[k];
    return transposed;
}

OrderBySums order_by_sums(const FactorGraph& model) {
    // pgmpy accepts rows whose sums miss 1 by 0.01, and may round them further as it writes.
    constexpr double kMostMiss = 0.02, kNoMiss = 1e-6;
    double as_standard = 0, as_pgmpy = 0;
    bool orders_differ = false;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView table = model.potential(factor);
        if (table.arity() == 0) return OrderBySums::standard;
        const double miss = worst_miss(table, true);
        if (miss > kMostMiss) return OrderBySums::standard;
        if (table.arity() == 1) continue;
        as_pgmpy = std::max(as_pgmpy, miss);
        as_standard = std::max(as_standard, worst_miss(table, false));
        orders_differ = orders_differ || table.arity() > 2 ||
                        !std::ranges::equal(table.values, transposed_table(table.values, table.shape.back()));
    }
    if (!orders_differ || as_pgmpy > 2 * as_standard + kNoMiss) return OrderBySums::standard;
    return as_standard > 2 * as_pgmpy + kNoMiss ? OrderBySums::pgmpy : OrderBySums::either;
}

}  // namespace cavity::io
