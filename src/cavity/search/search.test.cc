#include "cavity/search/search.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/brute_force.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/search/local_search.h"
#include "cavity/tables/table_model.h"

namespace cavity::search {
namespace {

Answer searched(const FactorGraph& model, const Evidence& evidence, double seconds,
                const SearchOptions& options = {}) {
    Answer answer{.assignment = std::vector<State>(model.variable_count(), 0), .log_value = kLogZero};
    Budget budget(std::nullopt, seconds);
    improve(model, evidence, options, budget, answer);
    return answer;
}

Network network_of(const FactorGraph& model) {
    Budget budget(std::nullopt, 1);
    return Network::of(
        tables::TableModel(model, {}, Reduction::max, tables::TableModel::Scopes::merged, 0, budget).graph);
}

/// Too dense to be eliminated at once.
FactorGraph tangled_model(graph::RandomModels& random, size_t variables, size_t factors) {
    FactorGraph model;
    while (model.variable_count() < variables)
        model.add_variable(random.below(4) == 0 ? 3 + random.below(3) : 2);
    while (model.factor_count() < factors) {
        std::vector<VariableId> scope;
        std::vector<State> shape;
        for (size_t arity = 2 + random.below(5) / 3 + random.below(9) / 8; scope.size() < arity;) {
            const VariableId variable = random.below(variables);
            if (std::ranges::count(scope, variable) != 0) continue;
            scope.push_back(variable);
            shape.push_back(model.cardinality(variable));
        }
        model.add_factor(scope, random.potential(PotentialKind::table, shape));
    }
    return model;
}

/// Returns nothing where the model is impossible.
std::optional<double> best_by_a_junction_tree(const FactorGraph& model) {
    try {
        return exact_answer(model, {}, {Task::map}).log_value;
    } catch (const ImpossibleEvidence&) {
        return std::nullopt;
    }
}

TEST(Search, AgreesWithBruteForceOnEveryKindOfFactor) {
    for (uint64_t seed = 0; seed < 400; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = seed % 3 * 0.05;
        random.spread = std::array{1e-3, 2.0, 50.0, 700.0}[seed % 4];
        const FactorGraph model = random.loopy(7, random.below(10));
        const Evidence evidence = random.evidence(model);
        const double best = *graph::brute_force(model, evidence).log_value;
        if (best == kLogZero) {
            EXPECT_THROW(searched(model, evidence, 1), ImpossibleEvidence);
            continue;
        }
        const Answer answer = searched(model, evidence, 1);
        EXPECT_NEAR(*answer.log_value, best, 1e-11 * (1 + random.spread));
        EXPECT_GE(*answer.log_value_upper, best);
        EXPECT_TRUE(answer.proved_optimal);
    }
}

// With no room to eliminate more than a few variables at a time, the answer must come from branching.
TEST(Search, BranchesToWhatAJunctionTreeFinds) {
    size_t possible = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = seed % 3 * 0.06;
        const FactorGraph model = tangled_model(random, 24, 50 + seed % 20);
        const std::optional<double> best = best_by_a_junction_tree(model);
        if (!best) {
            EXPECT_THROW(searched(model, {}, 1), ImpossibleEvidence);
            continue;
        }
        ++possible;
        const Answer hurried = searched(model, {}, 1e-4),
                     patient = searched(model, {}, 10, {.memory_limit = 400'000});
        EXPECT_GE(*hurried.log_value_upper, *best);
        EXPECT_TRUE(!hurried.proved_optimal || *hurried.log_value > *best - 1e-9);
        EXPECT_NEAR(*patient.log_value, *best, 1e-9);
        EXPECT_GE(*patient.log_value_upper, *best);
        EXPECT_TRUE(patient.proved_optimal);
    }
    EXPECT_GT(possible, 30);
}

TEST(Search, DoesNotDependOnTheUnits) {
    for (uint64_t seed = 0; seed < 6; ++seed) {
        graph::RandomModels random(seed);
        const FactorGraph model = tangled_model(random, 24, 70);
        FactorGraph tiny;
        tiny.add_variables(model.cardinalities());
        for (FactorId factor = 0; factor < model.factor_count(); ++factor)
            tiny.add_factors(model.scope(factor), model.potential(factor), std::array{1e-40});
        const Answer answer = searched(tiny, {}, 10, {.memory_limit = 400'000});
        EXPECT_TRUE(answer.proved_optimal);
        EXPECT_NEAR(model.log_value(answer.assignment), best_by_a_junction_tree(model).value(), 1e-9);
    }
}

TEST(Search, IsNotMisledByAHugePenalty) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
        graph::RandomModels random(seed);
        FactorGraph model = tangled_model(random, 24, 60);
        for (VariableId variable = 1; variable < 24; variable += 2) {
            std::vector<double> logs(size_t{model.cardinality(variable - 1)} * model.cardinality(variable),
                                     0);
            logs[0] = seed % 2 == 0 ? -1e12 : -1e200;
            model.add_table(std::array{variable - 1, variable}, logs, Scale::log);
        }
        const Answer answer = searched(model, {}, 10, {.memory_limit = 400'000});
        EXPECT_NEAR(*answer.log_value, best_by_a_junction_tree(model).value(), 1e-9) << seed;
        EXPECT_TRUE(answer.proved_optimal) << seed;
    }
}

TEST(Search, ProvesThatPigeonsDoNotFitTooFewHoles) {
    FactorGraph model;
    model.add_variables(7, 6);
    for (VariableId a = 0; a < 7; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, Potential::potts(6, 0, 1));
    }
    EXPECT_THROW(searched(model, {}, 10), ImpossibleEvidence);
}

TEST(LocalSearch, FindsTheGroundStateOfAFrustratedGrid) {
    const FactorGraph model = exact::grid_model(14, 40, 2, 3, 5);
    const Network network = network_of(model);
    Solution best{kLogZero, std::vector<State>(network.size(), 0)};
    Budget budget(std::nullopt, 1);
    Brancher brancher(1e8, budget);
    LocalSearch(network, best, brancher, 0, budget).run(0.1);
    EXPECT_EQ(best.value, network.value(best.states));
    EXPECT_NEAR(model.log_value(best.states), best_by_a_junction_tree(model).value(), 1e-9);
}

TEST(Annealer, ColoursAGraphWithAPlantedColouring) {
    graph::RandomModels random(1);
    FactorGraph model;
    model.add_variables(300, 4);
    while (model.factor_count() < 1000) {
        const std::array<VariableId, 2> ends{static_cast<VariableId>(random.below(300)),
                                             static_cast<VariableId>(random.below(300))};
        if (ends[0] % 4 != ends[1] % 4) model.add_factor(ends, Potential::potts(4, 0, 1));
    }
    const Network network = network_of(model);
    const std::vector<State> start(300, 0);
    RandomStream stream(0, 0);
    Budget budget(std::nullopt, 1);
    EXPECT_EQ(network.value(Annealer(network, start, stream, budget).run(start, 1, 3e7, stream, budget)), 0);
}

}  // namespace
}  // namespace cavity::search
