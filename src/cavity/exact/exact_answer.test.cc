#include "cavity/exact/exact_answer.h"

#include <set>

#include "cavity/base/testing.test.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/tables/decompose.h"

namespace cavity::exact {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

std::vector<double> listed_log_values(const FactorGraph& model, const Evidence& evidence) {
    std::vector<double> values;
    std::vector<State> x(model.variable_count(), 0);
    do {
        values.push_back(model.log_value(x) + evidence.log_value(x));
    } while (next_assignment(x, model.cardinalities()));
    std::erase(values, kLogZero);
    std::ranges::sort(values, std::greater());
    return values;
}

void expect_as_listed(const FactorGraph& model, const Evidence& evidence) {
    const Answer expected = graph::brute_force(model, evidence);
    if (*expected.log_z == kLogZero) {
        EXPECT_THROW(exact_answer(model, evidence, {}), ImpossibleEvidence);
        EXPECT_THROW(exact_answer(model, evidence, {.task = Task::map}), ImpossibleEvidence);
        return;
    }
    const Answer answer = exact_answer(model, evidence, {});
    EXPECT_LE(graph::largest_difference(answer.marginals, expected.marginals), 1e-10);
    EXPECT_NEAR(*answer.log_z, *expected.log_z, 1e-10);
    EXPECT_NEAR(*exact_answer(model, evidence, {.task = Task::log_z}).log_z, *expected.log_z, 1e-10);

    const Answer map = exact_answer(model, evidence, {.task = Task::map, .best = 20});
    EXPECT_NEAR(model.log_value(map.assignment) + evidence.log_value(map.assignment), *expected.log_value,
                1e-10);
    std::vector<double> best = listed_log_values(model, evidence);
    best.resize(std::min<size_t>(best.size(), 20));
    ASSERT_THAT(map.best_log_values, Pointwise(DoubleNear(1e-10), best));
    std::set<std::vector<State>> distinct;
    for (size_t i = 0; i < best.size(); ++i) {
        const auto x =
            std::span(map.best_assignments).subspan(i * model.variable_count(), model.variable_count());
        EXPECT_NEAR(model.log_value(x) + evidence.log_value(x), best[i], 1e-10);
        distinct.emplace(x.begin(), x.end());
    }
    EXPECT_EQ(distinct.size(), best.size());
}

TEST(ExactAnswer, AgreesWithBruteForceOnLoopyModels) {
    uint64_t seed = 0;
    on_every_target([&] {
        for (int trial = 0; trial < 90; ++trial) {
            SCOPED_TRACE(++seed);
            graph::RandomModels random(seed);
            random.zero_share = trial % 2 * 0.1;
            random.spread = std::array{1.5, 150.0, 744.0}[trial % 3];
            const FactorGraph model = random.loopy(2 + random.below(7), random.below(10));
            expect_as_listed(model, random.evidence(model));
        }
    });
}

TEST(ExactAnswer, GivesJointMarginalsFactorBeliefsAndChosenMarginals) {
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = seed % 2 * 0.05;
        random.spread = seed % 3 == 0 ? 700 : 2;
        const FactorGraph model = random.loopy(6, 4);
        const Evidence evidence = random.evidence(model);
        const Answer expected = graph::brute_force(model, evidence);
        if (*expected.log_z == kLogZero) continue;
        const std::vector<VariableId> joint{5, 0, 3};
        const Answer some = exact_answer(model, evidence, {.variables = {2}, .joint = joint});
        EXPECT_THAT(some.joint, Pointwise(DoubleNear(1e-10), graph::listed_joint(model, evidence, joint)));
        EXPECT_THAT(some.marginals[2],
                    Pointwise(DoubleNear(1e-10), graph::listed_joint(model, evidence, {{2}})));
        EXPECT_TRUE(some.marginals[1].empty());
        EXPECT_NEAR(*some.log_z, *expected.log_z, 1e-10);

        const Answer all = exact_answer(model, evidence, {.factor_beliefs = true});
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            EXPECT_THAT(
                all.factor_beliefs[factor],
                Pointwise(DoubleNear(1e-10), graph::listed_joint(model, evidence, model.scope(factor))));
        }
        double entropy = 0;
        for (const double value : listed_log_values(model, evidence))
            entropy -= std::exp(value - *expected.log_z) * (value - *expected.log_z);
        EXPECT_NEAR(all.free_energy->entropy, entropy, 1e-8);
    }
}

TEST(ExactAnswer, SplitsLargeGatesAndSparseFactorsWithoutChangingTheAnswer) {
    using enum PotentialKind;
    for (uint64_t seed = 0; seed < 48; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        const PotentialKind kind =
            std::array{parity, logical_or, logical_and, noisy_or, exactly_one, sparse}[seed % 6];
        const State states = kind == sparse || (kind == parity && seed % 12 == 0) ? 3 : 2;
        FactorGraph model;
        model.add_variables(7, states);
        for (VariableId variable = 0; variable < 7; ++variable) {
            model.add_table(std::array{variable, (variable + 1) % 7},
                            random.entries(states * states, Scale::linear));
        }
        const std::vector<State> shape(7, states);
        std::vector<State> listed(4 * 7);
        for (size_t i = 0; i < listed.size(); ++i)
            listed[i] = i % 7 == 0 ? i / 14 : i % 7 == 1 ? i / 7 % 2 : random.below(3);
        model.add_factor(std::array<VariableId, 7>{3, 1, 4, 0, 5, 2, 6},
                         kind == sparse ? Potential::sparse(shape, listed, random.entries(4, Scale::linear))
                                        : random.potential(kind, shape));
        Evidence evidence;
        if (seed >= 24) evidence.observations.push_back({6, static_cast<State>(seed / 6 % 2)});
        expect_as_listed(model, evidence);
    }
}

TEST(ExactAnswer, AnswersANoisyOrOfAHundredParentsOnALoop) {
    FactorGraph model;
    model.add_variables(102, 2);
    std::vector<VariableId> scope(101);
    std::iota(scope.begin(), scope.end(), 1);
    model.add_conditional(0, {}, {{0.5, 0.5}});
    for (VariableId cause = 1; cause <= 100; ++cause)
        model.add_conditional(cause, {{0}}, {{0.99, 0.01, 0.9, 0.1}});
    model.add_factor(scope, Potential::noisy_or(std::vector<double>(100, 0.3), 0.02));
    const auto on = [](double prior) { return 1 - 0.98 * std::pow(1 - 0.3 * prior, 100); };
    const Answer answer = exact_answer(model, {.observations = {{101, 1}}}, {});
    EXPECT_NEAR(*answer.log_z, std::log((on(0.01) + on(0.1)) / 2), 1e-12);
    EXPECT_NEAR(answer.marginals[0][1], on(0.1) / (on(0.01) + on(0.1)), 1e-12);
    EXPECT_NEAR(*exact_answer(model, {.observations = {{101, 0}}}, {.task = Task::map}).log_value,
                std::log(0.5 * std::pow(0.99, 100) * 0.98), 1e-12);
    const Evidence seen{.observations = {{101, 1}}};
    EXPECT_NEAR(*exact_answer(model, seen, {.task = Task::map}).log_value,
                std::log(0.5 * std::pow(0.99, 100) * 0.02), 1e-12);
    std::vector<double> distinct(100);
    for (size_t i = 0; i < distinct.size(); ++i) distinct[i] = 0.005 * i;
    model.add_factor(scope, Potential::noisy_or(distinct));
    EXPECT_REFUSED(exact_answer(model, seen, {.task = Task::map}), "full table");
}

TEST(ExactAnswer, MaximisesOverANoisyOrByCountingItsEqualInputs) {
    constexpr VariableId kInputs = 11;
    for (uint64_t seed = 0; seed < 24; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        FactorGraph model;
        model.add_variables(kInputs + 1, 2);
        std::vector<VariableId> scope(kInputs + 1);
        std::iota(scope.begin(), scope.end(), 0);
        const std::array levels{0.1, 0.35, std::array{0.0, 1.0, 1e-300, 0.8}[seed % 4]};
        std::vector<double> probabilities;
        for (VariableId input = 0; input < kInputs; ++input) {
            model.add_table(std::array{input, input + 1}, random.entries(4, Scale::linear));
            probabilities.push_back(levels[random.below(3)]);
        }
        model.add_factor(scope, Potential::noisy_or(probabilities, seed / 4 % 2 * 0.01));
        Evidence evidence{.observations = {{3, static_cast<State>(seed % 2)}}};
        if (seed >= 8) evidence.observations.push_back({kInputs, 1});
        ASSERT_TRUE(tables::decompose(model, evidence, Reduction::max, 32));
        expect_as_listed(model, evidence);
    }
}

TEST(ExactAnswer, SamplesFollowThePosteriorWhateverTheThreads) {
    for (const double spread : {1.0, 700.0}) {
        FactorGraph model = grid_model(2, 3, 2, 5);
        model.add_table({{0, 5}}, {{0, 1, 1, 2}});
        for (int i = 0; i < 2; ++i) model.add_table({{1}}, {{i * spread, (1 - i) * spread}}, Scale::log);
        const Evidence evidence{.observations = {{2, 1}}};
        constexpr size_t kSamples = 40000;
        const Answer answer = exact_answer(model, evidence, {.samples = kSamples}, {.seed = 3, .threads = 1});
        EXPECT_EQ(answer.samples,
                  exact_answer(model, evidence, {.samples = kSamples}, {.seed = 3, .threads = 2}).samples);
        EXPECT_NE(answer.samples, exact_answer(model, evidence, {.samples = kSamples}, {.seed = 4}).samples);
        EXPECT_LE(graph::largest_difference(answer.marginals, graph::brute_force(model, evidence).marginals),
                  1e-10);
        const std::vector<double> expected = graph::listed_joint(model, evidence, {{0, 1, 2, 3, 4, 5}});
        std::vector<double> counts(expected.size());
        for (size_t i = 0; i < kSamples; ++i)
            ++counts[table_index(std::span(answer.samples).subspan(6 * i, 6), model.cardinalities())];
        for (size_t i = 0; i < counts.size(); ++i)
            EXPECT_NEAR(counts[i], kSamples * expected[i], 5 * std::sqrt(kSamples * expected[i]));
    }
}

TEST(ExactAnswer, HandlesAnEmptyModelLoneVariablesAndConstants) {
    FactorGraph model;
    EXPECT_EQ(*exact_answer(model, {}, {.samples = 2}).log_z, 0);
    EXPECT_EQ(*exact_answer(model, {}, {.task = Task::map, .best = 3}).log_value, 0);
    model.add_variable(4);
    model.add_table({}, {{2.5}});
    const Answer answer = exact_answer(model, {}, {});
    EXPECT_NEAR(*answer.log_z, std::log(10), 1e-15);
    EXPECT_THAT(answer.marginals[0], ElementsAre(0.25, 0.25, 0.25, 0.25));
}

TEST(ExactAnswer, MapIsJointAndConsistentUnderTies) {
    FactorGraph model;
    model.add_variables(4, 2);
    model.add_table({{0, 1}}, {{0, 3, 2, 2}});
    model.add_table({{2, 3}}, {{0, 1, 1, 0}});
    const Answer answer = exact_answer(model, {}, {.task = Task::map, .best = 1'000'000'000'000});
    EXPECT_THAT(std::span(answer.assignment).first(2), ElementsAre(0, 1));
    EXPECT_NE(answer.assignment[2], answer.assignment[3]);
    EXPECT_EQ(answer.best_log_values.size(), 6);
}

TEST(ExactAnswer, FindsAContradictionThatPropagatingZerosMisses) {
    FactorGraph model;
    model.add_variables(3, 2);
    model.add_factors({{0, 1, 1, 2, 0, 2}}, Potential::potts(2, 0, 1));
    EXPECT_THROW(exact_answer(model, {}, {}), ImpossibleEvidence);
    EXPECT_THROW(exact_answer(model, {}, {.task = Task::map}), ImpossibleEvidence);
}

TEST(ExactAnswer, DoesNotUnderflowUnderAHundredThousandObservedChildren) {
    constexpr VariableId kChildren = 100'000;
    FactorGraph model;
    model.add_variables(2 + kChildren, 2);
    model.add_table({{0, 1}}, {{0.1, 0.2, 0.3, 0.4}});
    const PotentialId sensor =
        model.add_potential(Potential::table({2, 2, 2}, {0.8, 0.2, 0.5, 0.5, 0.2, 0.8, 0.8, 0.2}));
    Evidence evidence;
    for (VariableId child = 2; child < 2 + kChildren; ++child) {
        model.add_factor({{0, 1, child}}, sensor);
        evidence.observations.push_back({child, child % 2});
        model.add_table({{0, 1}}, {{0.9, 0.72, 0.9, 0.9}});
    }
    const Answer answer = exact_answer(model, evidence, {});
    EXPECT_NEAR(*answer.log_z, kChildren * std::log(0.36), 1e-7);
    EXPECT_NEAR(answer.marginals[0][1], 0.7, 1e-7);
}

TEST(ExactAnswer, KeepsWhatIsTinyInOnePlaceAndDecisiveInAnother) {
    // Along a ring of equal variables, the first half favours state 0 by 1e-3000 and the second half undoes
    // that.
    constexpr VariableId kRing = 60;
    FactorGraph model;
    model.add_variables(kRing, 2);
    for (VariableId variable = 0; variable < kRing; ++variable) {
        model.add_factor({{variable, (variable + 1) % kRing}}, Potential::potts(2, 1, 0));
        model.add_table({{variable}},
                        variable < kRing / 2 ? std::array{1.0, 1e-100} : std::array{1e-100, 1.0});
    }
    model.add_table({{7}}, {{1, 3}});
    const Answer answer = exact_answer(model, {}, {});
    for (VariableId variable = 0; variable < kRing; ++variable)
        EXPECT_NEAR(answer.marginals[variable][1], 0.75, 1e-11);
    EXPECT_NEAR(*answer.log_z, std::log(4) - 3000 * std::log(10), 1e-10);
}

TEST(ExactAnswer, SurvivesTheLargestLogPotentials) {
    FactorGraph model = grid_model(3, 3, 2, 1);
    model.add_table({{0, 4}}, {{1e290, -1e290, -3e289, 7e288}}, Scale::log);
    model.add_table({{4, 8}}, {{-1e290, -9e289, 1e290, 1e290}}, Scale::log);
    model.add_table({{8, 0}}, {{1e280, 3e270, -1e290, -1e290}}, Scale::log);
    const Answer answer = exact_answer(model, {}, {});
    EXPECT_THAT(answer.marginals[0], ElementsAre(0, 1));
    EXPECT_THAT(answer.marginals[4], ElementsAre(0, 1));
    EXPECT_THAT(answer.marginals[8], ElementsAre(1, 0));
    EXPECT_NEAR(answer.marginals[1][0] + answer.marginals[1][1], 1, 1e-15);
    EXPECT_NEAR(*answer.log_z / *graph::brute_force(model).log_z, 1, 1e-14);
}

TEST(ExactAnswer, ThreadsDoNotChangeABit) {
    for (const double spread : {1.0, 300.0}) {
        FactorGraph model = grid_model(12, 12, 2, 1, spread);
        for (int copy = 0; copy < 3; ++copy) add_grid(model, 8, 8, 3, copy, spread);
        add_complete_graph(model, 20);
        const Answer one = exact_answer(model, {}, {}, {.threads = 1});
        const Answer two = exact_answer(model, {}, {}, {.threads = 2});
        EXPECT_EQ(one.marginals.values, two.marginals.values);
        EXPECT_EQ(one.log_z, two.log_z);
    }
}

TEST(ExactAnswer, RefusesWhatDoesNotFitWithTheSizeNeeded) {
    const FactorGraph model = grid_model(16, 16, 2, 1);
    EXPECT_REFUSED(exact_answer(model, {}, {}, {.memory_limit = 1 << 20}),
                   "MiB of memory (width 16), but the memory limit is 1 MiB");
    EXPECT_REFUSED(exact_answer(model, {}, {}, {.work_limit = 1e-4}), "operations");
    EXPECT_REFUSED(exact_answer(model, {}, {}, {.time_limit = 0}), "time limit");
    EXPECT_REFUSED(exact_answer(grid_model(40, 40, 2, 1), {}, {}), "width 40");
    EXPECT_REFUSED(exact_answer(grid_model(200, 200, 2, 1), {}, {}), "too wide");
    FactorGraph dense;
    add_complete_graph(dense, 200);
    EXPECT_FALSE(forecast_exact(dense, {}, {}).cost);
}

TEST(ExactAnswer, WritesOutLargeStructuredFactorsOnlyOnceTheyFit) {
    constexpr State kLabels = 200;
    FactorGraph ring;
    ring.add_variables(4, kLabels);
    ring.add_factors({{0, 1, 1, 2, 2, 3, 3, 0}}, Potential::potts(kLabels, 3, 1));
    // The transfer matrix has the eigenvalue 202 once, and 2 otherwise.
    const double z = std::pow(202, 4) + 199 * std::pow(2, 4);
    EXPECT_NEAR(*exact_answer(ring, {}, {.task = Task::log_z}).log_z, std::log(z), 1e-12);
    Evidence not_first{.likelihoods = {{0, std::vector<double>(kLabels, 1)}}};
    not_first.likelihoods[0].weights[0] = 0;
    EXPECT_NEAR(*exact_answer(ring, not_first, {.task = Task::log_z}).log_z, std::log(z * 199 / 200), 1e-12);

    // These tables would take 1.6 TB.
    FactorGraph dense;
    dense.add_variables(64, 10'000);
    for (VariableId a = 0; a < 64; ++a) {
        for (VariableId b = 0; b < a; ++b)
            dense.add_factor({{a, b}}, Potential::potts(10'000, 2 + a + 64 * b, 1));
    }
    EXPECT_REFUSED(exact_answer(dense, {}, {}), "too wide");
}

TEST(ExactAnswer, JudgesAHugeModelByItsStartOnlyWhereNothingCanNarrowIt) {
    FactorGraph model = grid_model(90, 90, 2, 1);
    model.add_variables(1 << 18, 1);
    EXPECT_REFUSED(exact_answer(model, {}, {}, {.work_limit = 1, .gives_up_early = true}), "too wide");
    Evidence stripes;
    for (VariableId variable = 0; variable < 8100; variable += 3)
        stripes.observations.push_back({variable, 0});
    EXPECT_FALSE(forecast_exact(model, stripes, {}, {.work_limit = 1, .gives_up_early = true}).obstacle);
}

TEST(ExactAnswer, LeavesOutWhatAQueryDoesNotNeed) {
    // Each of 70 roots is a parent with each other, which is far too wide until those children are seen to be
    // barren.
    FactorGraph model;
    model.add_variables(70, 2);
    for (VariableId a = 0; a < 70; ++a) {
        model.add_conditional(a, {}, {{0.25, 0.75}});
        for (VariableId b = 0; b < a; ++b)
            model.add_conditional(model.add_variable(2), {{a, b}}, {{1, 0, 0.5, 0.5, 0.5, 0.5, 0, 1}});
    }
    const Evidence evidence{.observations = {{70, 1}}};
    const Answer pruned = exact_answer(model, evidence, {.variables = {0}});
    EXPECT_NEAR(pruned.marginals[0][1], 0.875, 1e-15);
    EXPECT_NEAR(*pruned.log_z, std::log(0.75), 1e-15);

    // A conditional whose rows do not sum to 1 is not barren.
    model.mark_conditional(model.add_table({{0, model.add_variable(2)}}, {{7, 7, 1, 1}}));
    EXPECT_NEAR(exact_answer(model, evidence, {.variables = {0}}).marginals[0][1], 0.5, 1e-15);

    add_complete_graph(model, 70);
    const Answer apart = exact_answer(model, evidence, {.variables = {0}, .joint = {1, 0}});
    EXPECT_NEAR(apart.marginals[0][1], 0.5, 1e-15);
    EXPECT_NEAR(apart.joint[1] + apart.joint[3], 0.5, 1e-15);
    EXPECT_FALSE(apart.log_z);
}

TEST(ExactAnswer, RefusesAQueryThatDoesNotSuitItsTask) {
    const FactorGraph model = grid_model(2, 2, 2, 1);
    EXPECT_REFUSED(exact_answer(model, {}, {.joint = {1, 1}}), "twice");
    EXPECT_REFUSED(exact_answer(model, {}, {.best = 2}), "task 'map'");
    EXPECT_REFUSED(exact_answer(model, {}, {.task = Task::map, .samples = 2}), "not 'map'");
    EXPECT_REFUSED(exact_answer(model, {}, {.samples = size_t{1} << 60}), "memory");
}

}  // namespace
}  // namespace cavity::exact
