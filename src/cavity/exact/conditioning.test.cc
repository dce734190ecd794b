#include "cavity/exact/conditioning.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/orders/contraction_tree.h"
#include "cavity/orders/greedy_order.h"
#include "cavity/tables/reduced_model.h"

namespace cavity::exact {
namespace {

Answer conditioned(const FactorGraph& model, const Evidence& evidence, Task task, size_t bytes,
                   size_t threads = 1, double seconds = 5) {
    Budget budget(std::nullopt, seconds);
    return conditioned_answer(model, evidence, {task}, {.memory_limit = bytes, .threads = threads}, budget);
}

/// Compares every task with the plain junction tree, and returns how the marginals were found.
std::string expect_as_in_one_piece(const FactorGraph& model, const Evidence& evidence, size_t bytes) {
    const Answer whole = exact_answer(model, evidence, {});
    const Answer sliced = conditioned(model, evidence, Task::marginals, bytes);
    const double tolerance = 1e-11 * (1 + std::abs(*whole.log_z));
    EXPECT_TRUE(sliced.exact);
    EXPECT_LT(graph::largest_difference(sliced.marginals, whole.marginals), 1e-10);
    EXPECT_NEAR(*sliced.log_z, *whole.log_z, tolerance);
    EXPECT_NEAR(*conditioned(model, evidence, Task::log_z, bytes).log_z, *whole.log_z, tolerance);
    EXPECT_NEAR(*conditioned(model, evidence, Task::map, bytes).log_value,
                *exact_answer(model, evidence, {Task::map}).log_value, tolerance);
    return sliced.details;
}

TEST(Conditioning, SlicesRandomModelsWithZerosAndEvidence) {
    size_t with_slices = 0;
    for (uint64_t seed = 0; seed < 6; ++seed) {
        graph::RandomModels random(seed);
        random.zero_share = seed % 2 * 0.005;
        random.spread = seed < 4 ? 1.5 : 400;  // The last two need logarithms.
        FactorGraph model;
        for (size_t i = 0; i < 24; ++i) model.add_variable(i % 7 == 0 ? 3 : 2);
        for (VariableId a = 0; a < 24; ++a) {
            for (VariableId b = 0; b < std::min(a, 13U); ++b) {
                const std::vector shape{model.cardinality(a), model.cardinality(b)};
                model.add_factor(std::array{a, b}, random.potential(PotentialKind::table, shape));
            }
        }
        model.add_factor(std::array<VariableId, 8>{1, 2, 3, 4, 5, 6, 8, 9}, Potential::parity(8));
        const Evidence evidence{{{16, 1}}, {{3, {0.2, 0.7}}}};
        try {
            with_slices += expect_as_in_one_piece(model, evidence, 200 << 10).starts_with("conditioning");
        } catch (const ImpossibleEvidence&) {
            EXPECT_THROW(conditioned(model, evidence, Task::marginals, 200 << 10), ImpossibleEvidence);
        }
    }
    EXPECT_GE(with_slices, 4);
}

TEST(Conditioning, IslandsAloneCarryALongStrip) {
    const FactorGraph model = grid_model(9, 60, 2, 1);
    const double whole = forecast_exact(model, {}, {}).cost->bytes;
    EXPECT_THAT(expect_as_in_one_piece(model, {}, whole * 0.75),
                testing::MatchesRegex("a junction tree( in .* islands)?"));
}

TEST(Conditioning, GridNeedsBothAndRepeatsWithAnyThreads) {
    const FactorGraph model = grid_model(14, 14, 2, 2, 3);
    EXPECT_THAT(expect_as_in_one_piece(model, {}, 300 << 10), testing::MatchesRegex("conditioning.*islands"));
    EXPECT_EQ(conditioned(model, {}, Task::marginals, 300 << 10, 1).marginals.values,
              conditioned(model, {}, Task::marginals, 300 << 10, 2).marginals.values);
}

TEST(Conditioning, FindsThatEverySliceIsImpossible) {
    FactorGraph model;
    add_complete_graph(model, 18);
    for (VariableId i = 0; i < 3; ++i)
        model.add_table(std::array{i, (i + 1) % 3}, std::array{0.0, 1.0, 1.0, 0.0});
    for (VariableId i = 0; i < 4; ++i) {
        const VariableId hub = model.add_variable(2);
        for (VariableId j = 0; j < 18; ++j)
            model.add_table(std::array{hub, j}, std::array{1.0, 2.0, 3.0, 1.0});
    }
    EXPECT_THROW(conditioned(model, {}, Task::log_z, 400 << 10), ImpossibleEvidence);
}

TEST(Conditioning, RefusesWhatIsTooSlowAndLeavesTheBudget) {
    Budget budget(std::nullopt, 0.2);
    EXPECT_REFUSED(conditioned_answer(grid_model(24, 24, 2, 1), {}, {}, {.memory_limit = 2 << 20}, budget),
                   "memory limit");
    EXPECT_GT(budget.seconds_left(), 0.15);
}

TEST(ContractionTree, CoolingBeatsMinFillOnAGrid) {
    const FactorGraph model = grid_model(14, 14, 2, 1);
    const tables::ReducedModel reduced(model, {}, {});
    const auto graph = orders::InteractionGraph::of_scopes(reduced.cardinalities, reduced.scopes);
    Budget budget(std::nullopt, 1);
    RandomStream random(0, 0);
    const orders::EliminationOrder greedy =
        *orders::greedy_order(orders::FillGraph(graph), {true, false, 0}, random, HUGE_VAL, budget).order;
    orders::ContractionTree tree(reduced.cardinalities, reduced.scopes, greedy.variables);
    EXPECT_LE(orders::EliminationTree::of(graph, tree.order(), HUGE_VAL)->entries, 2 * greedy.entries);
    tree.cool(400, orders::ContractionTree::kHotBeta, random, budget);
    EXPECT_THAT(tree.order(), testing::UnorderedElementsAreArray(greedy.variables));
    EXPECT_LT(orders::EliminationTree::of(graph, tree.order(), HUGE_VAL)->entries, greedy.entries / 2);
}

}  // namespace
}  // namespace cavity::exact
