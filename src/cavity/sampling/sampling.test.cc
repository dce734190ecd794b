#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/sampling/annealing.h"
#include "cavity/sampling/blocks.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::sampling {
namespace {

Answer sampled_by(decltype(gibbs_sampling) method, const FactorGraph& model, const Evidence& evidence,
                  double seconds, const SamplerOptions& options = {.threads = 1}) {
    Budget budget(std::nullopt, seconds);
    return method(model, evidence, options, budget);
}

/// The errors in units of the standard errors: their root mean square, which should be about 1, and the
/// largest.
std::pair<double, double> scores(const Answer& answer, const Answer& truth) {
    double squares = 0, largest = 0;
    for (size_t i = 0; i < truth.marginals.values.size(); ++i) {
        const double error = std::abs(answer.marginals.values[i] - truth.marginals.values[i]);
        const double score = error / (answer.standard_errors.values[i] + 1e-9);
        squares += score * score;
        largest = std::isnan(score) ? HUGE_VAL : std::max(largest, score);
    }
    return {std::sqrt(squares / truth.marginals.values.size()), largest};
}

tables::ScaledTables logarithms_of(const SampledModel& model) {
    const ProgressCallback silent;
    Budget budget = Budget::all_or_nothing(silent);
    tables::ScaledTables tables(model.reduced);
    tables.write(Scale::log, budget);
    return tables;
}

void draw_without_resampling(const WeightedBuckets& buckets, RandomStream& random, DrawBatch& batch) {
    start_draws(buckets, batch);
    extend_draws(buckets, 0, buckets.layout.turns(), random, batch);
}

Answer annealing(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                 Budget& budget) {
    return anneal_populations(SampledModel(model, evidence, options), budget);
}

/// A small loopy model with its evidence and its true answer. Every fourth has extreme weights.
struct RandomCase {
    RandomCase(uint64_t seed, double zero_share, size_t variables = 7, size_t extra_factors = 3)
        : is_extreme(seed % 4 == 0) {
        graph::RandomModels random(seed);
        random.zero_share = zero_share;
        random.spread = is_extreme ? 700 : 1.5;
        model = random.loopy(variables, extra_factors);
        evidence = random.evidence(model);
        truth = graph::brute_force(model, evidence);
    }

    bool is_extreme;
    FactorGraph model;
    Evidence evidence;
    Answer truth;
};

TEST(WeightedBuckets, BoundEveryRandomModelAndEveryWeight) {
    size_t loose = 0;
    for (uint64_t seed = 0; seed < 120; ++seed) {
        const auto [is_extreme, model, evidence, truth] = RandomCase(seed, seed % 3 == 0 ? 0.1 : 0, 8, 9);
        const double log_z = *truth.log_z;
        if (log_z == kLogZero) continue;
        const SampledModel sampled(model, evidence, {});
        Budget budget(std::nullopt, 3e-4);
        const tables::ScaledTables tables = logarithms_of(sampled);
        const auto order = sampled.graph.breadth_first(0, false);
        const WeightedBuckets buckets({sampled.reduced, order, seed % 5 == 0 ? 1e6 : 4}, tables, 1, budget);
        EXPECT_GE(buckets.least_log_bound(), log_z - 1e-9) << seed;
        if (buckets.layout.splits() == 0) {
            EXPECT_NEAR(buckets.log_bound(), log_z, 1e-9) << seed;
        }
        loose += buckets.least_log_bound() > log_z + 1e-6;
        DrawBatch draws;
        RandomStream stream(seed, 0);
        draw_without_resampling(buckets, stream, draws);
        for (const double log_weight : draws.log_weights)
            EXPECT_LE(log_weight, buckets.log_bound() + 1e-9) << seed;
    }
    EXPECT_GT(loose, 10);
}

TEST(Importance, StandardErrorsAreHonestOnEveryTarget) {
    const FactorGraph model = exact::grid_model(9, 9, 3, 1, 1.5);
    const Evidence evidence{{{4, 2}}, {{7, {0.1, 0, 2}}}};
    const Answer truth = exact_answer(model, evidence, {});
    on_every_target([&] {
        const Answer answer = sampled_by(importance_sampling, model, evidence, 0.015);
        ASSERT_TRUE(answer.converged);
        EXPECT_GT(*answer.log_z_upper, *truth.log_z + 0.1);
        EXPECT_LT(*answer.log_z_lower, *truth.log_z);
        EXPECT_NEAR(*answer.log_z, *truth.log_z, 4 * *answer.log_z_standard_error);
        const auto [typical, largest] = scores(answer, truth);
        EXPECT_NEAR(typical, 1, 0.3);
        EXPECT_LT(largest, 5);
    });
}

TEST(Importance, ResamplingKeepsALongModelsWeightsEven) {
    const FactorGraph model = exact::grid_model(7, 120, 2, 1, 3);
    const Evidence none;
    const SampledModel sampled(model, none, {});
    Budget budget(std::nullopt, 0.01);
    const tables::ScaledTables tables = logarithms_of(sampled);
    const WeightedBuckets buckets({sampled.reduced, sampled.graph.breadth_first(0, false), 16}, tables, 1,
                                  budget);
    std::vector<DrawBatch> batches(4);
    RandomStream random(0, 0);
    graph::WeightedMeans plain(0), resampled(0);
    const auto add_to = [&](graph::WeightedMeans& means) {
        for (const DrawBatch& batch : batches) {
            means.make_room_for(std::ranges::max(batch.log_weights));
            for (const double log_weight : batch.log_weights) means.add_draw(log_weight);
        }
    };
    for (size_t i = 0; i < 6; ++i) {
        for (DrawBatch& batch : batches) draw_without_resampling(buckets, random, batch);
        add_to(plain);
        draw_with_resampling(buckets, random, batches);
        add_to(resampled);
    }
    EXPECT_GT(resampled.effective_draws(), 10 * plain.effective_draws());
    EXPECT_NEAR(resampled.log_total() - std::log(resampled.draws()),
                *exact_answer(model, none, {Task::log_z}).log_z, 1);
}

TEST(Importance, TakesHugeNegativeLogarithmsForWhatTheyAre) {
    FactorGraph model = exact::grid_model(8, 8, 2, 3);
    for (VariableId i = 0; i < 40; i += 3)
        model.add_table(std::array{i, i + 17}, std::array{0.0, -1e30, 0.5, 0.0}, Scale::log);
    const Answer truth = exact_answer(model, {}, {});
    const Answer answer = sampled_by(importance_sampling, model, {}, 0.01);
    EXPECT_GE(*answer.log_z_upper, *truth.log_z);
    EXPECT_LT(scores(answer, truth).second, 5);
}

TEST(Importance, AHeldAssignmentIsTheFirstDrawOnEveryTarget) {
    const FactorGraph model = exact::grid_model(7, 20, 3, 1, 3);
    const Evidence none;
    const SampledModel sampled(model, none, {});
    Budget budget(std::nullopt, 0.002);
    const tables::ScaledTables tables = logarithms_of(sampled);
    const WeightedBuckets buckets({sampled.reduced, sampled.graph.breadth_first(0, false), 27}, tables, 1,
                                  budget);
    on_every_target([&] {
        RandomStream random(0, 0);
        std::vector<State> held(sampled.size()), first(sampled.size());
        for (State& state : held) state = random.below(3);
        std::vector<DrawBatch> batches(2);
        draw_with_resampling(buckets, random, batches, held);
        batches[0].read(0, first);
        EXPECT_EQ(first, held);
    });
}

TEST(Witnesses, FindTheWeightOfAModeThatASamplerNeverReaches) {
    FactorGraph model;
    model.add_variables(10, 2);
    for (VariableId a = 0; a < 10; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, Potential::potts(2, 5, 1));
    }
    model.add_table({{0}}, {{0.8, 0.2}});
    const Evidence none;
    const SampledModel sampled(model, none, {.threads = 1});
    Budget budget(std::nullopt, 0.03);
    const tables::ScaledTables tables = logarithms_of(sampled);
    const double log_z = 45 * std::log(5);
    const auto weigh = [&](std::span<const State> states, RandomStream&, std::vector<DrawBatch>&) {
        return states[0] == 1 ? log_z + 30 : log_z;
    };
    Witnesses witnesses(sampled, tables, 1e7, 0);
    witnesses.search(log_z, 1, weigh, budget);
    const Populations::Missed missed = witnesses.missed(log_z);
    EXPECT_NEAR(std::exp(missed.log_weight - log_z), 0.2, 0.08);
    EXPECT_NEAR(missed.share_of_witnesses, 0.2, 0.08);
    EXPECT_NEAR(missed.frequencies.back(), 1, 0.01);
    EXPECT_EQ(witnesses.missed(log_z + 30).log_weight, kLogZero);
}

TEST(Witnesses, ComeFromASearchWhereHardZerosDefeatAnnealing) {
    FactorGraph model;
    model.add_variables(300, 2);
    for (VariableId i = 1; i < 300; ++i) model.add_factor(std::array{i - 1, i}, Potential::potts(2, 1, 0));
    const Evidence none;
    const SampledModel sampled(model, none, {.threads = 1});
    Budget budget(std::nullopt, 0.03);
    const tables::ScaledTables tables = logarithms_of(sampled);
    const auto weigh = [](std::span<const State> states, RandomStream&, std::vector<DrawBatch>&) {
        return 30.0 * states[0];
    };
    Witnesses witnesses(sampled, tables, 1e7, 0);
    witnesses.search(0, 1, weigh, budget);
    EXPECT_NEAR(witnesses.missed(0).share_of_witnesses, 0.5, 0.3);
    EXPECT_EQ(witnesses.missed(0).log_weight, kLogZero);
}

TEST(Gibbs, StandardErrorsAreHonest) {
    const FactorGraph model = exact::grid_model(8, 8, 3, 2);
    const Answer answer = sampled_by(gibbs_sampling, model, {}, 0.06);
    EXPECT_TRUE(answer.converged && *answer.r_hat < kLargestAgreeingRHat);
    const auto [typical, largest] = scores(answer, exact_answer(model, {}, {}));
    EXPECT_NEAR(typical, 1, 0.35);
    EXPECT_LT(largest, 6);
}

TEST(Gibbs, MatchesBruteForceWithZerosAndExtremeWeights) {
    for (uint64_t seed = 0; seed < 40; ++seed) {
        const auto [is_extreme, model, evidence, truth] = RandomCase(seed, 0.08);
        if (*truth.log_z == kLogZero) {
            EXPECT_THROW(sampled_by(gibbs_sampling, model, evidence, 2e-3), InputError) << seed;
            continue;
        }
        const Answer answer = sampled_by(gibbs_sampling, model, evidence, 2e-3);
        EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals), 0.05) << seed;
        for (size_t i = 0; i < truth.marginals.values.size(); ++i) {
            if (truth.marginals.values[i] == 0 && !is_extreme) {
                EXPECT_EQ(answer.marginals.values[i], 0) << seed;
            }
        }
    }
}

TEST(Gibbs, LeavesItsStartsOutHoweverShortTheRun) {
    FactorGraph model;
    model.add_variable(2);
    model.add_table({{0}}, {{0.8, 0.2}});
    const Evidence none;
    const SampledModel sampled(model, none, {.threads = 1});
    size_t long_enough = 0;
    for (size_t steps = 1; steps < 40; ++steps) {
        Budget budget(std::nullopt, 1e-5 * steps);
        const Answer answer = run_gibbs_chains(sampled, std::vector(16, std::vector<State>{0}), budget);
        EXPECT_EQ(answer.converged, answer.iterations >= 50);
        if (answer.iterations <= 8) continue;
        ++long_enough;
        EXPECT_GE(answer.standard_errors[0][1], 1.0 / 16 / (answer.iterations + 64));
        EXPECT_NEAR(answer.marginals[0][1], 0.2, 1e-12) << steps;
    }
    EXPECT_GT(long_enough, 10);
}

TEST(Gibbs, BoundsLogZWhereAWeightIsSubnormal) {
    FactorGraph model;
    model.add_variable(2);
    model.add_table({{0}}, {{0, -744.8}}, Scale::log);
    model.add_table({{0}}, {{-2000, 0}}, Scale::log);
    const Evidence none;
    Budget budget(std::nullopt, 0);
    const Answer answer =
        run_gibbs_chains(SampledModel(model, none, {}), std::vector(16, std::vector<State>{1}), budget);
    EXPECT_NEAR(*answer.log_z_lower, -744.8, 1e-8);
}

TEST(Gibbs, SaysWhenItsChainsDisagree) {
    FactorGraph model;
    model.add_variables(30, 2);
    for (VariableId a = 0; a < 30; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, Potential::potts(2, 3, 1));
    }
    const Answer answer = sampled_by(gibbs_sampling, model, {}, 0.02);
    EXPECT_FALSE(answer.converged);
    EXPECT_GT(*answer.r_hat, 2);
}

TEST(Gibbs, SaysWhenAllItsChainsMissALightMode) {
    // Eight variables are all 0 or, with a chance of 5%, all 1, and no block holds enough of them to change
    // that.
    FactorGraph model;
    model.add_variables(8, 2);
    for (VariableId a = 0; a < 8; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, Potential::potts(2, 1, 0));
    }
    model.add_table({{0}}, {{0.95, 0.05}});
    size_t missed = 0;
    for (uint64_t seed = 0; seed < 10; ++seed) {
        const Answer answer = sampled_by(gibbs_sampling, model, {}, 0.015, {.seed = seed, .threads = 1});
        if (answer.marginals[0][1] > 0) continue;
        ++missed;
        EXPECT_FALSE(answer.converged);
        EXPECT_GT(answer.standard_errors[0][1], 0.02);
    }
    EXPECT_GT(missed, 0);
}

TEST(Annealing, WeighsModesThatNoChainCrossesOnEveryTarget) {
    FactorGraph model;
    model.add_variables(14, 2);
    for (VariableId a = 0; a < 14; ++a) {
        for (VariableId b = 0; b < a; ++b) model.add_factor(std::array{a, b}, Potential::potts(2, 5, 1));
    }
    model.add_table({{3}}, {{0.25, 0.75}});
    on_every_target([&] {
        const Answer answer = sampled_by(annealing, model, {}, 0.06);
        ASSERT_TRUE(answer.converged);
        EXPECT_LT(answer.standard_errors[0][1], 0.02);
        EXPECT_NEAR(answer.marginals[0][1], 0.75, 4 * answer.standard_errors[0][1]);
        EXPECT_NEAR(*answer.log_z, 91 * std::log(5), 4 * *answer.log_z_standard_error);
    });
}

TEST(Annealing, MatchesBruteForceWithZerosAndExtremeWeights) {
    size_t converged = 0;
    for (uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        const auto [is_extreme, model, evidence, truth] = RandomCase(seed, 0.03);
        if (*truth.log_z == kLogZero) continue;
        try {
            const Answer answer = sampled_by(annealing, model, evidence, 0.01);
            EXPECT_LE(answer.log_z_lower.value_or(kLogZero), *truth.log_z);
            if (!answer.converged) continue;
            ++converged;
            EXPECT_NEAR(*answer.log_z, *truth.log_z, 5 * *answer.log_z_standard_error + 1e-9);
            EXPECT_LT(scores(answer, truth).second, 6);
        } catch (const LimitError&) {
            EXPECT_TRUE(is_extreme);
        }
    }
    EXPECT_GT(converged, 15);
}

TEST(Samplers, RepeatWithAnyThreadsAndDifferBySeed) {
    const FactorGraph model = exact::grid_model(8, 8, 3, 2);
    for (const auto method : {importance_sampling, gibbs_sampling}) {
        const auto marginals = [&](uint64_t seed, size_t threads) {
            return sampled_by(method, model, {}, 0.01, {.seed = seed, .threads = threads}).marginals.values;
        };
        EXPECT_EQ(marginals(1, 1), marginals(1, 2));
        EXPECT_NE(marginals(1, 1), marginals(2, 1));
        EXPECT_REFUSED(sampled_by(method, model, {}, 0.01, {.task = Task::map}), "gives marginals");
        EXPECT_REFUSED(sampled_by(method, model, {}, 0.01, {.memory_limit = 2000}), "memory");
    }
}

TEST(Blocks, KeepTheirCliquesSmallAndCoverADenseModel) {
    FactorGraph model;
    exact::add_complete_graph(model, 20);
    exact::add_grid(model, 10, 10, 2, 1);
    const Evidence none;
    const SampledModel sampled(model, none, {});
    BlockMaker maker(sampled, 0);
    Budget budget(std::nullopt, 1);
    for (size_t sweep = 0; sweep < 8; ++sweep) {
        const junction::ModelPart block = std::move(maker.sweep(32, budget).at(0));
        EXPECT_GT(block.variables.size(), 75);
        for (size_t clique = 0; clique < block.tree.size(); ++clique)
            EXPECT_LE(block.tree.shape(clique).size(), 5);
    }
    EXPECT_TRUE(maker.has_covered_all());
}

}  // namespace
}  // namespace cavity::sampling
