#include "cavity/infer/mode_search.h"

#include <numbers>

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"
#include "cavity/graph/brute_force.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/candidates.h"

namespace cavity::inference {
namespace {

/// Adds a grid of new variables, calls `join` for each pair of neighbours, and returns the first variable.
VariableId add_lattice(FactorGraph& model, size_t rows, size_t columns, State states,
                       FunctionRef<void(VariableId, VariableId)> join) {
    const VariableId first = model.add_variables(rows * columns, states);
    for (VariableId i = 0; i < rows * columns; ++i) {
        if (i % columns > 0) join(first + i - 1, first + i);
        if (i >= columns) join(first + i - columns, first + i);
    }
    return first;
}

void add_bond(FactorGraph& model, VariableId a, VariableId b, double nats) {
    model.add_factor(std::array{a, b},
                     Potential::potts(model.cardinality(a), nats / 2, -nats / 2, Scale::log));
}

VariableId add_magnet(FactorGraph& model, size_t rows, size_t columns, State states, double nats) {
    return add_lattice(model, rows, columns, states,
                       [&](VariableId a, VariableId b) { add_bond(model, a, b, nats); });
}

void add_fields(FactorGraph& model, double largest, RandomStream& random) {
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        std::vector<double> logs(model.cardinality(variable));
        for (double& entry : logs) entry = largest * (2 * random.uniform() - 1);
        model.add_table(std::array{variable}, logs, Scale::log);
    }
}

Answer over_modes(const FactorGraph& model, const Evidence& evidence = {}, const InferOptions& options = {}) {
    Budget budget = options.budget();
    ModeSearch search(model, evidence, options, 2000, budget);
    return search.mixture(budget).value_or(search.first_answer());
}

/// BP's own bias on these cold strips is below the tolerances.
void expect_near_exact(const FactorGraph& model, const Evidence& evidence = {}) {
    const Answer truth = infer(model, evidence), answer = over_modes(model, evidence);
    ASSERT_TRUE(truth.exact);
    EXPECT_TRUE(answer.converged);
    EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals), 0.02);
    EXPECT_NEAR(*answer.log_z, *truth.log_z, 0.05);
}

TEST(ModeSearch, WeighsMagnetsInWeakFieldsOrNone) {
    for (uint64_t seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        RandomStream random(seed, 0);
        const State states = 2 + seed % 3;
        FactorGraph model;
        add_magnet(model, 20, 6, states, states == 2 && seed % 2 == 1 ? -3.5 : 3.5);
        add_fields(model, seed < 3 ? 0 : 0.1, random);
        expect_near_exact(model);
    }
}

TEST(ModeSearch, FindsModesHoweverTheStatesAreLabelled) {
    RandomStream random(1, 0);
    std::vector<std::array<State, 3>> labels(100, {0, 1, 2});
    for (auto& own : labels) random.shuffle(own);
    FactorGraph model;
    add_lattice(model, 20, 5, 3, [&](VariableId a, VariableId b) {
        std::array<double, 9> logs{};
        for (size_t mode = 0; mode < 3; ++mode) logs[3 * labels[a][mode] + labels[b][mode]] = 4;
        model.add_table(std::array{a, b}, logs, Scale::log);
    });
    expect_near_exact(model, {.likelihoods = {{7, {1, 2, 4}}}});
}

TEST(ModeSearch, FindsTheSublatticesOfAHardCoreGas) {
    constexpr VariableId kSide = 30;
    FactorGraph model;
    model.add_variables(kSide * kSide, 2);
    for (VariableId i = 0; i < kSide * kSide; ++i) {
        model.add_table(std::array{i}, std::array{1.0, 50.0});
        for (const VariableId next : {i / kSide * kSide + (i + 1) % kSide, (i + kSide) % (kSide * kSide)})
            model.add_table(std::array{i, next}, std::array{1.0, 1.0, 1.0, 0.0});
    }
    const Answer answer = over_modes(model);
    for (const VariableId variable : {0, 1}) EXPECT_NEAR(answer.marginals[variable][1], 0.5 * 50 / 51, 1e-3);
    EXPECT_NEAR(*answer.log_z, kSide * kSide / 2.0 * std::log(51) + std::numbers::ln2, 0.01);
}

TEST(ModeSearch, WeighsEachOfSeveralLooselyJoinedParts) {
    for (uint64_t seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        RandomStream random(seed, 0);
        FactorGraph model;
        for (size_t part = 0; part < 6; ++part) {
            const VariableId first = add_magnet(model, 8, 6, 2 + seed % 2, 3.5);
            // The parts are apart, or joined along a side by weak bonds, or by one bond of either sign.
            for (VariableId i = 0; part > 0 && seed % 3 == 1 && i < 6; ++i)
                add_bond(model, first - 6 + i, first + i, 0.2);
            if (part > 0 && seed % 3 == 2) add_bond(model, first - 3, first + 3, part % 2 == 0 ? 3.5 : -1);
        }
        add_fields(model, 0.15, random);
        expect_near_exact(model);
    }
}

TEST(ModeSearch, SeesThePartsThatEvidenceCutsApart) {
    FactorGraph model;
    add_magnet(model, 21, 6, 2, 3.5);
    Evidence evidence{.likelihoods = {{20, {1, 3}}, {100, {2, 1}}}};
    for (VariableId i = 60; i < 66; ++i) evidence.observations.push_back({i, i % 2});
    expect_near_exact(model, evidence);
}

// Neither a dangling tree nor a chain between two parts has modes of its own, however strong its bonds.
TEST(ModeSearch, CountsNoModeTwice) {
    FactorGraph model;
    add_magnet(model, 8, 6, 2, 3.5);
    const VariableId second = add_magnet(model, 8, 6, 2, 3.5);
    const VariableId chain = add_magnet(model, 1, 40, 2, 10), tree = model.add_variables(63, 2);
    add_bond(model, 20, chain, 1);
    add_bond(model, chain + 39, second + 20, 1);
    add_bond(model, 30, tree, 1);
    for (VariableId i = 1; i < 63; ++i) add_bond(model, tree + (i - 1) / 2, tree + i, 10);
    const Evidence evidence{.likelihoods = {{0, {1, 4}}}};
    const Answer truth = infer(model, evidence), answer = over_modes(model, evidence);
    EXPECT_NEAR(*answer.log_z, *truth.log_z, 0.01);
    for (const VariableId variable : {second - 1, second, tree + 62})
        EXPECT_NEAR(answer.marginals[variable][1], truth.marginals[variable][1], 0.005);
}

TEST(ModeSearch, LeavesTheAnswerOfAModelWithOneMode) {
    RandomStream random(1, 0);
    FactorGraph model;
    add_magnet(model, 30, 30, 3, 0.5);
    add_fields(model, 1, random);
    InferOptions options;
    options.method = Method::bp;
    EXPECT_EQ(over_modes(model).marginals.values, infer(model, {}, options).marginals.values);
}

TEST(ModeSearch, FindsTheDomainsOfARandomField) {
    RandomStream random(1, 0);
    FactorGraph model;
    add_magnet(model, 400, 10, 2, 1.6);
    add_fields(model, 0.8, random);
    InferOptions options;
    options.method = Method::bp;
    const Answer truth = infer(model);
    EXPECT_LT(mean_variation(over_modes(model), truth), mean_variation(infer(model, {}, options), truth) / 2);
}

TEST(ModeSearch, MirrorsTheModesOfAFrustratedMagnet) {
    RandomStream random(2, 0);
    FactorGraph model;
    add_lattice(model, 50, 50, 2, [&](VariableId a, VariableId b) {
        add_bond(model, a, b, random.uniform() < 0.04 ? -1.6 : 1.6);
    });
    const Answer answer = over_modes(model, {.likelihoods = {{1275, {1, 3}}}});
    EXPECT_NEAR(answer.marginals[1275][1], 0.75, 0.01);
    EXPECT_NEAR(answer.marginals[510][1], 0.74, 0.03);
}

// Factors of every kind, with zeros and extreme weights, hang on two magnets.
TEST(ModeSearch, GivesDistributionsWhateverTheFactors) {
    size_t mixtures = 0;
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels random(seed);
        random.zero_share = seed % 2 * 0.05;
        random.spread = seed % 3 == 0 ? 300 : 2;
        FactorGraph model = random.loopy(8, 6);
        const Evidence evidence = random.evidence(model);
        for (VariableId variable = 0; variable < 2; ++variable) {
            const State states = model.cardinality(variable);
            add_bond(model, variable, add_magnet(model, 5, 5, states, seed % 5 == 0 ? 200 : 3), 1);
        }
        InferOptions options;
        options.factor_beliefs = seed % 4 == 0;
        options.schedule = static_cast<Schedule>(seed % names_of(Schedule()).size());
        try {
            const Answer answer = over_modes(model, evidence, options);
            mixtures += answer.details.find("weighed") != std::string::npos;
            EXPECT_FALSE(std::isnan(*answer.log_z));
            for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
                const auto row = answer.marginals[variable];
                ASSERT_NEAR(std::reduce(row.begin(), row.end()), 1, 1e-6);
            }
            for (const double p : answer.factor_beliefs.values) ASSERT_TRUE(p >= 0 && p <= 1 + 1e-9);
        } catch (const ImpossibleEvidence&) {
            EXPECT_THROW(infer(model, evidence), ImpossibleEvidence);
        }
    }
    EXPECT_GT(mixtures, 10);
}

TEST(ModeSearch, MixesFactorBeliefs) {
    RandomStream random(1, 0);
    FactorGraph model;
    add_magnet(model, 8, 6, 2, 3.5);
    add_bond(model, 45, add_magnet(model, 8, 6, 2, 3.5), 0.5);
    add_magnet(model, 8, 6, 3, 3.5);
    add_fields(model, 0.1, random);
    InferOptions options;
    options.factor_beliefs = true;
    const Answer truth = infer(model, {}, options), answer = over_modes(model, {}, options);
    EXPECT_LT(graph::largest_difference(answer.factor_beliefs, truth.factor_beliefs), 0.01);
    EXPECT_NEAR(answer.free_energy->entropy, truth.free_energy->entropy, 0.1);
}

TEST(ModeSearch, TheDefaultMatchesOnsagerWithoutAField) {
    constexpr VariableId kSide = 80;
    constexpr double kCoupling = 0.8;
    FactorGraph model;
    model.add_variables(kSide * kSide, 2);
    for (VariableId i = 0; i < kSide * kSide; ++i) {
        for (const VariableId next : {i / kSide * kSide + (i + 1) % kSide, (i + kSide) % (kSide * kSide)})
            add_bond(model, i, next, 2 * kCoupling);
    }
    constexpr size_t kSteps = 32;
    double per_site = std::numbers::ln2;
    for (size_t i = 0; i < kSteps * kSteps; ++i) {
        const double waves = std::cos(2 * std::numbers::pi * (i % kSteps) / kSteps) +
                             std::cos(2 * std::numbers::pi * (i - i % kSteps) / (kSteps * kSteps));
        per_site += std::log(std::pow(std::cosh(2 * kCoupling), 2) - std::sinh(2 * kCoupling) * waves) /
                    (2 * kSteps * kSteps);
    }
    InferOptions options;
    options.task = Task::log_z;
    const Answer answer = infer(model, {}, options);
    EXPECT_NEAR(*answer.log_z, kSide * kSide * per_site + std::numbers::ln2, 0.2);
    EXPECT_EQ(answer.marginals.size(), 0);
}

TEST(ModeSearch, StuckChainsDoNotOverruleTheWeightsAndThreadsChangeNothing) {
    FactorGraph model;
    add_magnet(model, 40, 40, 3, 2.5);
    const Evidence evidence{.likelihoods = {{820, {1, 18, 1}}}};
    InferOptions options;
    options.work_limit = 0.4;
    Budget budget = options.budget(), again = options.budget();
    const Answer answer = estimate(model, evidence, options, budget);
    EXPECT_NEAR(answer.marginals[410][1], 0.9, 0.02);
    EXPECT_LT(budget.seconds_spent(), 0.44);
    options.threads = 1;
    EXPECT_EQ(estimate(model, evidence, options, again).marginals.values, answer.marginals.values);
}

}  // namespace
}  // namespace cavity::inference
