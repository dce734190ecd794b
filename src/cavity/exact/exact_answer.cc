#include "cavity/exact/exact_answer.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/base/error.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/exact_plan.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/junction/assignments.h"

namespace cavity {

using namespace exact;

namespace {

void write_regions(const ExactPlan& plan, const Evidence& evidence, const junction::Propagation& messages,
                   Answer& answer) {
    std::optional<graph::FactorBeliefs> beliefs;
    if (plan.query.factor_beliefs) beliefs.emplace(plan.model);
    plan.for_each_region(messages, 1, [&](size_t region, std::span<double> table) {
        if (region == 0 ? plan.query.joint.empty() : plan.model.scope(region - 1).empty()) return;
        graph::normalise_row(table);
        region == 0 ? answer.joint.assign(table.begin(), table.end())
                    : beliefs->set_belief(region - 1, table);
    });
    if (beliefs) beliefs->finish(evidence, answer);
}

void write_best(const ExactPlan& plan, const Evidence& evidence, const junction::Propagation& messages,
                Budget& budget, Answer& answer) {
    std::vector<State> assignment(plan.model.variable_count());
    junction::list_best(
        *plan.tree, messages, std::max<size_t>(plan.query.best, 1), budget,
        [&](std::span<const State> free_states) {
            plan.reduced.expand_assignment(free_states, assignment);
            const double log_value = plan.model.log_value(assignment) + evidence.log_value(assignment);
            if (!answer.log_value)
                std::tie(answer.assignment, answer.log_value) = std::pair(assignment, log_value);
            if (plan.query.best == 0) return;
            answer.best_assignments.insert(answer.best_assignments.end(), assignment.begin(),
                                           assignment.end());
            // Sums in another order can put a tie a rounding error above the one before.
            answer.best_log_values.push_back(answer.best_log_values.empty()
                                                 ? log_value
                                                 : std::min(log_value, answer.best_log_values.back()));
        });
}

void write_maximised(const ExactPlan& plan, const junction::Propagation& messages, Answer& answer) {
    std::vector<State> free_states(plan.reduced.cardinalities.size());
    junction::read_maximised(*plan.tree, messages, 0, free_states);
    answer.assignment = queried_states(plan.model, plan.reduced, plan.query.variables, free_states);
    answer.log_value = messages.log_total(0);
}

void write_samples(const ExactPlan& plan, const ExactOptions& options, const junction::Propagation& messages,
                   Budget& budget, Answer& answer) {
    const size_t variables = plan.model.variable_count();
    answer.samples.resize(plan.query.samples * variables);
    if (variables == 0) return;
    budget.expect("samples", plan.query.samples);
    parallel_for(options.threads, plan.query.samples, 1 + 16384 / variables, [&](size_t begin, size_t end) {
        std::vector<State> free_states(plan.tree->size());
        for (size_t sample = begin; sample < end; ++sample) {
            RandomStream random(options.seed, sample);
            junction::draw_sample(*plan.tree, messages, 0, random, free_states);
            plan.reduced.expand_assignment(free_states,
                                           std::span(answer.samples).subspan(sample * variables, variables));
        }
        budget.advance(end - begin);
    });
}

}  // namespace

size_t exact::threads_that_fit(double bytes, const ExactOptions& options) {
    if (options.memory_limit == 0) return options.threads;
    const double each = std::min(bytes / 2, 4 * junction::SubtreeSchedule::kPieceWork * sizeof(double)) + 1;
    return std::min<double>(thread_count(options.threads), 1 + (options.memory_limit - bytes) / each);
}

Answer exact::run_exact_plan(const ExactPlan& plan, const Evidence& evidence, const ExactOptions& options,
                             Budget& budget) {
    const Query& query = plan.query;
    budget.expect("operations", plan.cost.operations);
    junction::Propagation messages(plan.reduced, *plan.tree, 1, threads_that_fit(plan.cost.bytes, options),
                                   budget);
    std::optional<junction::CliqueTables> tables;
    messages.collect(tables.emplace(plan.reduced, *plan.tree,
                                    query.task == Task::map ? Scale::log : Scale::linear, budget),
                     plan.reduction);
    if (!messages.in_range(0)) {
        require_memory(plan.bytes(1, Scale::log), "an exact answer in logarithms", options.memory_limit);
        budget.expect("operations", Costs::kLogPerLinear * plan.cost.operations);
        messages.collect(tables.emplace(plan.reduced, *plan.tree, Scale::log, budget), plan.reduction);
    }
    if (messages.log_total(0) == kLogZero) evidence.fail_as_impossible();

    Answer answer{.method = Method::exact, .exact = true, .converged = true};
    if (query.task == Task::map) write_best(plan, evidence, messages, budget, answer);
    if (query.task == Task::mmap) write_maximised(plan, messages, answer);
    if (!finds_assignment(query.task) && !plan.left_out) answer.log_z = messages.log_total(0);
    if (query.samples != 0) write_samples(plan, options, messages, budget, answer);
    if (query.task == Task::marginals) {
        messages.distribute(plan.wanted, plan.reach);
        answer.marginals = plan.reduced.expand_rows(plan.model, plan.marginal_variables, 1,
                                                    [&](VariableId free) { return messages.marginal(free); });
        write_regions(plan, evidence, messages, answer);
    }
    return answer;
}

Answer exact_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                    const ExactOptions& options) {
    const Stopwatch stopwatch;
    evidence.check(model);
    query.check(model);
    Budget budget =
        Budget::all_or_nothing(options.progress, options.time_limit, options.work_limit.value_or(HUGE_VAL));
    const ExactPlan plan(model, evidence, query, options, budget);
    plan.require_fit(options);
    Answer answer = run_exact_plan(plan, evidence, options, budget);
    plan.check_left_out(evidence, options, budget, answer);
    graph::snap_log_z(model, evidence, answer);
    answer.seconds = stopwatch.seconds();
    return answer;
}

ExactForecast forecast_exact(const FactorGraph& model, const Evidence& evidence, const Query& query,
                             const ExactOptions& options) {
    evidence.check(model);
    query.check(model);
    Budget budget = Budget::all_or_nothing(options.progress);
    try {
        const ExactPlan plan(model, evidence, query, options, budget);
        return {plan.tree ? std::optional(plan.cost) : std::nullopt, plan.obstacle(options)};
    } catch (const LimitError& error) {
        return {std::nullopt, error.what()};
    }
}

ExactCost forest_cost(const FactorGraph& model) {
    ExactCost cost{.cliques = model.factor_count()};
    double numbers = std::accumulate(model.cardinalities().begin(), model.cardinalities().end(),
                                     1.0 * model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        if (potential.arity() == 0) continue;
        const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
        cost.width = std::max(cost.width, potential.arity() - 1);
        cost.largest_clique = std::max(cost.largest_clique, potential.table_size());
        cost.operations += Costs::kOperationsToStartATable +
                           Costs::kOperationsPerForestValue * (potential.values.size() + states);
        numbers += 1 + std::ranges::max(potential.shape);
    }
    cost.bytes = numbers * sizeof(double);
    return cost;
}

}  // namespace cavity
