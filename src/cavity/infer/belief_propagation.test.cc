#include "cavity/infer/belief_propagation.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::inference {
namespace {

TEST(BeliefPropagation, IsExactOnlyWithoutCycles) {
    graph::RandomModels make(4);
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
        graph::RandomModels make(seed);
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
                EXPECT_EQ(graph::largest_difference(answers[row]->marginals, engine.run(evidence).marginals),
                          0);
            } else {
                ++impossible;
                EXPECT_EQ(graph::brute_force(model, evidence).log_z, kLogZero);
            }
        }
    }
    EXPECT_TRUE(impossible > 0 && impossible < 6 * kRows) << impossible;
}

TEST(BeliefPropagation, RowsThatShareARunLeaveNothingBehind) {
    constexpr size_t kRows = 200;  // Enough for several in a piece.
    constexpr std::array kSchedules{Schedule::flooding, Schedule::sequential, Schedule::residual};
    for (uint64_t seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        make.spread = seed < 6 ? 2 : 200;
        const FactorGraph model = make.loopy(10, 4);
        std::vector<Evidence> cases(kRows);
        for (Evidence& evidence : cases) evidence = make.evidence(model);
        const BeliefPropagation engine(model, seed % 2 == 0 ? Task::marginals : Task::map,
                                       {.schedule = kSchedules[seed % 3], .max_iter = 50});
        const auto alone = [&](size_t row) -> std::optional<Answer> {
            try {
                return engine.run(cases[row]);
            } catch (const ImpossibleEvidence&) {
                return std::nullopt;
            }
        };
        const auto check = [&](size_t row, const std::optional<Answer>& answer) {
            const std::optional<Answer> expected = alone(row);
            ASSERT_EQ(answer.has_value(), expected.has_value());
            if (!answer) return;
            EXPECT_EQ(answer->residuals, expected->residuals);
            EXPECT_EQ(answer->marginals.values, expected->marginals.values);
            EXPECT_EQ(answer->log_z, expected->log_z);
            EXPECT_EQ(answer->assignment, expected->assignment);
        };
        engine.run_batch(kRows, [&](size_t row) { return cases[row]; }, check, 1);
    }
}

TEST(BeliefPropagation, NewValuesGiveWhatAFreshEngineDoes) {
    constexpr std::array kSchedules{Schedule::flooding, Schedule::sequential, Schedule::residual};
    size_t exact = 0, approximate = 0, impossible = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        const Task task = seed % 4 == 0 ? Task::map : Task::marginals;
        const BpOptions options{
            .schedule = kSchedules[seed % 3], .max_iter = 30, .factor_beliefs = seed % 4 == 1};
        auto model = std::make_unique<FactorGraph>(make.loopy(7, seed % 5));
        BeliefPropagation engine(*model, task, options);
        for (int step = 0; step < 6; ++step) {
            make.zero_share = step % 2 == 0 ? 0.15 : 0;
            make.spread = std::array{1.5, 744.0, 150.0}[step % 3];
            auto next = std::make_unique<FactorGraph>(make.with_new_values(*model, step < 3 ? 0.2 : 1));
            engine = engine.with_values(*next);
            model = std::move(next);  // The old engine and the old model are now gone.
            const Evidence evidence = make.evidence(*model);
            const Answer truth = graph::brute_force(*model, evidence);
            Answer answer;
            try {
                answer = engine.update(evidence);
            } catch (const ImpossibleEvidence&) {
                EXPECT_EQ(truth.log_z, kLogZero);
                ++impossible;
                continue;
            }
            const Answer fresh = BeliefPropagation(*model, task, options).run(evidence);
            EXPECT_EQ(answer.residuals, fresh.residuals);
            EXPECT_EQ(answer.marginals.values, fresh.marginals.values);
            EXPECT_EQ(answer.factor_beliefs.values, fresh.factor_beliefs.values);
            EXPECT_EQ(answer.log_z, fresh.log_z);
            EXPECT_EQ(answer.assignment, fresh.assignment);
            ++(answer.exact ? exact : approximate);
            if (!answer.exact || task == Task::map) continue;
            EXPECT_LE(graph::largest_difference(answer.marginals, truth.marginals), 1e-10);
        }
    }
    EXPECT_TRUE(exact > 20 && approximate > 100 && impossible > 0) << exact << " " << approximate;
}

TEST(BeliefPropagation, NewValuesNeedTheSameStructure) {
    const FactorGraph chain = exact::grid_model(1, 6, 2, 1), wide = exact::grid_model(2, 3, 2, 1),
                      tall = exact::grid_model(3, 2, 2, 1);
    EXPECT_REFUSED(BeliefPropagation(chain).with_values(wide), "the number of factors is 7 where it was 5");
    EXPECT_REFUSED(BeliefPropagation(wide).with_values(tall),
                   "the scope of factor 1 is (0, 2) where it was (1, 2)");
}

TEST(BeliefPropagation, OnAForestRefusesACycle) {
    const FactorGraph chain = exact::grid_model(1, 5, 3, 1), grid = exact::grid_model(2, 2, 3, 1);
    EXPECT_FALSE(BeliefPropagation::on_a_forest(grid, Task::marginals, {}));
    const auto engine = BeliefPropagation::on_a_forest(chain, Task::marginals, {});
    ASSERT_TRUE(engine);
    EXPECT_LE(graph::largest_difference(engine->run().marginals, graph::brute_force(chain, {}).marginals),
              1e-12);
}

TEST(BeliefPropagation, ChecksItsOptions) {
    const FactorGraph model;
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.damping = 1}), "weight of the old message");
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.max_iter = 0}), "at least 1");
    EXPECT_REFUSED(BeliefPropagation(model, Task::map, {.tol = -1}), "tolerance");
}

}  // namespace
}  // namespace cavity::inference
