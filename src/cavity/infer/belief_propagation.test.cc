#include "cavity/infer/belief_propagation.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity {
namespace {

TEST(BeliefPropagation, IsExactOnlyWithoutCycles) {
    RandomModels make(4);
    FactorGraph model;
    model.add_variables(3, 3);
    make.add_factor(model, {0, 1});
    make.add_factor(model, {1, 2});
    EXPECT_TRUE(BeliefPropagation(model).run().exact);
    make.add_factor(model, {2, 0});
    EXPECT_FALSE(BeliefPropagation(model).run().exact);
}

TEST(BeliefPropagation, RowsOfABatchEqualSingleRuns) {
    constexpr size_t kRows = 40;
    size_t impossible = 0;
    for (uint64_t seed = 0; seed < 8; ++seed) {
        RandomModels make(seed);
        const FactorGraph model = make.loopy(10, seed % 2 * 4);
        std::vector<int32_t> states(kRows * 10);
        for (size_t i = 0; i < states.size(); ++i)
            states[i] = make.below(3) == 0 ? make.below(model.cardinality(i % 10)) : kUnobserved;
        const BeliefPropagation engine(model, Task::marginals, {.max_iter = 50});
        std::vector<std::optional<Answer>> answers(kRows);
        engine.run_batch(states, kRows,
                         [&](size_t row, std::optional<Answer> answer) { answers[row] = std::move(answer); });
        for (size_t row = 0; row < kRows; ++row) {
            const Evidence evidence = Evidence::from_row(model, std::span(states).subspan(row * 10, 10));
            if (answers[row]) {
                EXPECT_EQ(largest_difference(answers[row]->marginals, engine.run(evidence).marginals), 0);
            } else {
                ++impossible;
                EXPECT_EQ(brute_force(model, evidence).log_z, kLogZero);
            }
        }
    }
    EXPECT_TRUE(impossible > 0 && impossible < 6 * kRows) << impossible;
}

TEST(BeliefPropagation, ChecksItsOptions) {
    const FactorGraph model;
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.damping = 1}), "weight of the old message");
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.max_iter = 0}), "at least 1");
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.tol = -1}), "tolerance");
}

}  // namespace
}  // namespace cavity
