#include "cavity/survey/solve.h"

#include <algorithm>
#include <stdexcept>

#include "cavity/base/fail.h"
#include "cavity/survey/greedy.h"
#include "cavity/survey/partial_assignment.h"
#include "cavity/survey/portfolio.h"

namespace cavity::survey {

namespace {

/// Only a time limit ends it; the rounds count their own work. Progress is shown in seconds of the clock.
Budget budget_for(const SolveOptions& options, const Stopwatch& stopwatch) {
    const auto report = [&](const Progress&) {
        if (options.progress)
            options.progress({"seconds", stopwatch.seconds(), options.time_limit.value_or(0)});
    };
    return {options.time_limit, HUGE_VAL, report};
}

/// The values that unit propagation forces, or nothing if it refutes the formula.
std::optional<Values> forced_values(const Formula& formula) {
    const auto& starts = formula.clauses.starts;
    if (std::ranges::adjacent_find(starts, [](size_t a, size_t b) { return b - a <= 1; }) == starts.end())
        return Values(formula.variable_count, kUnset);
    PartialAssignment assignment(formula);
    return assignment.propagate_units() ? std::optional(assignment.values()) : std::nullopt;
}

Solution search_formula(const Formula& formula, const SolveOptions& options, Budget& budget) {
    Formula normalised = formula.normalised();
    budget.spend(0);
    std::optional<Values> values = forced_values(normalised);
    if (!values) return {Status::impossible, {Engine::unit_propagation}};
    auto [rest, variables] = remainder_of(std::exchange(normalised, {}), *values);

    // Small components go first, since a search that is lost in a large one never meets their contradictions.
    Solution solution{Status::solved, {Engine::unit_propagation}};
    Values found(variables.size(), kUnset);
    for (Formula& part : std::move(rest).split_by_size()) {
        auto [own, places] = remainder_of(std::exchange(part, {}), found);
        Solution next =
            run_portfolio(*make_problem(std::move(own)), Values(places.size(), kUnset), options, budget);
        std::ranges::move(next.decimations, std::back_inserter(solution.decimations));
        if (solution.status == Status::solved || next.status == Status::impossible)
            std::tie(solution.status, solution.engines) = std::pair(next.status, next.engines);
        if (next.status == Status::impossible) break;
        copy_to_whole(next.values, places, found);
    }
    copy_to_whole(found, variables, *values);
    std::ranges::replace(*values, kUnset, 0U);
    solution.values = solution.status == Status::solved ? std::move(*values) : Values();
    return solution;
}

Solution search_core(ListColouring core, const SolveOptions& options, Budget& budget) {
    if (core.graph.vertex_count() == 0) return {Status::solved, {Engine::greedy}};
    Values greedy = colour_greedily(core);
    const size_t conflicts = core.graph.count_conflicts(greedy);
    if (options.method == Method::automatic || core.colours <= 2) {
        if (conflicts == 0) return {Status::solved, {Engine::greedy}, std::move(greedy)};
        if (core.colours <= 2) return {Status::impossible, {Engine::unit_propagation}, std::move(greedy)};
        if (find_clique(core.graph).size() > core.colours)
            return {Status::impossible, {Engine::clique}, std::move(greedy)};
    }
    return run_portfolio(*make_problem(std::move(core)), std::move(greedy), options, budget, conflicts);
}

}  // namespace

void SolveOptions::check() const {
    if (time_limit && !(*time_limit > 0)) fail("the time limit must be positive, but got {}", *time_limit);
    if (attempts == 0U) fail("attempts must be at least 1");
    if (fraction && !(*fraction > 0 && *fraction <= 1))
        fail("fraction must be above 0 and at most 1, but got {}", *fraction);
    if (backtrack && !(*backtrack >= 0 && *backtrack < 1))
        fail("backtrack must be at least 0 and below 1, but got {}", *backtrack);
    if ((fraction || backtrack) && (method == Method::local_search || method == Method::complete))
        fail("fraction and backtrack are options of decimation, but the method is {}", name_of(method));
    if (backtrack > 0 && method == Method::sp) fail("the method sp does not backtrack; use bsp");
}

Solution solve_sat(const Formula& formula, const SolveOptions& options) {
    options.check();
    formula.check();
    const Stopwatch stopwatch;
    Budget budget = budget_for(options, stopwatch);
    Solution solution = search_formula(formula, options, budget);
    if (solution.status == Status::solved &&
        !formula.is_satisfied_by(std::vector<uint8_t>(solution.values.begin(), solution.values.end()))) {
        throw std::logic_error("internal fault: the assignment found does not satisfy the formula");
    }
    solution.seconds = stopwatch.seconds();
    return solution;
}

Solution color(const Graph& graph, size_t colours, const SolveOptions& options) {
    options.check();
    if (colours == 0) fail("the number of colors must be at least 1");
    const bool needs_messages =
        options.method == Method::sp || options.method == Method::bsp || options.method == Method::bp;
    if (needs_messages && colours > kMaxSurveyColours) {
        fail<LimitError>("the method {} takes at most {} colours, but got {}", name_of(options.method),
                         kMaxSurveyColours, colours);
    }
    const Stopwatch stopwatch;
    Budget budget = budget_for(options, stopwatch);
    const ListColouring whole{graph, std::min(colours, graph.vertex_count())};
    Values values(graph.vertex_count(), kUnset);
    Core core = core_of(whole, values);
    Solution solution = search_core(std::move(core.problem), options, budget);
    copy_to_whole(solution.values, core.vertices, values);
    colour_peeled(whole, core.peeled, values);

    solution.conflicts = graph.count_conflicts(values);
    if (std::ranges::any_of(values, [&](uint32_t colour) { return colour >= colours; }) ||
        (solution.status == Status::solved) != (solution.conflicts == 0)) {
        throw std::logic_error("internal fault: the colouring found is not what it was taken for");
    }
    solution.values = std::move(values);
    solution.seconds = stopwatch.seconds();
    return solution;
}

std::string describe_engines(const Solution& solution) {
    std::string text;
    for (const Engine engine : solution.engines)
        text.append(text.empty() ? "" : " + ").append(name_of(engine));
    return text.empty() ? "none" : text;
}

}  // namespace cavity::survey
