#include "cavity/exact/possibility.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"
#include "cavity/base/error.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/exact/zero_clauses.h"
#include "cavity/tables/decompose.h"

namespace cavity::exact {

namespace {

/// Nearly every model is settled within so many conflicts.
constexpr double kQuickConflicts = 256;
/// A gate with more entries is cheaper to read as a chain.
constexpr double kMostEntriesOfAGateRead = 32;
/// A component whose tree would take longer is left to the search.
constexpr double kMostSecondsOfAComponent = 1;

std::vector<bool> potentials_with_zeros(const FactorGraph& model) {
    std::vector<bool> has_zero(model.potentials().size());
    for (PotentialId id = 0; id < has_zero.size(); ++id) has_zero[id] = model.potentials()[id].may_be_zero();
    return has_zero;
}

/// The sets of `factors` that open variables join, the smallest first.
std::vector<std::vector<FactorId>> components_of(const FactorGraph& model, const graph::Domains& domains,
                                                 std::span<const FactorId> factors) {
    DisjointSets sets(factors.size());
    std::vector<std::optional<uint32_t>> first_factor(model.variable_count());
    for (uint32_t i = 0; i < factors.size(); ++i) {
        for (const VariableId variable : model.scope(factors[i])) {
            if (!first_factor[variable]) first_factor[variable] = i;
            if (domains.count(variable) > 1) sets.join(i, *first_factor[variable]);
        }
    }
    std::vector<std::vector<FactorId>> components(factors.size());
    for (uint32_t i = 0; i < factors.size(); ++i) components[sets.find(i)].push_back(factors[i]);
    std::erase(components, std::vector<FactorId>());
    std::ranges::stable_sort(components, {}, &std::vector<FactorId>::size);
    return components;
}

/// Whether the product of `factors` has any weight, by a junction tree on them alone if that is quick.
std::optional<bool> has_weight(const FactorGraph& model, const graph::Domains& domains,
                               std::span<const FactorId> factors, ExactOptions options, Budget& budget) {
    FactorGraph part;
    Evidence states_left;
    std::map<VariableId, VariableId> places;
    std::map<PotentialId, PotentialId> copies;
    for (const FactorId factor : factors) {
        std::vector<VariableId> scope;
        for (const VariableId variable : model.scope(factor)) {
            if (!places.contains(variable)) {
                const auto possible = domains.possible(variable);
                places[variable] = part.add_variable(possible.size());
                states_left.likelihoods.push_back({places[variable], {possible.begin(), possible.end()}});
            }
            scope.push_back(places[variable]);
        }
        const PotentialId id = model.potential_id(factor);
        if (!copies.contains(id)) copies[id] = part.add_potential(model.potential(factor));
        part.add_factor(scope, copies[id]);
        if (!budget.spend(Costs::kPlannedEdge * scope.size())) return std::nullopt;
    }
    options.work_limit = std::min(kMostSecondsOfAComponent, budget.seconds_left() / 2);
    options.gives_up_early = true;
    options.anneals = false;
    Budget exact_budget = Budget::all_or_nothing(options.progress, budget.time_limit());
    try {
        const Query total{.task = Task::log_z};
        const ExactPlan plan(part, states_left, total, options, exact_budget);
        plan.require_fit(options);
        budget.spend(plan.cost.seconds() * Budget::kWorkPerSecond);
        run_exact_plan(plan, states_left, options, exact_budget);
        return true;
    } catch (const ImpossibleEvidence&) {
        return false;
    } catch (const LimitError&) {
        return std::nullopt;
    }
}

/// A search is quick on most constraints, however wide. Elimination is quick on narrow ones, of which some,
/// such as parity checks, defeat a search. So what a short search leaves open is split between the two.
std::optional<bool> can_all_hold(const FactorGraph& model, const graph::Domains& domains,
                                 std::span<const FactorId> factors, const ExactOptions& options,
                                 Budget& budget) {
    const auto search = [&](std::span<const FactorId> among, double conflicts, double share) {
        Budget part(budget, share);
        return ZeroClauses(model, domains, among, options.memory_allowed(), options.seed, part)
            .solve(conflicts);
    };
    if (const auto holds = search(factors, kQuickConflicts, 0.5)) return holds;
    std::vector<FactorId> wide;
    for (const std::vector<FactorId>& component : components_of(model, domains, factors)) {
        const std::optional<bool> holds = has_weight(model, domains, component, options, budget);
        if (holds == false) return false;
        if (budget.exhausted()) return std::nullopt;
        if (!holds) wide.insert(wide.end(), component.begin(), component.end());
    }
    return wide.empty() ? true : search(wide, HUGE_VAL, 1);
}

}  // namespace

bool prove_possible(const FactorGraph& model, const Evidence& evidence, std::vector<FactorId> factors,
                    const ExactOptions& options, Budget& budget) {
    const std::vector<bool> has_zero = potentials_with_zeros(model);
    std::erase_if(factors, [&](FactorId factor) { return !has_zero[model.potential_id(factor)]; });
    if (factors.empty()) return true;
    graph::Domains domains(model);
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    // Propagation has taken every zero from a factor with one open variable.
    const auto is_open = [&](VariableId variable) { return domains.count(variable) > 1; };
    std::erase_if(factors,
                  [&](FactorId factor) { return std::ranges::count_if(model.scope(factor), is_open) < 2; });
    if (factors.empty()) return true;

    const std::optional<bool> holds = can_all_hold(model, domains, factors, options, budget);
    if (holds == false) evidence.fail_as_impossible();
    return holds.has_value();
}

bool prove_possible(const FactorGraph& model, const Evidence& evidence, const ExactOptions& options,
                    Budget& budget) {
    if (std::ranges::count(potentials_with_zeros(model), true) == 0) return true;
    if (Costs::kPropagatedEdge * model.edge_count() > budget.work_left()) return false;
    const auto decomposed = tables::decompose(model, evidence, Reduction::sum, kMostEntriesOfAGateRead);
    const FactorGraph& whole = decomposed ? *decomposed : model;
    std::vector<FactorId> all(whole.factor_count());
    std::iota(all.begin(), all.end(), 0);
    return prove_possible(whole, evidence, std::move(all), options, budget);
}

bool make_possible(const FactorGraph& model, const Evidence& evidence, const ExactOptions& options,
                   Budget& budget, std::span<State> assignment) {
    if (!budget.spend(Costs::kPropagatedEdge * model.edge_count())) return false;
    const auto decomposed = tables::decompose(model, evidence, Reduction::sum, kMostEntriesOfAGateRead);
    const FactorGraph& whole = decomposed ? *decomposed : model;
    graph::Domains domains(whole);
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    const std::vector<bool> has_zero = potentials_with_zeros(whole);
    std::vector<FactorId> factors;
    for (FactorId factor = 0; factor < whole.factor_count(); ++factor) {
        if (has_zero[whole.potential_id(factor)] && whole.scope(factor).size() > 1) factors.push_back(factor);
    }
    ZeroClauses clauses(whole, domains, factors, options.memory_allowed(), options.seed, budget);
    const std::optional<bool> holds = clauses.solve(HUGE_VAL);
    if (holds == false) evidence.fail_as_impossible();
    if (holds) clauses.read_solution(assignment);
    return holds.has_value();
}

}  // namespace cavity::exact
