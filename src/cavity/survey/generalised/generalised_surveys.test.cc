#include "cavity/survey/generalised/generalised_surveys.h"

#include <bit>
#include <random>

#include "cavity/base/testing.test.h"
#include "cavity/survey/generalised/cover_messages.h"
#include "cavity/survey/generalised/loop_regions.h"
#include "cavity/survey/generators.h"
#include "cavity/survey/test_problems.test.h"

namespace cavity::survey {
namespace {

struct CoverCount {
    double count = 0;
    std::vector<double> biases;  ///< In the layout of `Surveys`.

    void add(std::span<const State> outcomes, size_t kinds) {
        ++count;
        biases.resize(outcomes.size() * kinds);
        for (size_t i = 0; i < outcomes.size(); ++i) ++biases[i * kinds + outcomes[i]];
    }
    /// The mean error of the biases.
    double error_of(std::span<const double> estimates) const {
        double sum = 0;
        for (size_t i = 0; i < biases.size(); ++i) sum += std::abs(biases[i] / count - estimates[i]);
        return sum / biases.size();
    }
};

/// Lists the strings of 0, 1 and * in which each clause has a true literal or two *, and each variable with a
/// value is the only one that is not false in some clause.
inline CoverCount count_covers(const Formula& formula) {
    CoverCount covers;
    const std::vector<State> shape(formula.variable_count, 3);
    std::vector<State> x(shape.size(), 0);
    do {
        uint32_t supported = 0;
        bool is_valid = true;
        for (size_t clause = 0; is_valid && clause < formula.clauses.size(); ++clause) {
            uint32_t satisfying = 0, free = 0;
            for (const Literal literal : formula.clauses[clause]) {
                const State value = x[variable_of(literal)];
                if (value == 2) ++free;
                if (value == (is_negated(literal) ? 0 : 1)) satisfying |= 1U << variable_of(literal);
            }
            is_valid = satisfying != 0 || free >= 2;
            if (free == 0 && std::has_single_bit(satisfying)) supported |= satisfying;
        }
        if (is_valid && std::popcount(supported) + std::ranges::count(x, 2) == std::ssize(x))
            covers.add(x, 3);
    } while (next_assignment(x, shape));
    return covers;
}

/// Lists the fixed points of warning propagation, by trying each vertex's outcome and the warnings that it
/// might send: its colour or none.
inline CoverCount count_covers(const Graph& graph, State colours) {
    CoverCount covers;
    const size_t size = graph.vertex_count();
    std::vector<State> outcomes(size), sent(size * size, colours);
    const auto colour_left = [&](uint32_t vertex, uint32_t ignored) -> State {
        uint32_t left = (1U << colours) - 1;
        for (const uint32_t other : graph.neighbours(vertex))
            left &= other == ignored ? ~0U : ~(1U << sent[other * size + vertex]);
        return left == 0 ? colours + 1 : std::has_single_bit(left) ? std::countr_zero(left) : colours;
    };
    const auto is_consistent = [&](uint32_t vertex) {
        return colour_left(vertex, size) == outcomes[vertex] &&
               std::ranges::all_of(graph.neighbours(vertex), [&](uint32_t to) {
                   return colour_left(vertex, to) == sent[vertex * size + to];
               });
    };
    const auto choose = [&](const auto& self, uint32_t vertex) -> void {
        if (vertex == size) return covers.add(outcomes, colours + 1);
        const auto neighbours = graph.neighbours(vertex);
        for (State& outcome = outcomes[vertex] = 0; outcome <= colours; ++outcome) {
            if (outcome < colours &&
                std::ranges::any_of(
                    neighbours, [&](uint32_t v) { return v < vertex && outcomes[v] == outcome; }))
                continue;
            for (uint32_t told = 0; told < (outcome < colours ? 1U << neighbours.size() : 1); ++told) {
                // It keeps silent to at most one sender of each other colour.
                if (outcome < colours && neighbours.size() - std::popcount(told) >= colours) continue;
                for (size_t i = 0; i < neighbours.size(); ++i)
                    sent[vertex * size + neighbours[i]] = (told >> i & 1) != 0 ? outcome : colours;
                bool is_valid = true;
                for (uint32_t done = 0; is_valid && done <= vertex; ++done) {
                    const bool is_decided =
                        std::ranges::all_of(graph.neighbours(done), [&](uint32_t v) { return v <= vertex; });
                    is_valid = !is_decided || is_consistent(done);
                }
                if (is_valid) self(self, vertex + 1);
            }
        }
    };
    choose(choose, 0);
    return covers;
}

/// Clauses of two and three literals on six to nine variables.
Formula small_loopy_formula(uint64_t seed) {
    std::mt19937 random(seed);
    Formula formula{6 + seed % 4};
    while (formula.clauses.size() < 1.2 * formula.variable_count) {
        std::vector<Literal> clause;
        for (const size_t length = 2 + random() % 2; clause.size() < length;) {
            const Literal literal = random() % (2 * formula.variable_count);
            if (std::ranges::count(clause, variable_of(literal), variable_of) == 0) clause.push_back(literal);
        }
        formula.add_clause(clause);
    }
    return formula;
}

void expect_same_surveys(const Surveys& plain, const GeneralisedSurveys& general) {
    ASSERT_TRUE(plain.converged && general.converged);
    EXPECT_GT(plain.frozen, 0.3);
    EXPECT_NEAR(general.complexity, plain.complexity, 1e-6);
    EXPECT_THAT(general.surveys, testing::Pointwise(testing::DoubleNear(1e-6), plain.surveys));
    EXPECT_THAT(general.biases, testing::Pointwise(testing::DoubleNear(1e-6), plain.biases));
}

TEST(GeneralisedSurveys, BetheRegionsArePlainSurveyPropagation) {
    const GeneralisedOptions bethe{.regions = SurveyRegions::bethe, .tol = 1e-8};
    const Formula formula = random_formula(300, 4.2, 3, 2);
    expect_same_surveys(find_surveys(formula, {.tol = 1e-10}), find_generalised_surveys(formula, bethe));
    const Graph graph = random_graph(40, 5, 1);
    expect_same_surveys(find_surveys(graph, 3, {.tol = 1e-10}), find_generalised_surveys(graph, 3, bethe));
}

TEST(GeneralisedSurveys, TwoClausesThatMakeTwoVariablesEqual) {
    Formula formula;
    formula.add_dimacs_clause(std::array{1, -2, 1});
    formula.add_dimacs_clause(std::array{-1, 2});
    EXPECT_NEAR(find_generalised_surveys(formula, {.regions = SurveyRegions::bethe}).complexity, 0, 1e-6);
    const GeneralisedSurveys loop = find_generalised_surveys(formula);
    EXPECT_TRUE(loop.exact && loop.loops == 1);
    EXPECT_NEAR(loop.complexity, std::log(3), 1e-12);
    EXPECT_THAT(loop.surveys, testing::Pointwise(testing::DoubleNear(1e-12), {0.5, 0.5, 0.0, 0.5, 0.5}));
}

TEST(GeneralisedSurveys, JunctionTreesCountCoversAndLoopsComeCloser) {
    std::array<double, 3> count_errors{}, bias_errors{};
    size_t formulas = 0;
    for (uint64_t seed = 0; formulas < 25; ++seed) {
        SCOPED_TRACE(seed);
        const Formula formula = small_loopy_formula(seed);
        const GeneralisedSurveys exact =
            find_generalised_surveys(formula, {.regions = SurveyRegions::junction_tree});
        if (exact.complexity < 0.1 && seed > 20) continue;
        const CoverCount truth = count_covers(formula);
        ASSERT_TRUE(exact.exact);
        EXPECT_NEAR(exact.complexity, std::log(truth.count), 1e-10);
        EXPECT_LT(truth.error_of(exact.biases), 1e-10);
        if (truth.count == 1) continue;
        ++formulas;
        for (size_t i = 0; i < 3; ++i) {
            const auto estimate = find_generalised_surveys(
                formula, {.loop_length = std::array{3U, 4U, 6U}[i], .max_iter = 200});
            count_errors[i] += std::abs(estimate.complexity - exact.complexity);
            bias_errors[i] += truth.error_of(estimate.biases);
        }
    }
    for (const auto& errors : {count_errors, bias_errors}) {
        EXPECT_LT(errors[1], errors[0] / 2);
        EXPECT_LT(errors[2], errors[0] / 10);
    }
}

TEST(GeneralisedSurveys, JunctionTreesCountTheCoversOfGraphs) {
    size_t with_many = 0;
    for (uint64_t seed = 0; seed < 12; ++seed) {
        const Graph graph = random_graph(7, 2, seed);
        const CoverCount truth = count_covers(graph, 2);
        const auto exact = find_generalised_surveys(graph, 2, {.regions = SurveyRegions::junction_tree});
        EXPECT_NEAR(exact.complexity, std::log(truth.count), 1e-10);
        EXPECT_LT(truth.error_of(exact.biases), 1e-10);
        with_many += truth.count > 1;
    }
    EXPECT_GT(with_many, 0);
}

TEST(GeneralisedSurveys, TheOctahedronHas163Covers) {
    std::vector<Edge> edges;
    CoverProblem problem{{NodeAutomaton::vertex(3)}, std::vector<uint8_t>(6, 0)};
    std::vector<uint32_t> groups;
    for (uint32_t a = 0; a < 6; ++a) {
        for (uint32_t b = a + 1; b < 6; ++b) {
            if (b == a + 3) continue;
            edges.push_back({a, b});
            problem.ends.insert(problem.ends.end(), {{a, 0}, {b, 1}});
            groups.insert(groups.end(), {a, b});
        }
    }
    EXPECT_EQ(count_covers(Graph(6, edges), 3).count, 163);

    // Joins the entries of the six tables that are not zero.
    Budget budget({}, 10);
    const FactorGraph model = CoverModel(problem, std::vector<bool>(edges.size()), groups, budget).model;
    std::vector<std::vector<int32_t>> partial{std::vector<int32_t>(model.variable_count(), -1)};
    for (FactorId table = 0; table < 6; ++table) {
        const auto scope = model.scope(table);
        const PotentialView potential = model.potential(table);
        std::vector<std::vector<int32_t>> extended;
        std::vector<State> x(scope.size(), 0);
        for (size_t entry = 0; entry < potential.values.size();
             ++entry, next_assignment(x, potential.shape)) {
            for (size_t i = 0; potential.values[entry] > 0 && i < partial.size(); ++i) {
                size_t slot = 0;
                while (slot < x.size() &&
                       (partial[i][scope[slot]] < 0 || std::cmp_equal(partial[i][scope[slot]], x[slot])))
                    ++slot;
                if (slot < x.size()) continue;
                for (extended.push_back(partial[i]); slot-- > 0;) extended.back()[scope[slot]] = x[slot];
            }
        }
        partial = std::move(extended);
    }
    EXPECT_EQ(partial.size(), 163);
}

TEST(GeneralisedSurveys, AHubNeedsNoLargeTable) {
    // Variable 1 equals each of 200 others, so 400 edges meet there, all on loops.
    Formula formula;
    for (int32_t other = 2; other < 202; ++other) {
        formula.add_dimacs_clause(std::array{1, -other});
        formula.add_dimacs_clause(std::array{-1, other});
    }
    const auto found = find_generalised_surveys(formula, {.memory_limit = ByteCount{1 << 20}});
    EXPECT_TRUE(found.exact && found.loops == 200);
    EXPECT_NEAR(found.complexity, std::log(3), 1e-9);
}

TEST(GeneralisedSurveys, PlainEdgesAndRegionsTogetherAreExactOnATreeOfLoops) {
    // Two loops, joined by a path of plain edges.
    const std::vector<std::vector<int32_t>> clauses{{1, -2}, {-1, 2, 3}, {-2, 4}, {-4, 5, 8},
                                                    {5, -6}, {-5, 6, 7}, {-8},    {-3}};
    const Formula formula = formula_of(clauses);
    CoverProblem problem{{NodeAutomaton::variable(), NodeAutomaton::clause()}, std::vector<uint8_t>(8, 0)};
    for (const auto& clause : clauses) {
        const uint32_t node = problem.rule_of.size();
        problem.rule_of.push_back(1);
        for (const int32_t number : clause)
            problem.ends.insert(problem.ends.end(),
                                {{variable_of(from_dimacs(number)), number < 0}, {node, 0}});
    }
    Budget budget({}, 10);
    const LoopRegions loops(problem, 4, {}, budget);
    std::vector<bool> is_plain(formula.edge_count(), true);
    for (const auto& cluster : loops.clusters) {
        for (const uint32_t edge : cluster) is_plain[edge] = false;
    }
    const CoverRegions regions(problem, is_plain, loops.groups,
                               {{}, {.regions = loops.clusters}, Task::marginals, 1 << 20}, budget);
    ASSERT_EQ(regions.graph.ports, 4);  // A variable and a clause of each loop.
    CoverMessages messages(problem, regions,
                           {std::vector<double>(3 * problem.ends.size(), 1), {{{0, 1, 2}, {0, 1, 2}}}},
                           budget);
    for (size_t sweep = 0; sweep < 30; ++sweep) messages.sweep({});

    const CoverCount truth = count_covers(formula);
    const CoverMessages::Reading reading = messages.read_covers();
    EXPECT_GT(truth.count, 2);
    EXPECT_NEAR(reading.log_z, std::log(truth.count), 1e-10);
    EXPECT_LT(truth.error_of(reading.outcomes.values), 1e-10);
}

TEST(GeneralisedSurveys, AnOddLoopLeavesTwoColoursOnlyTheTrivialCover) {
    // A triangle on a ring with chords, whose other cycles are all even.
    std::vector<Edge> edges{{0, 40}, {40, 41}, {41, 0}};
    for (uint32_t v = 0; v < 40; ++v) edges.push_back({v, (v + 1) % 40});
    for (uint32_t v = 0; v < 40; v += 2) edges.push_back({v, (v + 11) % 40});
    const auto found = find_generalised_surveys(Graph(42, edges), 2, {.loop_length = 3});
    EXPECT_TRUE(found.converged && found.loops == 1);
    EXPECT_NEAR(found.complexity, 0, 1e-9);
    EXPECT_EQ(found.frozen, 0);
}

TEST(GeneralisedSurveys, RestrictedMessagesDoNotCollapse) {
    const Formula formula = random_formula(300, 4.2, 3, 2);
    const auto found = find_generalised_surveys(formula, {.region_entries = 729, .max_iter = 30});
    EXPECT_TRUE(found.loops > 50 && found.loops_left_out > 0);
    EXPECT_NEAR(found.frozen, find_surveys(formula).frozen, 0.1);
    EXPECT_REFUSED(find_generalised_surveys(random_graph(10, 2, 0), 9), "2 to 5 colours");
}

TEST(GeneralisedSurveys, RefuseATimeLimitThatCannotPayForSettingUp) {
    const GeneralisedOptions hurried{.regions = SurveyRegions::bethe, .time_limit = 1e-6};
    EXPECT_THROW(find_generalised_surveys(random_formula(10'000, 4.2, 3, 1), hurried), LimitError);
}

}  // namespace
}  // namespace cavity::survey
