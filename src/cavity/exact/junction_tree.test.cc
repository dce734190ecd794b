#include "cavity/exact/junction_tree.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity {
namespace {

std::vector<int32_t> random_cases(const FactorGraph& model, std::span<const VariableId> columns, size_t rows,
                                  RandomModels& random) {
    std::vector<int32_t> states;
    for (size_t row = 0; row < rows; ++row) {
        for (const VariableId variable : columns) {
            states.push_back(random.below(2) == 0
                                 ? kUnobserved
                                 : static_cast<int32_t>(random.below(model.cardinality(variable))));
        }
    }
    return states;
}

void expect_marginals(const CaseAnswers& answers, size_t row, const Answer& expected) {
    EXPECT_NEAR(answers.log_values[row], *expected.log_z, 1e-10);
    for (size_t column = 0; column < answers.variables.size(); ++column) {
        EXPECT_THAT(
            answers.marginal(column, row),
            testing::Pointwise(testing::DoubleNear(1e-10), expected.marginals[answers.variables[column]]));
    }
}

TEST(JunctionTree, EveryRowAgreesWithBruteForce) {
    constexpr size_t kRows = 70;
    uint64_t seed = 0;
    size_t impossible = 0;
    on_every_target([&] {
        for (int trial = 0; trial < 12; ++trial) {
            SCOPED_TRACE(++seed);
            RandomModels random(seed);
            random.zero_share = trial % 2 * 0.1;
            random.spread = std::array{1.5, 150.0, 744.0}[trial % 3];
            const FactorGraph model = random.loopy(6, 4);
            const Evidence shared = random.evidence(model);
            if (*brute_force(model, shared).log_z == kLogZero) continue;
            const std::vector<VariableId> columns{4, 0, 1, 3};
            const std::vector<int32_t> states = random_cases(model, columns, kRows, random);
            const Query query{.variables =
                                  trial < 6 ? std::vector<VariableId>() : std::vector<VariableId>{2, 0}};
            const CaseAnswers sums = JunctionTree(model, columns, query, shared).query_batch(states, kRows);
            const CaseAnswers best =
                JunctionTree(model, columns, {.task = Task::map}, shared).query_batch(states, kRows);
            for (size_t row = 0; row < kRows; ++row) {
                const Evidence evidence = Cases{columns, states, kRows}.evidence(row, shared);
                const Answer expected = brute_force(model, evidence);
                ASSERT_EQ(sums.possible(row), *expected.log_z != kLogZero);
                ASSERT_EQ(best.possible(row), sums.possible(row));
                if (!sums.possible(row)) {
                    ++impossible;
                    EXPECT_TRUE(std::isnan(sums.marginal(0, row)[0]));
                    continue;
                }
                expect_marginals(sums, row, expected);
                const std::vector<State> x(&best.assignments[6 * row], &best.assignments[6 * row] + 6);
                EXPECT_NEAR(model.log_value(x) + evidence.log_value(x), *expected.log_value, 1e-10);
                EXPECT_NEAR(best.log_values[row], *expected.log_value, 1e-10);
            }
        }
    });
    EXPECT_GT(impossible, 0);
}

TEST(JunctionTree, ARowsAnswerDoesNotDependOnItsBatch) {
    // At this spread, some rows need logarithms and others do not.
    const FactorGraph model = grid_model(4, 5, 3, 1, 60);
    const std::vector<VariableId> columns = Query().variables_or_all(model);
    RandomModels random(1);
    const std::vector<int32_t> states = random_cases(model, columns, 100, random);
    const JunctionTree tree(model, columns);
    const CaseAnswers together = tree.query_batch(states, 100, 2);
    for (size_t row = 0; row < 100; ++row) {
        const CaseAnswers alone = tree.query_batch(std::span(states).subspan(20 * row, 20), 1, 1);
        EXPECT_EQ(alone.log_values[0], together.log_values[row]);
        for (size_t column = 0; column < 20; ++column)
            EXPECT_TRUE(std::ranges::equal(alone.marginal(column, 0), together.marginal(column, row)));
    }
}

TEST(JunctionTree, AnswersOnLargeTreesAndInLittleMemory) {
    for (const auto& [side, memory_limit] : {std::pair<size_t, size_t>(17, 0), {10, 300'000}}) {
        const FactorGraph model = grid_model(side, side, 2, 1);
        const std::vector<VariableId> columns{3, 40, 41, 42, 55, 56, 57, 77};
        RandomModels random(1);
        std::vector<int32_t> states = random_cases(model, columns, 3, random);
        std::fill_n(states.begin(), columns.size(), kUnobserved);
        const CaseAnswers answers =
            JunctionTree(model, columns, {}, {}, {.memory_limit = memory_limit}).query_batch(states, 3);
        for (size_t row = 0; row < 3; ++row)
            expect_marginals(answers, row,
                             exact_answer(model, Cases{columns, states, 3}.evidence(row, {}), {}));
    }
}

TEST(JunctionTree, RefusesBadCases) {
    const FactorGraph model = grid_model(2, 2, 2, 1);
    const JunctionTree tree(model, {0, 3});
    EXPECT_EQ(tree.query_batch({}, 0).rows(), 0);
    EXPECT_REFUSED(tree.query_batch({{0, 1, -1, 2}}, 2), "row 1: variable '3' has no state 2");
    EXPECT_REFUSED(tree.query_batch({{-2, 1}}, 1), "no state -2");
    EXPECT_REFUSED(tree.query_batch({{0, 1, 1}}, 2), "need 4 states");
    EXPECT_REFUSED(JunctionTree(model, {1, 1}), "two columns");
    EXPECT_REFUSED(JunctionTree(model, {1}, {.samples = 1}), "one case at a time");
}

}  // namespace
}  // namespace cavity
