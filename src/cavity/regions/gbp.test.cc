#include "cavity/regions/gbp.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/infer/belief_propagation.h"

namespace cavity::regions {
namespace {

Answer run_gbp(const FactorGraph& model, RegionOptions regions, const Evidence& evidence = {},
               BpOptions bp = {.tol = 1e-11}) {
    Budget budget({}, 10);
    return generalised_bp(model, evidence, {std::move(bp), std::move(regions)}, budget);
}

/// ln ψ = coupling() s s' + field() s on a square lattice.
FactorGraph ising_lattice(VariableId side, bool wraps, FunctionRef<double()> coupling,
                          FunctionRef<double()> field) {
    FactorGraph model;
    model.add_variables(side * side, 2);
    const auto couple = [&](VariableId a, VariableId b) {
        const double j = coupling();
        model.add_table(std::array{a, b}, std::array{j, -j, -j, j}, Scale::log);
    };
    for (VariableId site = 0; site < side * side; ++site) {
        const double h = field();
        model.add_table(std::array{site}, std::array{-h, h}, Scale::log);
        if (wraps || site % side + 1 < side) couple(site, site - site % side + (site + 1) % side);
        if (wraps || site / side + 1 < side) couple(site, (site + side) % (side * side));
    }
    return model;
}

FactorGraph spin_glass(VariableId side, double strength, uint64_t seed) {
    graph::RandomModels models(seed);
    return ising_lattice(
        side, false, [&] { return strength * (2 * models.uniform() - 1); },
        [&] { return models.uniform() - 0.5; });
}

TEST(Gbp, JunctionTreesAreExact) {
    for (uint64_t seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        models.zero_share = seed % 3 == 0 ? 0.15 : 0;
        models.spread = seed % 5 == 0 ? 700 : 2;
        const FactorGraph model = models.loopy(8, 8);
        const Evidence evidence = models.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (*truth.log_z == kLogZero) {
            EXPECT_THROW(run_gbp(model, {}, evidence), ImpossibleEvidence);
            continue;
        }
        const Answer answer = run_gbp(model, {}, evidence, {.factor_beliefs = seed % 2 == 0});
        EXPECT_TRUE(answer.exact && answer.converged);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-9);
        EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals), 1e-9);
    }
}

TEST(Gbp, GivenCliquesOfAJunctionTreeAreExactUnderEachSolver) {
    const FactorGraph model = spin_glass(3, 2, 1);
    const Answer truth = graph::brute_force(model);
    RegionOptions options;
    for (VariableId first = 0; first < 6; ++first)
        options.regions.push_back({first + 3, first, first + 1, first + 2});
    for (const RegionSolver solver : {RegionSolver::message_passing, RegionSolver::double_loop}) {
        options.region_solver = solver;
        const Answer answer = run_gbp(model, options);
        EXPECT_TRUE(answer.converged);
        EXPECT_EQ(answer.exact, solver == RegionSolver::message_passing);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-9);
        EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals), 1e-8);
    }
}

TEST(Gbp, BetheRegionsAreBeliefPropagation) {
    for (uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        FactorGraph model;
        for (size_t i = 0; i < 8; ++i) model.add_variable(2 + models.below(2));
        for (VariableId i = 0; i < 14; ++i) {
            std::vector<VariableId> scope{i % 8, (i + 1 + i / 8) % 8, (i + 5) % 8};
            scope.resize(1 + models.below(3));
            std::vector<State> shape(scope.size());
            std::ranges::transform(scope, shape.begin(), [&](VariableId v) { return model.cardinality(v); });
            model.add_factor(scope, models.potential(PotentialKind::table, shape));
        }
        const Evidence evidence = models.evidence(model);
        const BpOptions options{.tol = 1e-11, .factor_beliefs = true};
        const Answer bp = BeliefPropagation(model, Task::marginals, options).run(evidence);
        const auto solver = seed % 2 == 0 ? RegionSolver::message_passing : RegionSolver::double_loop;
        const Answer answer =
            run_gbp(model, {.region_kind = RegionKind::bethe, .region_solver = solver}, evidence, options);
        ASSERT_TRUE(bp.converged && answer.converged);
        EXPECT_NEAR(*answer.log_z, *bp.log_z, 1e-9);
        EXPECT_LT(graph::largest_difference(answer.marginals, bp.marginals), 1e-8);
        EXPECT_LT(graph::largest_difference(answer.factor_beliefs, bp.factor_beliefs), 1e-8);
        EXPECT_NEAR(answer.free_energy->entropy, bp.free_energy->entropy, 1e-7);
    }
}

/// By Curie's law, 1 / magnetisation in a small field falls linearly to zero at the critical temperature.
double critical_temperature(RegionKind kind, double near) {
    const auto inverse_response = [&](double temperature) {
        const FactorGraph torus =
            ising_lattice(5, true, [&] { return 1 / temperature; }, [] { return 1e-6; });
        const Answer answer = run_gbp(torus, {.region_kind = kind}, {}, {.tol = 1e-10});
        EXPECT_TRUE(answer.converged);
        return 1 / (answer.marginals[0][1] - answer.marginals[0][0]);
    };
    const double low = inverse_response(near), middle = inverse_response(near + 0.03),
                 high = inverse_response(near + 0.06);
    // The temperature as a quadratic in the inverse response, at zero.
    return near + 0.03 * low * high / ((middle - low) * (middle - high)) +
           0.06 * low * middle / ((high - low) * (high - middle));
}

TEST(Gbp, PlaquettesGiveKikuchisCriticalTemperature) {
    EXPECT_NEAR(critical_temperature(RegionKind::loops, 2.46), 2.4257, 1e-3);
    EXPECT_NEAR(critical_temperature(RegionKind::bethe, 2.92), 2 / std::log(2), 1e-3);
}

TEST(Gbp, RegionBeliefsGiveTheKikuchiEntropy) {
    const FactorGraph model = spin_glass(4, 1, 2);
    const Answer answer =
        run_gbp(model, {.region_kind = RegionKind::loops}, {}, {.tol = 1e-11, .factor_beliefs = true});
    std::map<std::pair<size_t, double>, size_t> kinds;
    double entropy = 0;
    for (const RegionBelief& region : answer.regions) {
        ++kinds[{region.variables.size(), region.counting_number}];
        for (const double p : region.belief) entropy -= region.counting_number * p * std::log(p);
    }
    EXPECT_EQ(kinds, (decltype(kinds){{{4, 1}, 9}, {{2, -1}, 12}, {{1, 1}, 4}}));
    EXPECT_NEAR(entropy, answer.free_energy->entropy, 1e-8);
    EXPECT_NEAR(*answer.log_z, *graph::brute_force(model).log_z, 2e-3);
}

TEST(Gbp, DoubleLoopConvergesOnFrustratedModelsWithZeros) {
    for (uint64_t seed = 0; seed < 30; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        models.spread = 4;
        models.zero_share = seed % 2 * 0.05;
        const FactorGraph model = seed < 5 ? spin_glass(5, 4, seed) : models.loopy(8, 12);
        if (seed >= 5 && *graph::brute_force(model).log_z == kLogZero) continue;
        const RegionKind kind =
            std::array{RegionKind::loops, RegionKind::bethe, RegionKind::join_graph}[seed % 3];
        const Answer answer = run_gbp(
            model, {.region_kind = kind, .region_entries = 32, .region_solver = RegionSolver::double_loop},
            {}, {.tol = 1e-5});
        EXPECT_TRUE(answer.converged);
        EXPECT_TRUE(std::isfinite(*answer.log_z));
    }
}

TEST(Gbp, WiderRegionsAreCloser) {
    const FactorGraph model = spin_glass(8, 1, 3);
    const Answer truth = run_gbp(model, {});
    ASSERT_TRUE(truth.exact);
    const auto error = [&](RegionKind kind, size_t entries) {
        const Answer answer =
            run_gbp(model, {.region_kind = kind, .region_entries = entries}, {}, {.tol = 1e-6});
        EXPECT_TRUE(answer.converged && !answer.exact);
        return graph::largest_difference(answer.marginals, truth.marginals);
    };
    const double bethe = error(RegionKind::bethe, 4);
    EXPECT_LT(error(RegionKind::join_graph, 64), bethe);
    EXPECT_LT(error(RegionKind::loops, 16), bethe / 10);
    EXPECT_LT(error(RegionKind::strips, 256), bethe / 100);
}

TEST(Gbp, StripsGoRoundATorus) {
    for (const VariableId side : {7, 8}) {
        graph::RandomModels models(side);
        const auto draw = [&] { return 2 * models.uniform() - 1; };
        const FactorGraph model = ising_lattice(side, true, draw, draw);
        const Answer truth = exact_answer(model, {}, {});
        const auto error = [&](RegionKind kind) {
            const Answer answer =
                run_gbp(model, {.region_kind = kind, .region_entries = 256}, {}, {.tol = 1e-5});
            EXPECT_TRUE(answer.converged);
            return graph::largest_difference(answer.marginals, truth.marginals);
        };
        EXPECT_LT(error(RegionKind::strips), error(RegionKind::bethe) / 30);
    }
}

TEST(Gbp, KeepsToItsLimits) {
    const FactorGraph model = spin_glass(16, 0.5, 4);
    Budget budget({}, 0.02);
    GbpOptions options{{}, {}, Task::log_z, 300'000};
    const Answer answer = generalised_bp(model, {}, options, budget);
    EXPECT_FALSE(answer.exact);
    EXPECT_LT(budget.seconds_spent(), 0.022);
    options.regions = {std::vector<VariableId>(30)};
    std::iota(options.regions[0].begin(), options.regions[0].end(), 0);
    Budget ample({}, 10);
    EXPECT_REFUSED(generalised_bp(model, {}, options, ample), "the memory limit is");
    EXPECT_REFUSED(run_gbp(model, {.regions = {{1, 256}}}), "256");
    EXPECT_REFUSED(run_gbp(model, {.loop_length = 2}), "loop length");
}

}  // namespace
}  // namespace cavity::regions
