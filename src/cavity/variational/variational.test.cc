#include "cavity/variational/variational.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "cavity/base/semiring.h"
#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/io/evidence_file.h"
#include "cavity/io/model_file.h"

namespace cavity::variational {
namespace {

Answer run_bound(decltype(mean_field) method, const FactorGraph& model, const Evidence& evidence = {},
                 BpOptions options = {}, double work = 10) {
    Budget budget({}, work);
    return method(model, evidence, {std::move(options)}, budget);
}

TEST(Variational, BoundsHoldOnRandomModelsWhereverTheyStop) {
    size_t possible = 0, proved = 0;
    for (uint64_t seed = 0; seed < 800; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        models.zero_share = seed % 3 == 0 ? 0.15 : 0;
        models.spread = std::array{0.3, 2.0, 8.0, 700.0}[seed % 4];
        FactorGraph model = models.loopy(7, 8);
        models.add_factor(model, {0, 2, 4, 6});
        const Evidence evidence = models.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (*truth.log_z == kLogZero) {
            EXPECT_THROW(run_bound(dual_map, model, evidence), ImpossibleEvidence);
            continue;
        }
        ++possible;
        const BpOptions options{.max_iter = std::array{1, 2, 5, 30, 200}[seed % 5]};
        const Answer lower = run_bound(mean_field, model, evidence, options);
        EXPECT_LE(*lower.log_z_lower, *truth.log_z);
        EXPECT_GT(*lower.log_z_lower, kLogZero);
        EXPECT_GE(*run_bound(tree_reweighted, model, evidence, options).log_z_upper, *truth.log_z);
        const Answer map = run_bound(dual_map, model, evidence, options);
        EXPECT_GE(*map.log_value_upper, *truth.log_value);
        EXPECT_EQ(*map.log_value, model.log_value(map.assignment) + evidence.log_value(map.assignment));
        EXPECT_GT(*map.log_value, kLogZero);
        EXPECT_NEAR(map.proved_optimal ? *map.log_value : *truth.log_value, *truth.log_value, 1e-6);
        proved += map.proved_optimal;
    }
    EXPECT_GT(possible, 200);
    EXPECT_GT(proved, possible / 2);
}

TEST(Variational, TreeMethodsAreTightOnForests) {
    for (uint64_t seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        const FactorGraph model = models.forest(8);
        const Answer truth = graph::brute_force(model);
        if (*truth.log_z == kLogZero) continue;
        const Answer upper = run_bound(tree_reweighted, model, {}, {.tol = 1e-12});
        EXPECT_NEAR(*upper.log_z_upper, *truth.log_z, 1e-9);
        EXPECT_LT(graph::largest_difference(upper.marginals, truth.marginals), 1e-9);
        const Answer map = run_bound(dual_map, model, {}, {.tol = 1e-13});
        EXPECT_TRUE(map.proved_optimal);
        EXPECT_NEAR(*map.log_value, *truth.log_value, 1e-9);
    }
}

TEST(Variational, TakeANoisyOrOfManyInputs) {
    // An effect that is seen has 80 causes. One is enough, and input 30 is the strongest.
    FactorGraph model;
    model.add_variables(81, 2);
    std::vector<VariableId> scope(81, 0);
    std::iota(scope.begin(), scope.end() - 1, 1);
    std::vector<double> probabilities(80, 0.3);
    probabilities[29] = 0.6;
    model.add_factor(scope, Potential::noisy_or(probabilities));
    for (VariableId cause = 1; cause <= 80; ++cause) model.add_table(std::array{cause}, std::array{0.9, 0.1});
    const Evidence evidence{{{0, 1}, {5, 0}}};
    const Answer map = run_bound(dual_map, model, evidence);
    EXPECT_TRUE(map.proved_optimal);
    EXPECT_NEAR(*map.log_value, 79 * std::log(0.9) + std::log(0.1 * 0.6), 1e-12);
    const double log_z = std::log(0.9 * (1 - std::pow(0.97, 78) * 0.94));
    EXPECT_NEAR(*run_bound(tree_reweighted, model, evidence).log_z_upper, log_z, 1e-6);
    const double lower = *run_bound(mean_field, model, evidence).log_z_lower;
    EXPECT_TRUE(lower <= log_z && lower > *map.log_value) << lower;
}

FactorGraph ising_ring(VariableId length, double coupling) {
    FactorGraph model;
    model.add_variables(length, 2);
    for (VariableId i = 0; i < length; ++i)
        model.add_factor(std::array{i, (i + 1) % length},
                         Potential::potts(2, coupling, -coupling, Scale::log));
    return model;
}

TEST(Variational, MatchesClosedFormsOnRings) {
    // Each edge is in 3 of 4 trees.
    EXPECT_NEAR(*run_bound(tree_reweighted, ising_ring(4, 1)).log_z,
                4 * std::log(2) + 3 * std::log(std::cosh(4 / 3.0)), 1e-9);
    // The magnetisation solves m = tanh 2m.
    const double m = 0.9575040240772687, p = (1 + m) / 2;
    EXPECT_NEAR(*run_bound(mean_field, ising_ring(4, 1)).log_z,
                4 * (m * m - p * std::log(p) - (1 - p) * std::log(1 - p)), 1e-9);
    // The relaxation satisfies every edge of a frustrated triangle.
    const Answer map = run_bound(dual_map, ising_ring(3, -1));
    EXPECT_TRUE(map.converged && !map.proved_optimal);
    EXPECT_NEAR(*map.log_value, 1, 1e-12);
    EXPECT_NEAR(*map.gap(), 2, 1e-9);
}

TEST(Variational, TablesInNoForestStillCount) {
    // All the tables share two variables, so a forest holds one, and there are more of them than forests.
    graph::RandomModels models(1);
    FactorGraph model;
    model.add_variables(302, 2);
    std::array<double, 4> log_weights{};
    for (VariableId leaf = 2; leaf < 302; ++leaf) {
        const std::vector<double> table = models.entries(8, Scale::linear);
        model.add_table(std::array{0U, 1U, leaf}, table);
        for (size_t i = 0; i < 4; ++i) log_weights[i] += std::log(table[2 * i] + table[2 * i + 1]);
    }
    const double log_z = std::accumulate(log_weights.begin(), log_weights.end(), kLogZero, LogSumExp::add);
    const double upper = *run_bound(tree_reweighted, model, {}, {.max_iter = 20}).log_z;
    EXPECT_TRUE(upper >= log_z && upper < log_z + 300) << upper << " against " << log_z;
}

TEST(Variational, BoundsHoldOnTheReferenceModels) {
    REQUIRE_SHARED_DATA();
    for (const std::string name :
         {"CSP_11", "DBN_11", "Grids_12", "Pedigree_11", "Promedus_24", "Segmentation_11", "pedigree1"}) {
        SCOPED_TRACE(name);
        const std::string path = shared_data("pgm/uai/" + name);
        const FactorGraph model = load_model(path + ".uai");
        const Evidence evidence = load_evidence(path + ".uai.evid", model);
        const double log_z = nlohmann::json::parse(std::ifstream(path + ".exact.json"))["log_z"];
        const double log_value = nlohmann::json::parse(std::ifstream(path + ".map.json"))["log_value"];
        const double lower = *run_bound(mean_field, model, evidence, {}, 0.02).log_z_lower;
        EXPECT_TRUE(lower <= log_z && lower > kLogZero) << lower;
        EXPECT_GE(*run_bound(tree_reweighted, model, evidence, {}, 0.01).log_z_upper, log_z);
        const Answer map = run_bound(dual_map, model, evidence, {}, 0.02);
        EXPECT_GE(*map.log_value_upper, log_value - 1e-10);
        EXPECT_NEAR(map.proved_optimal ? *map.log_value : log_value, log_value, 1e-7);
    }
}

}  // namespace
}  // namespace cavity::variational
