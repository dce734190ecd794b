#include "cavity/exact/forest.h"

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::exact {
namespace {

Answer forest_answer(const FactorGraph& model, const Evidence& evidence = {}, Task task = Task::marginals) {
    return Forest::compile(model).value().answer(evidence, task);
}

TEST(Forest, AgreesWithBruteForceAtEveryRange) {
    size_t possible = 0;
    for (uint64_t seed = 0; seed < 900; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        make.spread = std::array{1.5, 100.0, 744.0}[seed % 3];
        make.zero_share = seed % 2 == 0 ? 0 : 0.15;
        const FactorGraph model = make.forest(1 + seed % 7);
        const Evidence evidence = make.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (truth.log_z == kLogZero) {
            EXPECT_THROW(forest_answer(model, evidence), ImpossibleEvidence);
            EXPECT_THROW(forest_answer(model, evidence, Task::map), ImpossibleEvidence);
            continue;
        }
        ++possible;
        const Answer answer = forest_answer(model, evidence);
        EXPECT_TRUE(answer.exact && answer.converged);
        EXPECT_LE(graph::largest_difference(answer.marginals, truth.marginals), 1e-10);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-10);
        EXPECT_NEAR(*forest_answer(model, evidence, Task::log_z).log_z, *truth.log_z, 1e-10);
        const Answer best = forest_answer(model, evidence, Task::map);
        EXPECT_NEAR(model.log_value(best.assignment) + evidence.log_value(best.assignment), *truth.log_value,
                    1e-10);
        EXPECT_NEAR(*best.log_value, *truth.log_value, 1e-10);
    }
    EXPECT_GT(possible, 600);
}

TEST(Forest, PairsOfWeightsAgreeWithBruteForceHoweverTheyAreNumbered) {
    for (uint64_t seed = 0; seed < 400; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        make.spread = seed % 5 == 0 ? 600 : 1.5;
        make.zero_share = seed % 3 == 0 ? 0.1 : 0;
        FactorGraph model;
        std::vector<VariableId> order;
        for (VariableId variable = 0; variable < 7; ++variable) {
            model.add_variable(seed % 2 == 0 ? 2 : 1 + make.below(4));
            order.insert(order.begin() + make.below(variable + 1), variable);
            model.add_table(std::array{variable}, make.entries(model.cardinality(variable), Scale::linear));
        }
        for (size_t i = 1; i < order.size(); ++i) {
            std::array pair{order[make.below(i)], order[i]};
            if (make.below(2) == 0) std::swap(pair[0], pair[1]);
            const size_t entries = size_t{model.cardinality(pair[0])} * model.cardinality(pair[1]);
            model.add_table(pair, make.entries(entries, Scale::linear));
        }
        model.add_table({}, std::array{0.3});
        const Evidence evidence = make.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (truth.log_z == kLogZero) {
            EXPECT_THROW(forest_answer(model, evidence, Task::map), ImpossibleEvidence);
            continue;
        }
        const Answer answer = forest_answer(model, evidence);
        EXPECT_LE(graph::largest_difference(answer.marginals, truth.marginals), 1e-10);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-10);
        const Answer best = forest_answer(model, evidence, Task::map);
        EXPECT_NEAR(model.log_value(best.assignment) + evidence.log_value(best.assignment), *truth.log_value,
                    1e-10);
        EXPECT_NEAR(*best.log_value, *truth.log_value, 1e-10);
    }
}

TEST(Forest, FactorBeliefsEnergyAndEntropyAreThoseOfTheJointDistribution) {
    for (uint64_t seed = 0; seed < 100; ++seed) {
        graph::RandomModels make(seed);
        const FactorGraph model = make.forest(5);
        const Evidence evidence = make.evidence(model);
        const double log_z = *graph::brute_force(model, evidence).log_z;
        if (log_z == kLogZero) continue;
        const Answer answer = Forest::compile(model)->answer(evidence, Task::marginals, true);

        RaggedArray beliefs = answer.factor_beliefs;
        std::ranges::fill(beliefs.values, 0);
        double entropy = 0;
        std::vector<State> x(model.variable_count(), 0);
        do {
            const double p = std::exp(model.log_value(x) + evidence.log_value(x) - log_z);
            if (p > 0) entropy -= p * std::log(p);
            for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
                size_t index = 0;
                for (const VariableId variable : model.scope(factor))
                    index = index * model.cardinality(variable) + x[variable];
                beliefs[factor][index] += p;
            }
        } while (next_assignment(x, model.cardinalities()));
        EXPECT_LE(graph::largest_difference(answer.factor_beliefs, beliefs), 1e-10);
        EXPECT_NEAR(answer.free_energy->entropy, entropy, 1e-10);
        EXPECT_NEAR(answer.free_energy->energy, entropy - log_z, 1e-10);
    }
}

TEST(Forest, TakesAnEmptyModelLoneVariablesAndConstants) {
    FactorGraph model;
    EXPECT_EQ(forest_answer(model).log_z, 0);
    EXPECT_EQ(forest_answer(model, {}, Task::map).log_value, 0);
    model.add_variable(4);
    model.add_table({}, std::array{2.5});
    EXPECT_NEAR(*forest_answer(model).log_z, std::log(10), 1e-14);
    EXPECT_THAT(forest_answer(model).marginals.values, testing::Each(0.25));
}

TEST(Forest, RootWithManyObservedChildrenDoesNotUnderflow) {
    for (const VariableId children : {400, 100'000}) {
        FactorGraph model;
        model.add_variables(children + 1, 2);
        model.add_conditional(0, {}, std::array{0.3, 0.7});
        Evidence evidence;
        for (VariableId child = 1; child <= children; ++child) {
            // All of the first half favours one state and all of the second the other, so they cancel.
            const bool early = 2 * child <= children;
            model.add_conditional(child, std::array{0U},
                                  early ? std::array{0.1, 0.9, 0.2, 0.8} : std::array{0.2, 0.8, 0.1, 0.9});
            evidence.observations.push_back({child, 0});
        }
        const Answer answer = forest_answer(model, evidence);
        EXPECT_NEAR(*answer.log_z / children, std::log(0.02) / 2, 1e-12);
        EXPECT_NEAR(answer.marginals[0][0], 0.3, 1e-10);
    }
}

TEST(Forest, MapIsJointAndConsistentUnderTies) {
    FactorGraph model;
    model.add_variables(4, 2);
    model.add_table(std::array{0U, 1U}, std::array{0.0, 3.0, 2.0, 2.0});
    model.add_table(std::array{2U, 3U}, std::array{0.0, 1.0, 1.0, 0.0});
    Answer best = forest_answer(model, {}, Task::map);
    EXPECT_THAT(best.assignment, testing::ElementsAre(0, 1, testing::_, 1 - best.assignment[2]));
    EXPECT_GT(forest_answer(model).marginals[0][1], 0.5);

    model.add_table(std::array{1U}, std::array{1.0, 0.0});
    best = forest_answer(model, {}, Task::map);
    EXPECT_THAT(std::span(best.assignment).first(2), testing::ElementsAre(1, 0));
    EXPECT_DOUBLE_EQ(*best.log_value, std::log(2));
}

TEST(Forest, EvidenceCrossesALongChain) {
    constexpr VariableId kLength = 200'000;
    constexpr double kFlip = 1e-6;
    FactorGraph model;
    model.add_variables(kLength, 2);
    const PotentialId link = model.add_potential(Potential::potts(2, 1 - kFlip, kFlip));
    for (VariableId i = 1; i < kLength; ++i) model.add_factor(std::array{i - 1, i}, link);
    const double agreement = (1 + std::pow(1 - 2 * kFlip, kLength - 1)) / 2;
    EXPECT_NEAR(forest_answer(model, {{{0, 1}}}).marginals[kLength - 1][1], agreement, 1e-10);
    EXPECT_NEAR(forest_answer(model, {{{kLength - 1, 1}}}).marginals[0][1], agreement, 1e-10);
    EXPECT_THAT(forest_answer(model, {{{0, 1}}}, Task::map).assignment, testing::Each(1));
}

TEST(Forest, RefusesACycleEvenBesideLoneVariables) {
    FactorGraph model;
    model.add_variables(10, 2);
    model.add_factors(std::array{0U, 1U, 1U, 2U, 2U, 0U}, Potential::potts(2, 2, 1));
    EXPECT_FALSE(Forest::compile(model));
}

}  // namespace
}  // namespace cavity::exact
