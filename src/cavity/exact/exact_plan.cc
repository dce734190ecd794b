#include "cavity/exact/exact_plan.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/exact/barren.h"
#include "cavity/exact/possibility.h"
#include "cavity/exact/quick_refusal.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/junction/propagation.h"
#include "cavity/orders/order_search.h"
#include "cavity/tables/decompose.h"

namespace cavity::exact {

namespace {

/// Above this, a chain of small factors is cheaper than a gate's table.
constexpr double kMostGateEntries = 32;
/// A typical ratio of memory to an order's entries, which only guides the search.
constexpr double kBytesPerEntry = 0.5;
/// A first order can have this many times the entries of the best.
constexpr double kMostGainFromSearch = 65536;
constexpr double kMostGainInAPart = 16;
/// Beyond this many entries, the time of a search is better spent on annealing than on more greedy orders.
constexpr double kEntriesWorthAnnealing = 0x1p28;
constexpr double kUsesOfAPlanForCases = 100;
/// The rest of a work limit is kept for the parts that were left out.
constexpr double kMostShareOfTree = 0.9;

std::vector<VariableId> variables_of(const FactorGraph& model, const Query& query) {
    if (query.task != Task::marginals) return {};
    if (query.factor_beliefs) return Query().variables_or_all(model);
    return query.variables.empty() && !query.joint.empty() ? query.joint : query.variables_or_all(model);
}

bool needs_every_variable(const Query& query) {
    return query.task == Task::map || query.samples != 0 || query.factor_beliefs ||
           (query.task == Task::marginals && query.variables.empty() && query.joint.empty());
}

std::vector<bool> barren_for(const FactorGraph& model, const Evidence& evidence, const Query& query,
                             const std::vector<VariableId>* observable) {
    if (needs_every_variable(query)) return {};
    std::vector<VariableId> needed;
    for (const auto* list : {&query.variables, &query.joint, observable}) {
        if (list != nullptr) needed.insert(needed.end(), list->begin(), list->end());
    }
    return find_barren(model, evidence, needed);
}

orders::OrderBudget order_budget(const ExactOptions& options, double uses) {
    orders::OrderBudget budget{.uses = uses, .seed = options.seed, .threads = options.threads};
    budget.affordable_entries = options.memory_allowed() / kBytesPerEntry;
    const double entries_in_time = options.work_limit.value_or(HUGE_VAL) * ExactCost::kOperationsPerSecond /
                                   Costs::kOperationsPerOrderEntry;
    budget.affordable_entries = std::min(budget.affordable_entries, entries_in_time);
    if (options.gives_up_early) {
        const double scale = std::max(options.anneals ? entries_in_time : budget.affordable_entries, 0x1p24);
        budget.most_entries = std::min(scale * kMostGainFromSearch, orders::kMostOrderEntries);
        budget.most_entries_in_a_part = std::min(scale * kMostGainInAPart, orders::kMostOrderEntries);
    }
    if (options.anneals)
        budget.affordable_entries = std::min(budget.affordable_entries, kEntriesWorthAnnealing);
    return budget;
}

std::string describe_too_wide(const ExactOptions& options) {
    return fmt::format(
        "the model is too wide for an exact answer: every elimination order that was tried needs tables of "
        "more than {}",
        format_bytes(order_budget(options, 1).most_entries_in_a_part * sizeof(double)));
}

tables::ReducedModel reduce_for(const FactorGraph& model, const Evidence& evidence, const Query& query,
                                const ExactOptions& options, Budget& budget,
                                const std::vector<VariableId>* observable, bool fitted_before) {
    if (!fitted_before && needs_every_variable(query) &&
        starts_too_wide(model, evidence, order_budget(options, 1), budget)) {
        throw LimitError(describe_too_wide(options));
    }
    return {model, evidence, barren_for(model, evidence, query, observable)};
}

}  // namespace

ExactPlan::ExactPlan(const FactorGraph& model, const Evidence& evidence, const Query& query,
                     const ExactOptions& options, Budget& budget, const std::vector<VariableId>* observable,
                     const ExactPlan* earlier)
    : model(model),
      query(query),
      reduction(query.task == Task::map ? Reduction::max : Reduction::sum),
      decomposed(tables::decompose(
          model, evidence, reduction,
          query.factor_beliefs ? graph::FactorBeliefs::kMaxExpandedEntries : kMostGateEntries)),
      marginal_variables(variables_of(model, query)),
      reduced(reduce_for(decomposed ? *decomposed : model, evidence, query, options, budget, observable,
                         earlier != nullptr)),
      maximised(reduced, query) {
    reduced.add_region(query.joint);
    for (FactorId factor = 0; query.factor_beliefs && factor < model.factor_count(); ++factor) {
        reduced.add_region((decomposed ? *decomposed : model).scope(factor));
    }
    const double uses = observable != nullptr ? kUsesOfAPlanForCases : 1;
    if (earlier != nullptr && earlier->tree && reduced.cardinalities == earlier->reduced.cardinalities &&
        reduced.scopes.starts == earlier->reduced.scopes.starts &&
        reduced.scopes.items == earlier->reduced.scopes.items && maximised == earlier->maximised) {
        tree.emplace(*earlier->tree).number_tables(reduced);
        count_cost();
    } else {
        build_tree(options, uses, budget);
    }
    if (needs_every_variable(query) || query.task != Task::marginals || observable != nullptr ||
        !obstacle(options))
        return;

    std::vector<VariableId> roots;
    for (const auto* list : {&query.variables, &query.joint}) {
        for (const VariableId variable : *list) roots.push_back(reduced.free_variable(variable));
    }
    std::erase(roots, kNoVariable);
    left_out = reduced.keep_connected_to(roots);
    if (left_out) build_tree(options, uses, budget);
}

void ExactPlan::check_left_out(const Evidence& evidence, const ExactOptions& options, Budget& budget,
                               Answer& answer) const {
    if (!left_out) return;
    // The tree's own operations were only forecast, and have not been charged.
    budget.spend(std::min(cost.seconds(), kMostShareOfTree * budget.seconds_left()) * Budget::kWorkPerSecond);
    if (prove_possible(decomposed ? *decomposed : model, evidence, *left_out, options, budget)) return;
    answer.exact = false;
    answer.why_not_exact =
        "the limits did not suffice to show that the evidence is possible in the parts of the model that the "
        "query is not connected to";
}

void ExactPlan::for_each_region(const junction::Propagation& messages, double total_weight,
                                FunctionRef<void(size_t, std::span<double>)> visit) const {
    const FactorGraph& graph = decomposed ? *decomposed : model;
    std::vector<double> table;
    std::vector<tables::WalkAxis> axes;
    const auto expand = [&](size_t scope, size_t clique, tables::AxisMask mask, const double* posterior) {
        const size_t region = scope - reduced.tables.size();
        const auto variables = region == 0 ? std::span(query.joint) : graph.scope(region - 1);
        axes.resize(std::popcount(mask));
        size_t base = 0;
        size_t size = 1;
        for (size_t slot = variables.size(); slot-- > 0; size *= graph.cardinality(variables[slot])) {
            const auto states = reduced.states(variables[slot]);
            if (states.size() == 1) base += size * states[0];
            if (states.size() > 1)
                axes[tree->place_among(clique, mask, reduced.free_variable(variables[slot]))] = {size,
                                                                                                 states};
        }
        require_memory(1.0 * size * sizeof(double), "a joint marginal");
        table.assign(size, 0);
        tables::walk_table(axes, base, [&](size_t entry) { table[entry] = *posterior++; });
        visit(region, table);
    };
    for (size_t scope = reduced.tables.size(); scope < reduced.scopes.size(); ++scope) {
        if (reduced.scopes[scope].empty()) expand(scope, 0, 0, &total_weight);
    }
    for (size_t clique = 0; clique < tree->size(); ++clique) {
        for (const auto& member : tree->regions[clique])
            expand(member.scope, clique, member.axes, messages.region(member));
    }
}

void ExactPlan::build_tree(const ExactOptions& options, double uses, Budget& budget) {
    tree.reset();
    budget.advance();
    auto graph = orders::InteractionGraph::of_scopes(reduced.cardinalities, reduced.scopes);
    const auto order = maximised.find_order(graph, order_budget(options, uses), budget);
    if (!order) return;
    budget.advance();
    tree.emplace(reduced, graph, order->variables, reduction == Reduction::sum && query.samples == 0,
                 std::ranges::count(graph.goes_last, true));
    count_cost();
}

void ExactPlan::count_cost() {
    wanted.assign(reduced.cardinalities.size(), false);
    for (const VariableId variable : marginal_variables) {
        if (reduced.free_variable(variable) != kNoVariable) wanted[reduced.free_variable(variable)] = true;
    }
    reach = junction::Propagation::cliques_to_reach(*tree, wanted);
    cost = {.cliques = tree->size(), .bytes = bytes(1, Scale::linear)};
    for (size_t clique = 0; clique < tree->size(); ++clique) {
        const auto shape = tree->shape(clique);
        cost.width = std::max(cost.width, shape.size() - 1);
        cost.largest_clique = std::max<double>(cost.largest_clique,
                                               tables::table_size(shape, tables::axis_bit(shape.size()) - 1));
        cost.operations += operations_at(clique);
    }
    cost.operations += Costs::kOperationsPerWaitingState * tree->waiting_states;
    cost.operations += Costs::kOperationsPerFreshByte * cost.bytes +
                       Costs::kOperationsPerDraw * result_bytes() / sizeof(State);
}

/// The memory of the samples or the best assignments. There are no more of the best than there are
/// assignments.
double ExactPlan::result_bytes() const {
    double assignments = 1;
    for (size_t i = 0; i < reduced.cardinalities.size() && assignments < query.best; ++i)
        assignments *= reduced.cardinalities[i];
    const double best = std::min<double>(query.best, assignments);
    return (query.samples + 3 * best) * sizeof(State) * model.variable_count() + 64 * best;
}

double ExactPlan::operations_at(size_t clique) const {
    return tree->cliques[clique].work * (reach[clique] ? 1 + Costs::kDownwardPerUpward : 1);
}

double ExactPlan::own_bytes() const {
    return reduced.bytes() + tree->bytes() + result_bytes();
}

double ExactPlan::bytes(size_t cases, Scale scale) const {
    const bool scratch_for_logs = scale == Scale::log && reduction == Reduction::sum;
    return own_bytes() + junction::Propagation::bytes(reduced, *tree, cases,
                                                      scratch_for_logs ? Scale::log : Scale::linear, reach);
}

std::optional<std::string> ExactPlan::obstacle(const ExactOptions& options) const {
    if (!tree) return describe_too_wide(options);
    if (cost.bytes > options.memory_allowed()) {
        return fmt::format("an exact answer needs {} of memory (width {}), but {} is {}",
                           format_bytes(cost.bytes), cost.width,
                           options.memory_allowed() == options.memory_limit ? "the memory limit"
                                                                            : "all that this process may use",
                           format_bytes(options.memory_allowed()));
    }
    if (options.work_limit && cost.seconds() > *options.work_limit) {
        return fmt::format(
            "an exact answer needs {:.2g} operations (width {}), about {:.3g} s, but the limit is {:.3g} s",
            cost.operations, cost.width, cost.seconds(), *options.work_limit);
    }
    return std::nullopt;
}

void ExactPlan::require_fit(const ExactOptions& options) const {
    if (const auto reason = obstacle(options)) throw LimitError(*reason);
}

}  // namespace cavity::exact
