#include "cavity/junction/clique_tables.h"

#include <algorithm>
#include <bit>

#include "cavity/tables/scaled_tables.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::junction {

CliqueTables::CliqueTables(const tables::ReducedModel& model, const CliqueTree& tree, Scale wanted,
                           Budget& budget)
    : scale(wanted), values(tree.table_starts.back() + tables::kTablePadding), least_product(tree.size(), 1) {
    std::fill_n(&values[tree.table_starts.back()], tables::kTablePadding, 0);
    long double log_total = model.log_constant;
    std::vector<tables::FactorRange> ranges;
    ranges.reserve(tree.table_starts.size());
    std::vector<tables::WalkAxis> axes;
    Buffer<double> room;
    for (size_t clique = 0; clique < tree.size(); ++clique) {
        for (const CliqueTree::Member& factor : tree.factors[clique]) {
            if (factor.table == ranges.size()) {
                const auto scope = model.scopes[factor.scope];
                axes.resize(scope.size());
                size_t size = 1;
                for (size_t slot = scope.size(); slot-- > 0; size *= model.cardinalities[scope[slot]]) {
                    axes[tree.place_among(clique, factor.axes, scope[slot])] = {
                        size, model.all_states(model.cardinalities[scope[slot]])};
                }
                const double* source = model.entries(model.tables[factor.scope], room, budget);
                const std::span table(&values[tree.table_starts[factor.table]], size);
                double* next = table.data();
                tables::walk_table(axes, 0, [&](size_t entry) { *next++ = source[entry]; });
                ranges.push_back(tables::finish_table(table, model.tables[factor.scope].scale,
                                                      tree.scale_at(clique, wanted)));
                if (size >= 1024 || ranges.size() % 1024 == 0) budget.advance();
            }
            log_total += ranges[factor.table].log_largest;
            least_product[clique] *= ranges[factor.table].least;
        }
    }
    log_constant = static_cast<double>(log_total);
}

}  // namespace cavity::junction
