#include "cavity/loopy/loopy_run.h"

#include "cavity/base/options.h"
#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/loopy/reference_bp.test.h"

namespace cavity::loopy {
namespace {

constexpr std::array kSchedules = {Schedule::flooding, Schedule::sequential, Schedule::residual};
constexpr std::array kPrecisions = {Precision::float32, Precision::float64, Precision::log};

Answer run_loopy(const FactorGraph& model, const Evidence& evidence = {}, const BpOptions& options = {},
                 Task task = Task::marginals) {
    const LoopyPlan plan(model);
    return LoopyRun(plan, task, options).answer(evidence);
}

/// A torus with a random field; `coupling` gives each edge's potential.
template <typename Coupling>
FactorGraph torus(graph::RandomModels& make, VariableId rows, VariableId columns, State states,
                  const Coupling& coupling) {
    FactorGraph model;
    model.add_variables(rows * columns, states);
    for (VariableId i = 0; i < rows * columns; ++i) {
        model.add_table(std::array{i}, make.entries(states, Scale::linear));
        model.add_factor(std::array{i, i / columns * columns + (i + 1) % columns}, coupling());
        model.add_factor(std::array{i, (i + columns) % (rows * columns)}, coupling());
    }
    return model;
}

std::vector<VariableId> shuffled(graph::RandomModels& make, VariableId count) {
    std::vector<VariableId> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (VariableId i = 0; i < count; ++i) std::swap(order[i], order[make.below(i + 1)]);
    return order;
}

TEST(LoopyRun, ForestsComeOutExactAtEveryRange) {
    on_every_target([] {
        for (uint64_t seed = 0; seed < 360; ++seed) {
            SCOPED_TRACE(seed);
            graph::RandomModels make(seed);
            make.spread = std::array{1.5, 40.0, 200.0, 744.0}[seed % 4];
            make.zero_share = seed % 5 < 2 ? 0.15 : 0;
            const FactorGraph model = make.forest(2 + seed % 5);
            const Evidence evidence = make.evidence(model);
            const BpOptions options{.schedule = kSchedules[seed % 3], .precision = kPrecisions[seed / 3 % 3]};
            const Answer truth = graph::brute_force(model, evidence);
            if (truth.log_z == kLogZero) {
                EXPECT_THROW(run_loopy(model, evidence, options), ImpossibleEvidence);
                continue;
            }
            const Answer answer = run_loopy(model, evidence, options);
            EXPECT_TRUE(answer.converged && !answer.exact);
            EXPECT_LE(graph::largest_difference(answer.marginals, truth.marginals), 1e-5);
            EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-4);
            EXPECT_NEAR(*run_loopy(model, evidence, options, Task::map).log_value, *truth.log_value, 1e-4);
        }
    });
}

TEST(LoopyRun, FixedPointsAreThoseOfTheEquations) {
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 45; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        make.spread = 0.8;
        const FactorGraph model = make.loopy(8, 4);
        const Evidence evidence = make.evidence(model);
        ReferenceBp<LogSumExp> reference(model, evidence);
        for (int sweep = 0; sweep < 100; ++sweep) reference.sweep();
        const Answer expected = reference.answer();
        reference.sweep();
        if (graph::largest_difference(reference.answer().marginals, expected.marginals) > 1e-12) continue;
        ++compared;
        on_every_target([&] {
            for (const Precision precision : kPrecisions) {
                const double tol = precision == Precision::float32 ? 1e-6 : 1e-12;
                const Answer answer = run_loopy(model, evidence,
                                                {.schedule = kSchedules[seed % 3],
                                                 .damping = seed % 2 * 0.3,
                                                 .tol = tol,
                                                 .precision = precision,
                                                 .factor_beliefs = true});
                EXPECT_TRUE(answer.converged);
                EXPECT_EQ(answer.residuals.size(), answer.iterations);
                EXPECT_LE(graph::largest_difference(answer.marginals, expected.marginals), 100 * tol);
                EXPECT_LE(graph::largest_difference(answer.factor_beliefs, expected.factor_beliefs),
                          100 * tol);
                EXPECT_NEAR(*answer.log_z, *expected.log_z, 100 * tol);
                EXPECT_NEAR(answer.free_energy->energy, expected.free_energy->energy, 100 * tol);
                EXPECT_NEAR(answer.free_energy->entropy, expected.free_energy->entropy, 100 * tol);
            }
        });
    }
    EXPECT_GT(compared, 20);
}

template <typename S>
void expect_sweeps_like_reference(const FactorGraph& model) {
    constexpr size_t kSweeps = 3;
    // The reference spends its first sweep on the unary factors, whose messages the engine starts with.
    FactorGraph couplings;
    Evidence fields;
    couplings.add_variables(model.cardinalities());
    for (FactorId a = 0; a < model.factor_count(); ++a) {
        if (model.scope(a).size() > 1) {
            couplings.add_factor(model.scope(a), model.potential(a));
        } else {
            fields.likelihoods.push_back({model.scope(a)[0], model.potential(a).to_table(Scale::linear)});
        }
    }
    ReferenceBp<S> reference(couplings, fields);
    for (size_t sweep = 0; sweep < kSweeps; ++sweep) reference.sweep();
    const RaggedArray expected = reference.answer().marginals;
    const LoopyPlan plan(model);
    on_every_target([&] {
        for (const Precision precision : kPrecisions) {
            Messages messages(plan, Schedule::flooding, S::kReduction, 1);
            messages.start({}, precision);
            for (size_t sweep = 0; sweep < kSweeps; ++sweep) messages.sweep(0, 0);
            messages.measure();
            RaggedArray beliefs = expected;
            for (VariableId i = 0; i < model.variable_count(); ++i) {
                messages.read_belief(i, Scale::linear, beliefs[i]);
                const double total = std::accumulate(beliefs[i].begin(), beliefs[i].end(), 0.0);
                for (double& p : beliefs[i]) p /= total;
            }
            EXPECT_LE(graph::largest_difference(beliefs, expected),
                      precision == Precision::float32 ? 1e-5 : 1e-12);
        }
    });
}

TEST(LoopyRun, FullBlocksOfEveryKindMatchTheirTablesSweepForSweep) {
    using enum PotentialKind;
    graph::RandomModels make(7);
    for (const auto& [kind, states] : std::vector<std::pair<PotentialKind, State>>{{table, 2},
                                                                                   {table, 3},
                                                                                   {sparse, 10},
                                                                                   {potts, 2},
                                                                                   {potts, 5},
                                                                                   {truncated_linear, 7},
                                                                                   {truncated_quadratic, 7},
                                                                                   {parity, 3}}) {
        for (const bool shared : {false, true}) {
            SCOPED_TRACE(std::string(name_of(kind)) + " " + std::to_string(states));
            const auto fresh = [&, kind = kind, states = states] {
                return make.potential(kind, {states, states});
            };
            const Potential common = fresh();
            const FactorGraph model = torus(make, 3, 25, states, [&] { return shared ? common : fresh(); });
            expect_sweeps_like_reference<LogSumExp>(model);
            expect_sweeps_like_reference<MaxSum>(model);
        }
    }
    for (const PotentialKind kind : {table, parity, logical_or, logical_and, noisy_or, exactly_one}) {
        SCOPED_TRACE(name_of(kind));
        FactorGraph model;
        model.add_variables(60, 2);
        for (VariableId i = 0; i < 60; ++i) model.add_table(std::array{i}, make.entries(2, Scale::linear));
        for (VariableId a = 0; a < 37; ++a) {
            std::array<VariableId, 4> scope;
            for (VariableId slot = 0; slot < 4; ++slot) scope[slot] = 15 * slot + make.below(15);
            model.add_factor(scope, make.potential(kind, {2, 2, 2, 2}));
        }
        expect_sweeps_like_reference<LogSumExp>(model);
        expect_sweeps_like_reference<MaxSum>(model);
    }
}

TEST(LoopyRun, IrregularGraphsMatchTheirTablesSweepForSweep) {
    graph::RandomModels make(2);
    for (const std::vector<State>& sizes : {std::vector<State>{8}, {9}, {3, 18}, {2, 4, 5, 23}}) {
        FactorGraph model;
        for (VariableId i = 0; i < 40; ++i) {
            model.add_variable(sizes[i % sizes.size()]);
            model.add_table(std::array{i}, make.entries(model.cardinality(i), Scale::linear));
        }
        for (VariableId a = 0; a < 70; ++a) {
            const VariableId i = make.below(40), j = (i + 1 + make.below(39)) % 40;
            model.add_table(std::array{i, j},
                            make.entries(model.cardinality(i) * model.cardinality(j), Scale::linear));
        }
        ASSERT_TRUE(LoopyPlan(model).layout(Schedule::flooding).is_transposed);
        expect_sweeps_like_reference<LogSumExp>(model);
        expect_sweeps_like_reference<MaxSum>(model);
    }
}

TEST(LoopyRun, ShuffledCopiesBeyondTheCacheMatchTheEquationsOfOne) {
    constexpr VariableId kSize = 10;
    for (const auto& [states, copies] : {std::pair<State, VariableId>{2, 35'000}, {3, 12'000}, {9, 4000}}) {
        graph::RandomModels make(states);
        make.spread = 0.5;
        FactorGraph one, many;
        one.add_variables(kSize, states);
        for (VariableId a = 0; a < 16; ++a) {
            const VariableId i = make.below(kSize), j = (i + 1 + make.below(kSize - 1)) % kSize;
            one.add_table(std::array{i, j}, make.entries(states * states, Scale::linear));
        }
        ReferenceBp<LogSumExp> reference(one, {});
        for (int sweep = 0; sweep < 3; ++sweep) reference.sweep();
        const Answer expected = reference.answer();

        const std::vector<VariableId> names = shuffled(make, kSize * copies);
        many.add_variables(names.size(), states);
        for (FactorId a = 0; a < one.factor_count(); ++a) {
            std::vector<VariableId> scopes;
            for (VariableId copy = 0; copy < copies; ++copy) {
                for (const VariableId i : one.scope(a)) scopes.push_back(names[copy * kSize + i]);
            }
            many.add_factors(scopes, one.potential(a));
        }
        const LoopyPlan plan(many);
        ASSERT_TRUE(plan.layout(Schedule::flooding).exceeds_cache);
        const auto expect_like = [&](const Answer& truth, const BpOptions& options) {
            Answer answer = LoopyRun(plan, Task::marginals, options).answer({});
            double error = 0;
            for (VariableId i = 0; i < names.size(); ++i)
                error =
                    std::max(error, std::abs(answer.marginals[names[i]][1] - truth.marginals[i % kSize][1]));
            EXPECT_LE(error, 1e-5);
            return answer;
        };
        on_every_target([&] { expect_like(expected, {.max_iter = 3, .tol = 0}); });
        for (const Precision precision : {Precision::float64, Precision::log})
            expect_like(expected, {.max_iter = 3, .tol = 0, .precision = precision});

        for (int sweep = 0; sweep < 40; ++sweep) reference.sweep();
        const Answer alone =
            expect_like(reference.answer(), {.schedule = Schedule::sequential, .threads = 1});
        const Answer shared =
            expect_like(reference.answer(), {.schedule = Schedule::sequential, .threads = 2});
        EXPECT_EQ(graph::largest_difference(alone.marginals, shared.marginals), 0);
        EXPECT_EQ(alone.log_z, shared.log_z);
    }
}

TEST(LoopyRun, PriorsOfAnyNumberAndRangeAreKept) {
    FactorGraph model;
    model.add_variables(4, 3);
    model.add_table(std::array{0U}, std::array{5e-324, 1e-323, 0.0});
    model.add_table(std::array{1U}, std::array{-900.0, -901.0, -902.0}, Scale::log);
    for (int i = 0; i < 3; ++i) model.add_table(std::array{2U}, std::array{1e200, 2e200, 1e-200});
    for (VariableId i = 0; i < 3; ++i) {
        std::vector<double> table{1, 2, 3, 4, 5, 6, 7, 8, 9};
        for (double& entry : table) entry *= std::array{5e-324, 1.0, 1.9e307}[i];
        model.add_table(std::array{i, 3U}, table);
    }
    for (const Evidence& evidence : {Evidence(), Evidence{{{2, 2}}, {{0, {1e-300, 3e-300, 1}}}}}) {
        const Answer truth = graph::brute_force(model, evidence);
        for (const Precision precision : kPrecisions) {
            const Answer answer = run_loopy(model, evidence, {.precision = precision});
            EXPECT_LE(graph::largest_difference(answer.marginals, truth.marginals), 1e-6);
            EXPECT_NEAR(*answer.log_z, *truth.log_z, 1e-4);
        }
    }
}

TEST(LoopyRun, MapOfALargeShuffledTreeBreaksTiesConsistently) {
    // Neighbours prefer to differ, and nothing else tells the states apart.
    constexpr VariableId kSize = 20'000;
    graph::RandomModels make(6);
    FactorGraph model;
    model.add_variables(kSize, 2);
    for (const VariableId child : shuffled(make, kSize)) {
        if (child == 0) continue;
        const VariableId parent = make.below(child);
        model.add_factor(std::array{child, parent}, Potential::potts(2, 0.5, 1));
    }
    EXPECT_EQ(run_loopy(model, {}, {}, Task::map).log_value, 0);
}

TEST(LoopyRun, HubsMatchTheEquationsUnderEverySchedule) {
    for (const auto& [states, step] : {std::pair<State, VariableId>{2, 1}, {3, 1}, {8, 37}}) {
        constexpr VariableId kRim = 263;
        graph::RandomModels make(states);
        make.spread = 0.2;
        FactorGraph model;
        model.add_variables(kRim + 1, states);
        model.add_table(std::array{kRim}, make.entries(states, Scale::linear));
        for (VariableId i = 0; i < kRim; ++i) {
            for (const VariableId other : {kRim, (i + 1) * step % kRim})
                model.add_table(std::array{other, i * step % kRim},
                                make.entries(states * states, Scale::linear));
        }
        ASSERT_TRUE(LoopyPlan(model).layout(Schedule::flooding).variable_blocks.back().is_hub);
        expect_sweeps_like_reference<LogSumExp>(model);
        expect_sweeps_like_reference<MaxSum>(model);
        ReferenceBp<LogSumExp> reference(model, {});
        for (int sweep = 0; sweep < 12; ++sweep) reference.sweep();
        const Answer expected = reference.answer();
        for (const Schedule schedule : kSchedules) {
            const Answer answer = run_loopy(model, {}, {.schedule = schedule});
            EXPECT_TRUE(answer.converged);
            EXPECT_LE(graph::largest_difference(answer.marginals, expected.marginals), 1e-5);
            EXPECT_NEAR(*answer.log_z, *expected.log_z, 1e-3);
        }
    }
}

TEST(LoopyRun, RecognisesPottsEqualAndSparseTables) {
    graph::RandomModels make(1);
    const auto rule_for = [&](State states, const std::vector<double>& entries) {
        const FactorGraph model =
            torus(make, 3, 25, states, [&] { return Potential::table({states, states}, entries); });
        expect_sweeps_like_reference<LogSumExp>(model);
        const LoopyPlan plan(model);
        const Layout::FactorBlock& block = plan.layout(Schedule::flooding).factor_blocks.at(0);
        return std::pair(plan.catalog().rule(block.rule).kind, block.shared);
    };
    EXPECT_EQ(rule_for(2, {3, 1, 1, 3}).first, PotentialKind::potts);
    EXPECT_EQ(rule_for(3, {1, 2, 2, 2, 1, 2, 2, 2, 1}).first, PotentialKind::potts);
    EXPECT_EQ(rule_for(3, {1, 2, 2, 2, 1, 2, 2, 2, 5}), std::pair(PotentialKind::table, true));
    std::vector<double> band(16 * 16, 0);
    for (size_t x = 0; x < 16; ++x) band[x * 16 + x] = 1 + (band[x * 16 + (x + 1) % 16] = make.uniform());
    EXPECT_EQ(rule_for(16, band), std::pair(PotentialKind::sparse, true));
}

TEST(LoopyRun, NewValuesShareTheLayoutOnlyWhereItStillSuits) {
    graph::RandomModels make(1);
    const auto band = [&](size_t offset, size_t width) {
        std::vector<double> entries(16 * 16, 0);
        for (size_t i = 0; i < 16 * width; ++i)
            entries[i / width * 16 + (i / width + offset + i % width) % 16] = 1 + make.uniform();
        return Potential::table({16, 16}, entries);
    };
    // Each recipe has a layout of its own, and gives other values, zeros or windows for each `variant`.
    const auto model_of = [&](int recipe, size_t variant) {
        make.spread = variant == 0 ? 1.5 : 300;
        const Potential common = make.potential(PotentialKind::table, {16, 16}), narrow = band(variant, 2);
        return torus(make, 3, 25, 16, [&] {
            switch (recipe) {
                case 0:
                    return make.potential(PotentialKind::table, {16, 16});
                case 1:
                    return Potential(common);
                case 2:
                    return Potential::table(
                        {16, 16}, make.potential(PotentialKind::potts, {16, 16}).view().to_table(Scale::log),
                        Scale::log);
                case 3:
                    return Potential(narrow);
                case 4:
                    return band(variant, 2);
                case 5:
                    return band(variant, 3);
                default:
                    return Potential::truncated_linear(16, 1, 2.5 + 4 * variant);
            }
        });
    };
    for (int pair = 0; pair < 7 * 7; ++pair) {
        SCOPED_TRACE(pair);
        const BpOptions options{.schedule = kSchedules[pair % 3], .max_iter = 3};
        auto old_model = std::make_unique<FactorGraph>(model_of(pair / 7, 0));
        auto old_plan = std::make_unique<LoopyPlan>(*old_model, 1, Schedule::flooding);
        const FactorGraph model = model_of(pair % 7, 1);
        const LoopyPlan plan(model, 1, {}, old_plan.get());
        EXPECT_EQ(&plan.layout(Schedule::flooding) == &old_plan->layout(Schedule::flooding),
                  pair / 7 == pair % 7);
        old_plan.reset();
        old_model.reset();
        const Answer answer = LoopyRun(plan, Task::marginals, options).answer({}),
                     fresh = run_loopy(model, {}, options);
        EXPECT_EQ(graph::largest_difference(answer.marginals, fresh.marginals), 0);
        EXPECT_EQ(answer.log_z, fresh.log_z);
    }
}

TEST(LoopyRun, FindsEqualTablesAmongMoreThanItRemembers) {
    graph::RandomModels make(1);
    FactorGraph model;
    model.add_variables(2, 3);
    for (size_t pair = 0; pair < 20'000; ++pair) {
        const std::vector<double> entries = make.entries(9, Scale::linear);
        for (size_t copy = 0; copy < 2; ++copy) model.add_table(std::array{0U, 1U}, entries);
    }
    const Catalog catalog(model);
    size_t found = 0;
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        ASSERT_EQ(catalog.original(id) / 2, id / 2);
        found += catalog.original(id) != id ? 1 : 0;
    }
    EXPECT_GT(found, 19'990);
}

TEST(LoopyRun, HubKeepsEvidenceThatLaterEvidenceOverturns) {
    // The first and last children each give a ratio of 2^-3000, and those between give 2^6001.
    FactorGraph model;
    model.add_variables(12'002, 2);
    Evidence evidence;
    for (VariableId child = 1; child < model.variable_count(); ++child) {
        const bool outer = child <= 3000 || child > 9001;
        model.add_table(std::array{0U, child},
                        outer ? std::array{0.2, 0.8, 0.1, 0.9} : std::array{0.1, 0.9, 0.2, 0.8});
        evidence.observations.push_back({child, 0});
    }
    const Answer answer = run_loopy(model, evidence);
    EXPECT_NEAR(answer.marginals[0][1], 2.0 / 3, 1e-8);
    EXPECT_NEAR(*answer.log_z, 6000 * std::log(0.02) + std::log(0.3), 1e-6);
}

TEST(LoopyRun, WideConstraintsStayInRange) {
    constexpr VariableId kArity = 3000;
    std::vector<VariableId> scope(kArity);
    std::iota(scope.begin(), scope.end(), 0);
    const auto solve = [&](const Potential& potential) {
        FactorGraph model;
        model.add_variables(kArity, 2);
        model.add_factor(scope, potential);
        return run_loopy(model);
    };
    EXPECT_NEAR(*solve(Potential::parity(kArity)).log_z / std::log(2), kArity - 1, 1e-2);
    EXPECT_NEAR(solve(Potential::exactly_one(kArity)).marginals[5][1] * kArity, 1, 1e-6);
    EXPECT_NEAR(solve(Potential::logical_or(kArity - 1)).marginals[kArity - 1][1], 1, 1e-6);
}

FactorGraph frustrated_clique() {
    FactorGraph model;
    model.add_variables(6, 2);
    for (VariableId i = 0; i < 6; ++i) {
        model.add_table(std::array{i}, std::array{1.0, 1.1 + 0.02 * i});
        for (VariableId j = 0; j < i; ++j) model.add_factor(std::array{i, j}, Potential::potts(2, 1, 3));
    }
    return model;
}

TEST(LoopyRun, DampsByItselfUnlessTold) {
    const Answer undamped = run_loopy(frustrated_clique(), {}, {.damping = 0, .max_iter = 300});
    EXPECT_FALSE(undamped.converged);
    EXPECT_EQ(undamped.iterations, 300);
    const Answer automatic = run_loopy(frustrated_clique());
    EXPECT_TRUE(automatic.converged);
    const Answer sequential =
        run_loopy(frustrated_clique(), {}, {.schedule = Schedule::sequential, .damping = 0.5});
    EXPECT_LE(graph::largest_difference(automatic.marginals, sequential.marginals), 1e-4);
}

TEST(LoopyRun, StrongLoopsConvergeOnlyWhereFurtherSweepsStay) {
    size_t converged = 0;
    const auto check = [&](std::span<const VariableId> scopes, std::span<const double> logs) {
        FactorGraph model;
        model.add_variables(std::ranges::max(scopes) + 1, 2);
        model.add_tables(scopes, std::array{2U, 2U}, logs, Scale::log);
        const LoopyPlan plan(model);
        Messages messages(plan, Schedule::flooding, Reduction::sum, 1);
        messages.start({}, Precision::log);
        const Answer answer = LoopyRun(plan, Task::marginals, {.damping = 0, .max_iter = 300}).answer({});
        if (!answer.converged) return;
        ++converged;
        for (size_t sweep = 0; sweep < answer.iterations + 30; ++sweep) messages.sweep(0, 0);
        EXPECT_NEAR(messages.measure(), *answer.log_z, 1e-3);
    };
    // Here the residual dips to 1e-7 in sweep 6, while an entry that will overturn the beliefs is growing.
    const std::array scopes{0U, 1U, 1U, 2U, 2U, 0U, 0U, 3U, 1U, 3U};
    check(scopes, std::array<double, 20>{-12, -15, 15, -18, 3,  12,  0,   -12, 6, -12,
                                         -12, 27,  -3, 15,  27, -21, -24, 27,  9, -27});
    graph::RandomModels make(1);
    make.spread = 27;
    for (int trial = 0; trial < 300; ++trial) check(scopes, make.entries(20, Scale::log));
    EXPECT_GT(converged, 150);
}

TEST(LoopyRun, DefaultConvergesOnAnOscillatingLoopOfExtremeWeights) {
    FactorGraph model;
    model.add_variables(3, 2);
    model.add_tables(std::array{0U, 1U, 1U, 2U, 2U, 0U}, std::array{2U, 2U},
                     std::array<double, 12>{-20, -10, -60, 90, -40, 20, -50, -60, 0, 50, 90, -70},
                     Scale::log);
    const Answer answer = run_loopy(model);
    EXPECT_TRUE(answer.converged);
    EXPECT_NEAR(*answer.log_z, 90, 1e-4);  // The Bethe value: one of two tied modes of weight e^90.
}

TEST(LoopyRun, ConvergenceIsJudgedOnTheUndampedChange) {
    const auto first_residual = [](double damping) {
        return run_loopy(frustrated_clique(), {}, {.damping = damping, .max_iter = 1}).residuals.at(0);
    };
    EXPECT_EQ(first_residual(0.999), first_residual(0));
}

TEST(LoopyRun, ZeroToleranceRunsEverySweep) {
    FactorGraph model;
    model.add_variables(3, 2);
    model.add_factors(std::array{0U, 1U, 1U, 2U, 2U, 0U}, Potential::potts(2, 2, 1));
    EXPECT_EQ(run_loopy(model, {}, {.max_iter = 57, .tol = 0}).iterations, 57);
}

TEST(LoopyRun, WarmStartIsQuickerAndReachesTheSameBeliefs) {
    graph::RandomModels make(3);
    make.spread = 0.7;
    const FactorGraph model =
        torus(make, 10, 10, 3, [&] { return make.potential(PotentialKind::table, {3, 3}); });
    const LoopyPlan plan(model);
    for (const Schedule schedule : kSchedules) {
        LoopyRun run(plan, Task::marginals, {.schedule = schedule});
        run.answer({{{5, 0}}});
        const Evidence changed{{{5, 0}}, {{40, {1, 1, 1.001}}}};
        const Answer warm = run.answer(changed);
        const Answer cold = run_loopy(model, changed, {.schedule = schedule});
        EXPECT_LT(warm.iterations, cold.iterations);
        EXPECT_LE(graph::largest_difference(warm.marginals, cold.marginals), 1e-5);
    }
}

TEST(LoopyRun, WarmStartForgetsZerosOfEarlierEvidence) {
    FactorGraph model;
    model.add_variables(3, 2);
    model.add_factors(std::array{0U, 1U, 1U, 2U, 2U, 0U}, Potential::parity(2));
    const LoopyPlan plan(model);
    for (const Precision precision : kPrecisions) {
        LoopyRun run(plan, Task::marginals, {.precision = precision});
        EXPECT_THAT(run.answer({{{0, 1}}}).marginals[2], testing::ElementsAre(0, 1));
        EXPECT_THROW(run.answer({{{0, 1}, {1, 0}}}), ImpossibleEvidence);
        EXPECT_THAT(run.answer({{{0, 0}}}).marginals[2], testing::ElementsAre(1, 0));
        EXPECT_THAT(run.answer({}).marginals[2], testing::ElementsAre(0.5, 0.5));
    }
}

TEST(LoopyRun, MapRespectsHardConstraintsAndReportsItsTrueValue) {
    size_t optimal = 0, possible = 0;
    for (uint64_t seed = 0; seed < 200; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels make(seed);
        make.zero_share = 0.1;
        const FactorGraph model = make.loopy(7, 4);
        const Evidence evidence = make.evidence(model);
        const double optimum = *graph::brute_force(model, evidence).log_value;
        const BpOptions options{.schedule = kSchedules[seed % 3], .max_iter = 100};
        if (optimum == kLogZero) {
            EXPECT_THROW(run_loopy(model, evidence, options, Task::map), ImpossibleEvidence);
            continue;
        }
        const Answer answer = run_loopy(model, evidence, options, Task::map);
        EXPECT_GT(answer.log_value, kLogZero);
        EXPECT_EQ(answer.log_value,
                  model.log_value(answer.assignment) + evidence.log_value(answer.assignment));
        ++possible;
        optimal += *answer.log_value > optimum - 1e-9 ? 1 : 0;
    }
    EXPECT_GT(optimal, 0.9 * possible);
}

TEST(LoopyRun, ResidualScheduleOfALargeModelQueuesOnlyASmallSlowPart) {
    graph::RandomModels make(4);
    make.spread = 0.3;
    FactorGraph model = torus(make, 80, 80, 2, [&] { return make.potential(PotentialKind::table, {2, 2}); });
    ASSERT_GT(model.factor_count(), schedule::ResidualQueue::kNodesForRounds);
    const auto sweeps = [&](Schedule schedule) {
        const Answer answer = run_loopy(model, {}, {.schedule = schedule, .tol = 1e-7});
        EXPECT_TRUE(answer.converged);
        EXPECT_LE(graph::largest_difference(answer.marginals, run_loopy(model, {}, {.tol = 1e-9}).marginals),
                  1e-5);
        return answer.iterations;
    };
    EXPECT_LE(sweeps(Schedule::residual), sweeps(Schedule::sequential));

    const VariableId ring = model.add_variables(3, 2);
    model.add_table(std::array{ring}, std::array{1.0, 1.01});
    for (VariableId i = 0; i < 3; ++i)
        model.add_factor(std::array{ring + i, ring + (i + 1) % 3}, Potential::potts(2, 100, 1));
    EXPECT_LT(4 * sweeps(Schedule::residual), sweeps(Schedule::sequential));
}

TEST(LoopyRun, ThreadsDoNotChangeTheResult) {
    graph::RandomModels make(5);
    const FactorGraph model =
        torus(make, 100, 120, 12, [&] { return make.potential(PotentialKind::potts, {12, 12}); });
    const LoopyPlan plan(model), shared_out(model, 0, Schedule::flooding);
    ASSERT_GE(plan.layout(Schedule::flooding).all_variables.size(), 4);
    for (const Schedule schedule : {Schedule::flooding, Schedule::sequential}) {
        const Answer one =
            LoopyRun(plan, Task::marginals, {.schedule = schedule, .max_iter = 3, .threads = 1}).answer({});
        const Answer all =
            LoopyRun(shared_out, Task::marginals, {.schedule = schedule, .max_iter = 3, .threads = 0})
                .answer({});
        EXPECT_EQ(graph::largest_difference(one.marginals, all.marginals), 0);
        EXPECT_EQ(one.log_z, all.log_z);
    }
}

}  // namespace
}  // namespace cavity::loopy
