#include "cavity/survey/solve.h"

#include "cavity/base/testing.test.h"
#include "cavity/survey/generators.h"
#include "cavity/survey/test_problems.test.h"

namespace cavity::survey {
namespace {

constexpr std::array kAllMethods = {Method::automatic, Method::sp,           Method::bsp,
                                    Method::bp,        Method::local_search, Method::complete};

bool is_satisfiable_by_enumeration(const Formula& formula) {
    std::vector<uint8_t> values(formula.variable_count);
    for (unsigned bits = 0; bits >> values.size() == 0; ++bits) {
        for (size_t v = 0; v < values.size(); ++v) values[v] = bits >> v & 1;
        if (formula.is_satisfied_by(values)) return true;
    }
    return false;
}

bool is_colourable_by_enumeration(const Graph& graph, size_t colours, Values& values, size_t next = 0) {
    if (next == graph.vertex_count()) return true;
    for (values[next] = 0; values[next] < colours; ++values[next]) {
        const auto clashes = [&](uint32_t u) { return u < next && values[u] == values[next]; };
        if (std::ranges::none_of(graph.neighbours(next), clashes) &&
            is_colourable_by_enumeration(graph, colours, values, next + 1)) {
            return true;
        }
    }
    return false;
}

/// An incomplete method may give up, but is never wrong.
void expect_status(const Solution& solution, bool has_solution, Method method) {
    if (solution.status == Status::unknown && method != Method::automatic && method != Method::complete)
        return;
    EXPECT_EQ(solution.status, has_solution ? Status::solved : Status::impossible) << name_of(method);
    EXPECT_FALSE(solution.engines.empty());
}

TEST(Solve, AgreesWithEnumerationOnSmallFormulas) {
    size_t satisfiable = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        const Formula formula = ragged_formula(9, 18 + seed / 2, 2, 4, seed);
        const bool expected = is_satisfiable_by_enumeration(formula);
        satisfiable += expected;
        const Method method = kAllMethods[seed % kAllMethods.size()];
        expect_status(solve_sat(formula, {.method = method, .attempts = 1, .seed = seed}), expected, method);
    }
    EXPECT_THAT(satisfiable, testing::AllOf(testing::Gt(10), testing::Lt(50)));
}

TEST(Solve, AgreesWithEnumerationOnSmallGraphs) {
    size_t colourable = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        const size_t colours = 1 + seed % 5;
        const Graph graph = random_graph(12, 1.9 * colours - 1.8, seed);
        Values scratch(12);
        const bool expected = is_colourable_by_enumeration(graph, colours, scratch);
        colourable += expected;
        const Method method = kAllMethods[seed % kAllMethods.size()];
        const Solution solution = color(graph, colours, {.method = method, .attempts = 1, .seed = seed});
        expect_status(solution, expected, method);
        EXPECT_EQ(solution.conflicts, graph.count_conflicts(solution.values));
    }
    EXPECT_THAT(colourable, testing::AllOf(testing::Gt(10), testing::Lt(50)));
}

TEST(Solve, NamesTheEngineThatAnswered) {
    const auto engines = [](const Formula& formula) { return describe_engines(solve_sat(formula)); };
    EXPECT_EQ(engines(formula_of({{1}, {-1, 2}, {-2, -1}})), "unit-propagation");
    EXPECT_EQ(engines(formula_of({{1, 2}, {}})), "unit-propagation");
    EXPECT_EQ(engines(Formula{5}), "unit-propagation");
    EXPECT_EQ(engines(pigeonhole_formula(5)), "cadical");
    EXPECT_EQ(engines(random_formula(2000, 3, 3, 1)), "local-search");
    EXPECT_EQ(describe_engines(color(triangular_lattice(50), 3)), "greedy");
    EXPECT_EQ(describe_engines(color(random_graph(30, 29, 0), 29)), "clique");
    EXPECT_EQ(color(random_graph(30, 29, 0), 1'000'000'000).status, Status::solved);
    EXPECT_EQ(color(Graph(), 1).status, Status::solved);
}

TEST(Solve, DecimationSolvesRandomProblemsNearTheThreshold) {
    const Formula formula = random_formula(6000, 4.17, 3, 1);
    for (const Method method : {Method::automatic, Method::sp}) {
        const Solution solution = solve_sat(formula, {.method = method});
        ASSERT_EQ(solution.status, Status::solved);
        EXPECT_EQ(solution.engines.front(), method == Method::sp ? Engine::sp : Engine::bsp);
        const Decimation& run = solution.decimations.back();
        EXPECT_EQ(run.released > 0, method != Method::sp);
        EXPECT_GT(run.history.front().complexity, 20);
        EXPECT_NEAR(run.history.back().complexity, 0, 0.5);
    }
    EXPECT_EQ(solve_sat(random_formula(2000, 3.9, 3, 1), {.method = Method::bp}).status, Status::solved);
    EXPECT_THAT(describe_engines(color(random_graph(4000, 4.5, 1), 3)), testing::StartsWith("bsp"));
    EXPECT_EQ(color(random_graph(1000, 8, 1), 4, {.method = Method::bp}).status, Status::solved);
}

TEST(Solve, BeliefsFindAPlantedColouring) {
    const Graph drawn = random_graph(1500, 18, 1);
    std::vector<Edge> edges(drawn.edges().begin(), drawn.edges().end());
    std::erase_if(edges, [](Edge edge) { return edge[0] % 3 == edge[1] % 3; });
    EXPECT_EQ(color(Graph(1500, edges), 3, {.method = Method::bp}).status, Status::solved);
}

TEST(Solve, ReweightedBeliefsFindAQuietlyPlantedSolution) {
    for (const double alpha : {4.4, 6.0}) {
        // A clause with t literals that are true under "all true" is kept with a chance of 0.618^(t - 1).
        const Formula drawn = random_formula(3000, 2 * alpha, 3, 1);
        RandomStream random(1, 0);
        Formula formula{3000};
        for (size_t c = 0; formula.clauses.size() < alpha * 3000; ++c) {
            const double held = 3 - std::ranges::count_if(drawn.clauses[c], is_negated);
            if (held > 0 && random.uniform() < std::pow(0.618, held - 1))
                formula.add_clause(drawn.clauses[c]);
        }
        EXPECT_EQ(describe_engines(solve_sat(formula, {.attempts = 1})), "reweighted-bp") << alpha;
    }
}

TEST(Solve, FixesAHubThatKeepsSurveysRestless) {
    size_t restless = 0;
    for (uint64_t seed = 0; seed < 6; ++seed) {
        Formula formula = random_formula(6000, 3.6, 3, seed);
        const Formula spokes = random_formula(6000, 0.4, 2, seed + 100);
        for (size_t c = 0; c < spokes.clauses.size(); ++c)
            formula.add_clause(
                std::array{literal_of(6000, c % 2 == 0), spokes.clauses[c][0], spokes.clauses[c][1]});
        ++formula.variable_count;
        const Solution solution = solve_sat(formula, {.attempts = 1});
        EXPECT_THAT(describe_engines(solution), testing::StartsWith("bsp")) << seed;
        restless += solution.decimations[0].ending == Ending::unconverged;
    }
    EXPECT_GT(restless, 0);
}

TEST(Solve, SaysUnknownWithoutAProof) {
    const Solution solution =
        solve_sat(random_formula(2000, 4.5, 3, 1), {.method = Method::bsp, .attempts = 2});
    EXPECT_EQ(solution.status, Status::unknown);
    EXPECT_THAT(solution.values, testing::IsEmpty());
    ASSERT_EQ(solution.decimations.size(), 2);
    EXPECT_LT(solution.decimations[1].plan.fraction, solution.decimations[0].plan.fraction);
    EXPECT_LT(solution.decimations[0].history[0].complexity, 0);
}

TEST(Solve, RepeatsForASeed) {
    const Formula formula = random_formula(1000, 4, 3, 1);
    const Values first = solve_sat(formula, {.seed = 1}).values;
    EXPECT_EQ(solve_sat(formula, {.seed = 1}).values, first);
    EXPECT_NE(solve_sat(formula, {.seed = 2}).values, first);
}

TEST(Solve, EveryEngineStopsAtTheTimeLimitAndWhenCancelled) {
    struct Cancelled {};
    const Formula hard = pigeonhole_formula(14);
    for (const Method method : kAllMethods)
        EXPECT_EQ(solve_sat(hard, {.method = method, .time_limit = 0.02}).status, Status::unknown);
    const auto cancel = [](const Progress&) { throw Cancelled(); };
    EXPECT_THROW(solve_sat(hard, {.method = Method::complete, .progress = cancel}), Cancelled);
    const Solution unfinished = color(random_graph(3000, 5, 1), 3, {.time_limit = 1e-9});
    EXPECT_EQ(unfinished.status, Status::unknown);
    EXPECT_EQ(unfinished.values.size(), 3000);
}

TEST(Solve, RefusesBadOptionsAndInput) {
    EXPECT_REFUSED(solve_sat({}, {.backtrack = 1}), "below 1");
    EXPECT_REFUSED(solve_sat({}, {.fraction = 0}), "above 0");
    EXPECT_REFUSED(solve_sat({}, {.method = Method::sp, .backtrack = 0.5}), "use bsp");
    EXPECT_REFUSED(solve_sat({}, {.method = Method::complete, .fraction = 0.1}), "options of decimation");
    EXPECT_REFUSED(color(Graph(2), 0), "at least 1");
    EXPECT_REFUSED(color(Graph(2), 9, {.method = Method::sp}), "at most 8");
    EXPECT_REFUSED(Graph(2, {{1, 1}}), "joined to itself");
    EXPECT_REFUSED(Graph(2, {{0, 2}}), "has 2 vertices");
    Formula formula{1};
    formula.add_clause(std::array{literal_of(1, true)});
    EXPECT_REFUSED(solve_sat(formula), "has 1 variables, but uses 2");
}

}  // namespace
}  // namespace cavity::survey
