// The pass back from the roots.

#include "cavity/junction/propagation.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::junction {

namespace {

/// Calls `visit(child, is_new)`, which says whether its separator differs from that of the child before.
template <typename Visit>
void for_each_reached_child(const CliqueTree& tree, size_t clique, const std::vector<bool>& reach,
                            const Visit& visit) {
    tables::AxisMask previous = 0;
    for (const uint32_t child : tree.children[clique]) {
        const tables::AxisMask axes = tree.cliques[child].axes_in_parent;
        if (reach[child]) visit(child, std::exchange(previous, axes) != axes);
    }
}

}  // namespace

double Propagation::bytes(const tables::ReducedModel& model, const CliqueTree& tree, size_t cases,
                          Scale scale, const std::vector<bool>& reach) {
    const auto entries = [&](size_t clique) {
        return std::max<double>(tables::kTablePadding, 1.0 * tree.cliques[clique].separator_size * cases);
    };
    double kept = 2 * cases * std::accumulate(model.cardinalities.begin(), model.cardinalities.end(), 0.0);
    double most_scratch = 0;
    for (size_t clique = 0; clique < tree.size(); ++clique) {
        kept += entries(clique) + 2 * cases + 2;
        double scratch = tables::contraction_bytes(tree.shape(clique)) / sizeof(double);
        if (scale == Scale::log) scratch += 2 * entries(clique);
        for_each_reached_child(tree, clique, reach,
                               [&](uint32_t child, bool is_new) { scratch += is_new ? entries(child) : 0; });
        for (const auto& region : tree.regions[clique])
            kept += 1.0 * tables::table_size(tree.shape(clique), region.axes);
        most_scratch = std::max(most_scratch, scratch);
    }
    return (kept + most_scratch) * sizeof(double);
}

std::vector<bool> Propagation::cliques_to_reach(const CliqueTree& tree, const std::vector<bool>& wanted) {
    std::vector<bool> reach(tree.size());
    for (size_t i = 0; i < tree.size(); ++i) {
        const auto own = tree.variables[i].first(tree.cliques[i].own);
        if (!tree.regions[i].empty() || std::ranges::any_of(own, [&](VariableId v) { return wanted[v]; }))
            reach[i] = true;
        if (reach[i] && tree.cliques[i].parent != CliqueTree::kRoot) reach[tree.cliques[i].parent] = true;
    }
    return reach;
}

// On the way down a clique's message holds p(S) / m(S) or, with logarithms, the plain probabilities p(S).
// A case's weight enters at the roots, and so multiplies all its p.
void Propagation::send_down(tables::CliqueWorker& worker, size_t clique, const std::vector<bool>& wanted,
                            const std::vector<bool>& reach, const double* weights) {
    const bool in_logs = scale() == Scale::log;
    const std::span<double> down = message(clique);
    const tables::AxisMask cases = case_axis(clique);
    size_t posteriors = 0;
    for_each_reached_child(tree_, clique, reach, [&](uint32_t child, bool is_new) {
        posteriors += is_new ? message(child).size() : 0;
    });
    const std::span<double> scratch = worker.scratch(posteriors + (in_logs ? 2 * down.size() : 0));
    if (tree_.cliques[clique].parent == CliqueTree::kRoot) {
        for (size_t lane = 0; lane < cases_; ++lane) {
            const double z = largest_[clique * cases_ + lane];
            const double weight = weights != nullptr ? weights[lane] : 1;
            down[lane] = in_logs ? weight : z > 0 ? weight / z : 0;
        }
    }

    load(worker, clique);
    if (in_logs) {
        // The maximum is found again, as the message could not hold it apart from the sum.
        const std::span<double> sum = scratch.last(down.size());
        worker.sum_below_maximum(scratch.subspan(posteriors, down.size()), sum);
        for (size_t i = 0; i < down.size(); ++i) down[i] = sum[i] > 0 ? down[i] / sum[i] : 0;
        tables::take_logarithms(down);
    }
    worker.inputs.push_back({worker.separator, down.data()});

    std::ranges::fill(scratch.first(posteriors), 0);
    worker.outputs.clear();
    double* next = scratch.data();
    for_each_reached_child(tree_, clique, reach, [&](uint32_t child, bool is_new) {
        if (!is_new) return;
        worker.outputs.push_back({tree_.cliques[child].axes_in_parent | cases, next});
        next += message(child).size();
    });
    for (size_t axis = 0; axis < tree_.cliques[clique].own; ++axis) {
        const VariableId variable = tree_.variables[clique][axis];
        if (wanted[variable])
            worker.outputs.push_back(
                {tables::axis_bit(axis) | cases, &marginals_[first_state_[variable] * cases_]});
    }
    for (const auto& member : tree_.regions[clique]) {
        worker.outputs.push_back(
            {member.axes, &regions_[region_starts_[member.scope - model_.tables.size()]]});
    }
    worker.contract(in_logs ? tables::Algebra::sum_exp : tables::Algebra::sum_product, worker.outputs,
                    in_logs ? 2 : 0);

    next = scratch.data();
    for_each_reached_child(tree_, clique, reach, [&](uint32_t child, bool is_new) {
        const std::span<double> table = message(child);
        if (is_new) next += table.size();
        if (in_logs) {
            std::copy_n(next - table.size(), table.size(), table.begin());
        } else {
            tables::divide_into(table, next - table.size(), cases_, &largest_[child * cases_]);
        }
    });
}

void Propagation::lay_out_regions() {
    region_starts_.assign(1, 0);
    for (size_t scope = model_.tables.size(); scope < model_.scopes.size(); ++scope) {
        size_t entries = 1;
        for (const VariableId variable : model_.scopes[scope]) entries *= model_.cardinalities[variable];
        region_starts_.push_back(region_starts_.back() + entries);
    }
    regions_.assign(region_starts_.back(), 0);
}

void Propagation::distribute(const std::vector<bool>& wanted, const std::vector<bool>& reach,
                             const double* weights) {
    marginals_.resize(first_state_.back() * cases_);
    std::ranges::fill(marginals_, 0);
    if (region_starts_.empty()) lay_out_regions();
    for_each_clique(false, [&](tables::CliqueWorker& worker, size_t clique) {
        if (reach[clique]) send_down(worker, clique, wanted, reach, weights);
    });
    // They sum to 1 already but for rounding, which would leave a certain state at 0.9999999999999999.
    for (VariableId variable = 0; variable < wanted.size(); ++variable) {
        if (wanted[variable]) tables::normalise_cases(by_state(marginals_, variable), cases_);
    }
}

}  // namespace cavity::junction
