#include "cavity/sampling/constrained.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/brute_force.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::sampling {
namespace {

Answer constrained_answer(const FactorGraph& model, const Evidence& evidence, Task task, double seconds) {
    const SampledModel sampled(model, evidence, {.task = task});
    Budget budget(std::nullopt, seconds), first_heat(budget, 0.3);
    ConstrainedSampler sampler(sampled, first_heat);
    sampler.finish(budget);
    EXPECT_LT(budget.seconds_spent(), 1.1 * seconds);
    return sampler.answer();
}

TEST(ConstrainedSampler, MatchesBruteForceOnRandomModels) {
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = 0.1;
        const FactorGraph model = random.loopy(8, 6);
        const Evidence evidence = random.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (*truth.log_z == kLogZero) continue;
        const Answer answer = constrained_answer(model, evidence, Task::marginals, 0.03);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-9 + 5 * *answer.log_z_standard_error);
        EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals), 0.04);
        ++compared;
    }
    EXPECT_GE(compared, 10);
}

Answer count_latin_squares(State order) {
    FactorGraph model;
    model.add_variables(order * order, order);
    for (VariableId a = 0; a < order * order; ++a) {
        for (VariableId b = 0; b < a; ++b) {
            if (a / order == b / order || a % order == b % order)
                model.add_factor(std::array{b, a}, Potential::potts(order, 0, 1));
        }
    }
    return constrained_answer(model, {}, Task::log_z, 0.5);
}

TEST(ConstrainedSampler, CountsLatinSquares) {
    const Answer small = count_latin_squares(5), large = count_latin_squares(7);
    EXPECT_NEAR(*small.log_z, std::log(161'280), 0.02);
    EXPECT_NEAR(*large.log_z, std::log(61'479'419'904'000), 0.1);
    EXPECT_TRUE(small.converged);
    EXPECT_FALSE(large.converged) << "It has too few populations.";
}

TEST(ConstrainedSampler, RefutesMorePigeonsThanHoles) {
    FactorGraph model;
    model.add_variables(5, 4);
    for (VariableId a = 0; a < 5; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{b, a}, Potential::potts(4, 0, 1));
    }
    EXPECT_THROW(constrained_answer(model, {}, Task::log_z, 0.05), ImpossibleEvidence);
}

TEST(ZeroPropagation, AGatePropagatesFromOneInput) {
    FactorGraph model;
    model.add_variables(6, 2);
    model.add_factor(std::array<VariableId, 6>{0, 1, 2, 3, 4, 5}, Potential::logical_or(5));
    const Evidence none;
    const SampledModel sampled(model, none, {});
    Budget budget(std::nullopt, 1);
    tables::ScaledTables tables(sampled.reduced);
    tables.write(Scale::log, budget);
    ZeroPropagation zeros(tables, HUGE_VAL, budget);
    ASSERT_TRUE(zeros.choose(2, 1));
    EXPECT_EQ(zeros.states()[5], 1);
    EXPECT_EQ(zeros.states()[0], ZeroPropagation::kOpen);
    zeros.restart();
    ASSERT_TRUE(zeros.choose(5, 0));
    EXPECT_THAT(zeros.states(), testing::Each(0));
}

}  // namespace
}  // namespace cavity::sampling
