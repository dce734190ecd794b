#include "cavity/survey/surveys.h"

#include <bit>
#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/survey/clause_messages.h"
#include "cavity/survey/colour_messages.h"
#include "cavity/survey/generators.h"
#include "cavity/survey/test_problems.test.h"

namespace cavity::survey {
namespace {

/// The update as Braunstein, Mézard and Zecchina write it, with every product formed afresh.
std::vector<double> textbook_update(const Formula& formula, std::span<const double> surveys) {
    const auto& literals = formula.clauses.items;
    const auto edges_of = Lists<size_t>::grouped(formula.variable_count, [&](const auto& add) {
        for (size_t edge = 0; edge < literals.size(); ++edge) add(variable_of(literals[edge]), edge);
    });
    std::vector<double> result(literals.size(), 1);
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        const size_t first = formula.clauses.starts[c], end = formula.clauses.starts[c + 1];
        for (size_t from = first; from < end; ++from) {
            double same = 1, opposite = 1;
            for (const size_t edge : edges_of[variable_of(literals[from])]) {
                if (edge != from) (literals[edge] == literals[from] ? same : opposite) *= 1 - surveys[edge];
            }
            const double violates = (1 - opposite) * same, satisfies = (1 - same) * opposite;
            for (size_t to = first; to < end; ++to)
                result[to] *= to == from ? 1 : violates / (violates + satisfies + same * opposite);
        }
    }
    return result;
}

/// The survey from `from` to `to`, by following the chance of each set of forbidden colours.
std::vector<double> forbidden_set_update(const Graph& graph, size_t colours, std::span<const double> surveys,
                                         uint32_t from, uint32_t to) {
    std::vector<double> chances(size_t{1} << colours, 0);
    chances[0] = 1;
    for (size_t i = 0; i < 2 * graph.edges().size(); ++i) {
        if (graph.edges()[i / 2][1 - i % 2] != from || graph.edges()[i / 2][i % 2] == to) continue;
        for (size_t set = chances.size(); set-- > 0;) {
            const double before = chances[set];
            for (size_t c = 0; c < colours; ++c) {
                chances[set] -= before * surveys[i * colours + c];
                chances[set | size_t{1} << c] += before * surveys[i * colours + c];
            }
        }
    }
    std::vector<double> result(colours);
    for (size_t c = 0; c < colours; ++c)
        result[c] = chances[(chances.size() - 1) ^ size_t{1} << c] / (1 - chances.back());
    return result;
}

TEST(Surveys, SatisfyTheTextbookEquationsForClausesOfAnyLength) {
    Formula formula = random_formula(400, 4.15, 3, 3);
    const Formula others = ragged_formula(400, 70, 2, 9, 1).normalised();
    for (size_t c = 0; c < others.clauses.size(); ++c) formula.add_clause(others.clauses[c]);
    formula.add_dimacs_clause(std::array{7});
    on_every_target([&] {
        const Surveys found = find_surveys(formula, {.tol = 1e-9});
        ASSERT_TRUE(found.converged);
        EXPECT_GT(found.frozen, 0.5);
        EXPECT_THAT(found.surveys,
                    testing::Pointwise(testing::DoubleNear(1e-7), textbook_update(formula, found.surveys)));
    });
}

TEST(Surveys, SatisfyTheEquationsOfColouring) {
    for (const auto& [colours, degree] : {std::pair{3U, 4.9}, {4U, 9.0}, {5U, 14.0}}) {
        const Graph graph = random_graph(200, degree, 1);
        on_every_target([&] {
            const Surveys found = find_surveys(graph, colours, {.tol = 1e-9});
            ASSERT_TRUE(found.converged);
            EXPECT_GT(found.frozen, 0.5);
            for (size_t i = 0; i < 2 * graph.edges().size(); i += 37) {
                const Edge edge = graph.edges()[i / 2];
                const auto expected =
                    forbidden_set_update(graph, colours, found.surveys, edge[i % 2], edge[1 - i % 2]);
                for (size_t c = 0; c < colours; ++c)
                    EXPECT_NEAR(found.surveys[i * colours + c], expected[c], 1e-7);
            }
        });
    }
}

TEST(Surveys, BeliefsCountTheSolutionsOfATree) {
    const Formula formula = formula_of({{1, -2, 3}, {2, 4}, {-3, 5, 6, -7}, {-4, 8}, {7}, {-1, 9}});
    double count = 0;
    std::vector<double> true_counts(9, 0);
    for (unsigned bits = 0; bits < 512; ++bits) {
        std::vector<uint8_t> values(9);
        for (size_t v = 0; v < 9; ++v) values[v] = bits >> v & 1;
        if (!formula.is_satisfied_by(values)) continue;
        ++count;
        for (size_t v = 0; v < 9; ++v) true_counts[v] += values[v];
    }
    on_every_target([&] {
        const Surveys found = find_surveys(formula, {.rule = Rule::belief, .tol = 1e-13});
        EXPECT_NEAR(found.complexity, std::log(count), 1e-9);
        for (size_t v = 0; v < 9; ++v) EXPECT_NEAR(found.biases[3 * v + 1], true_counts[v] / count, 1e-9);
        const Graph tree(6, {{0, 1}, {1, 2}, {1, 3}, {3, 4}});
        EXPECT_NEAR(find_surveys(tree, 4, {.rule = Rule::belief}).complexity, std::log(4 * 4 * 81), 1e-9);
    });
}

TEST(Surveys, BeliefsCountTheSolutionsAroundAHub) {
    // Variable 1 leaves n others free if it is true, and n + 1 if it is false.
    constexpr int n = 3000;
    Formula formula;
    std::vector<Edge> spokes;
    for (int leaf = 1; leaf <= 2 * n + 1; ++leaf) {
        formula.add_dimacs_clause(std::array{leaf <= n ? 1 : -1, leaf + 1});
        spokes.push_back({0, static_cast<uint32_t>(leaf)});
    }
    const Graph star(2 * n + 2, spokes);
    on_every_target([&] {
        const Surveys of_formula = find_surveys(formula, {.rule = Rule::belief, .tol = 1e-12});
        EXPECT_NEAR(of_formula.complexity, std::log(3) + n * std::log(2), 1e-7);
        EXPECT_NEAR(of_formula.biases[1], 1 / 3.0, 1e-9);
        const Surveys of_star = find_surveys(star, 3, {.rule = Rule::belief, .tol = 1e-12});
        EXPECT_NEAR(of_star.complexity, std::log(3) + (2 * n + 1) * std::log(2), 1e-7);
        EXPECT_NEAR(of_star.biases[0], 1 / 3.0, 1e-9);
    });
}

TEST(Surveys, SinglePrecisionReachesTheSameComplexity) {
    const Formula formula = random_formula(1000, 4.2, 3, 2);
    const Graph graph = random_graph(500, 4.7, 2);
    const double of_formula = find_surveys(formula).complexity, of_graph = find_surveys(graph, 3).complexity;
    ASSERT_GT(std::min(std::abs(of_formula), std::abs(of_graph)), 0.1);
    on_every_target([&] {
        ClauseMessages<float> clauses(formula, first_surveys<float>(formula, 1), Rule::survey);
        ColourMessages<float> colours(graph, 3, std::vector<ColourSet>(500, 0),
                                      first_surveys<float>(graph, 3, 1), Rule::survey);
        for (int sweep = 0; sweep < 60; ++sweep) {
            clauses.sweep(0);
            colours.sweep(0);
        }
        EXPECT_NEAR(clauses.complexity(), of_formula, 0.01);
        EXPECT_NEAR(colours.complexity(), of_graph, 0.01);
    });
}

TEST(Surveys, AFixedVariableActsAsAUnitClauseAndCanBeReleased) {
    const Formula formula = random_formula(1000, 4.2, 3, 2);
    Formula with_unit = formula;
    with_unit.add_dimacs_clause(std::array{5});
    const double free = find_surveys(formula).complexity, fixed = find_surveys(with_unit).complexity;
    ASSERT_GT(free - fixed, 0.01);
    ClauseMessages<double> messages(formula, first_surveys<double>(formula, 0), Rule::survey);
    const auto converged_complexity = [&] {
        for (int sweep = 0; sweep < 500 && messages.sweep(0).largest > 1e-6;) ++sweep;
        return messages.complexity();
    };
    messages.fix(from_dimacs(5));
    EXPECT_NEAR(converged_complexity(), fixed, 1e-6);
    messages.release(from_dimacs(5));
    EXPECT_NEAR(converged_complexity(), free, 1e-6);
}

TEST(Surveys, ComplexityHasThePublishedValuesAndChangesSignAtTheThresholds) {
    // One instance of this size scatters by about 0.001.
    const auto of_formula = [](double alpha, size_t k) {
        return find_surveys(random_formula(10000, alpha, k, 5), {.tol = 0.02}).complexity / 10000;
    };
    const auto of_graph = [](double degree, size_t colours) {
        return find_surveys(random_graph(10000, degree, 5), colours, {.tol = 1e-3}).complexity / 10000;
    };
    EXPECT_NEAR(of_formula(4.2, 3), 0.0058, 0.003);
    EXPECT_LT(of_formula(4.32, 3), 0);
    EXPECT_NEAR(of_formula(9.5, 4), 0.0226, 0.003);
    EXPECT_NEAR(of_graph(4.6, 3), 0.0084, 0.003);
    EXPECT_LT(of_graph(4.74, 3), 0);
    EXPECT_NEAR(of_graph(8.6, 4), 0.028, 0.003);
    EXPECT_EQ(find_surveys(random_formula(2000, 3.5, 3, 5), {.tol = 1e-20}).frozen, 0);
}

TEST(Surveys, TakeDegenerateInput) {
    const Surveys found = find_surveys(formula_of({{1, 1}, {2, -2, 3}, {-1, 4}}));
    EXPECT_THAT(found.surveys, testing::Pointwise(testing::DoubleNear(1e-12), {1, 0, 0, 0, 0, 0, 1}));
    EXPECT_NEAR(found.complexity, 0, 1e-12);
    EXPECT_TRUE(find_surveys(Formula{}).converged);
    EXPECT_TRUE(find_surveys(Graph(), 3).converged);
    EXPECT_NEAR(find_surveys(Graph(3), 8).complexity, 0, 1e-12);
    EXPECT_REFUSED(find_surveys(formula_of({{1}, {-1, 2}, {-2}})), "unsatisfiable");
    EXPECT_REFUSED(find_surveys(Graph(3), 9), "at most 8 colours");
    EXPECT_REFUSED(find_surveys(Formula{}, {.damping = 1}), "damping");
}

}  // namespace
}  // namespace cavity::survey
