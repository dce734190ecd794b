#include "cavity/infer/anytime.h"

#include "cavity/base/testing.test.h"
#include "cavity/exact/test_models.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/infer/candidates.h"
#include "cavity/infer/likeliest.h"
#include "cavity/io/model_file.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::inference {
namespace {

InferOptions on_a_budget(Task task, double work, size_t bytes) {
    InferOptions options;
    options.task = task;
    options.work_limit = work;
    options.memory_limit = ByteCount{bytes};
    return options;
}

/// Passes over the exact methods.
Answer approximated(const FactorGraph& model, const Evidence& evidence, const InferOptions& options) {
    Budget budget = options.budget();
    return (options.task == Task::map ? likeliest : estimate)(model, evidence, options, budget);
}

TEST(Anytime, BeatsBpOnAFrustratedGridAndRepeats) {
    const FactorGraph model = exact::grid_model(13, 13, 2, 4, 4);
    const Answer truth = infer(model);
    InferOptions options = on_a_budget(Task::marginals, 0.05, 400 << 10);
    const Answer answer = approximated(model, {}, options);
    EXPECT_LE(*answer.log_z_lower, *truth.log_z);
    EXPECT_GE(*answer.log_z_upper, *truth.log_z);
    EXPECT_NEAR(*answer.log_z, *truth.log_z, 0.1);
    options.threads = 1;
    EXPECT_EQ(approximated(model, {}, options).marginals.values, answer.marginals.values);
    options.method = Method::bp;
    EXPECT_LT(graph::largest_difference(answer.marginals, truth.marginals),
              graph::largest_difference(infer(model, {}, options).marginals, truth.marginals) / 4);
}

TEST(Anytime, SamplersKeepAWorkLimitOnAWideGraph) {
    constexpr VariableId kVariables = 4000;
    graph::RandomModels random(1);
    FactorGraph model;
    model.add_variables(kVariables, 2);
    for (VariableId edge = 0; edge < 3 * kVariables; ++edge) {
        const VariableId a = edge % kVariables, b = (a + 1 + random.below(kVariables - 1)) % kVariables;
        model.add_table(std::array{a, b}, std::array{9.0, 1.0, 2.0, 7.0});
    }
    for (const auto sample : {sampling::importance_sampling, sampling::gibbs_sampling}) {
        Budget budget(std::nullopt, 0.1);
        sample(model, {}, {}, budget);
        EXPECT_LT(budget.seconds_spent(), 0.12);
    }
}

TEST(Anytime, ImportanceSamplingRefusesATimeLimitThatItCannotKeep) {
    const FactorGraph model = exact::grid_model(60, 60, 2, 1);
    Budget timed(1e-3, HUGE_VAL), counted(std::nullopt, 1e-3);
    EXPECT_REFUSED(sampling::importance_sampling(model, {}, {}, timed),
                   "the first importance samples take about");
    EXPECT_EQ(sampling::importance_sampling(model, {}, {}, counted).iterations, 1);
}

TEST(Anytime, BpInLogarithmsGetsFewerSweepsForTheSameWork) {
    const FactorGraph model = exact::grid_model(13, 13, 2, 4, 4);
    InferOptions options = on_a_budget(Task::marginals, 0.002, 0);
    options.method = Method::bp;
    options.tol = 0;
    const size_t narrow_sweeps = infer(model, {}, options).iterations;
    options.precision = Precision::log;
    EXPECT_LT(2 * infer(model, {}, options).iterations, narrow_sweeps);
}

TEST(Anytime, GivesFactorBeliefsFromLargerRegions) {
    const FactorGraph model = exact::grid_model(13, 13, 2, 4, 2);
    InferOptions options;
    options.factor_beliefs = true;
    const Answer truth = infer(model, {}, options);
    options.work_limit = 0.1;
    options.memory_limit = ByteCount{400 << 10};
    const Answer answer = infer(model, {}, options);
    EXPECT_TRUE(answer.method == Method::gbp && !answer.exact);
    EXPECT_NEAR(answer.free_energy->entropy - answer.free_energy->energy, *answer.log_z, 1e-4);
    options.method = Method::bp;
    EXPECT_LT(graph::largest_difference(answer.factor_beliefs, truth.factor_beliefs),
              graph::largest_difference(infer(model, {}, options).factor_beliefs, truth.factor_beliefs));
}

TEST(Anytime, BoundsHoldOnRandomModels) {
    for (uint64_t seed = 0; seed < 24; ++seed) {
        graph::RandomModels random(seed);
        random.zero_share = seed % 2 * 0.05;
        random.spread = seed % 3 == 0 ? 40 : 2;
        const FactorGraph model = random.loopy(8, 8);
        const Evidence evidence = random.evidence(model);
        const Answer truth = graph::brute_force(model, evidence);
        if (*truth.log_z == kLogZero) continue;
        const Answer sum = approximated(model, evidence, on_a_budget(Task::log_z, 0.004, 1 << 20));
        EXPECT_LE(sum.log_z_lower.value_or(*sum.log_z), *truth.log_z + 1e-9) << seed;
        EXPECT_GE(sum.log_z_upper.value_or(*sum.log_z), *truth.log_z - 1e-9) << seed;
        const Answer map = approximated(model, evidence, on_a_budget(Task::map, 0.004, 1 << 20));
        EXPECT_NEAR(*map.log_value, *truth.log_value, 1e-9) << seed;
        EXPECT_GE(*map.log_value_upper, *truth.log_value) << seed;
    }
}

TEST(Anytime, LeavesALargeModelToBpUnlessGivenTheTime) {
    const FactorGraph model = exact::grid_model(80, 80, 2, 1);
    const Answer answer = infer(model);
    EXPECT_TRUE(answer.method == Method::bp && answer.converged && !answer.log_z_upper);
    EXPECT_EQ(forecast_beyond_one_tree(model, {}, {}), Method::bp);
    EXPECT_EQ(forecast_beyond_one_tree(model, {}, on_a_budget(Task::marginals, 10, 1 << 30)),
              Method::automatic);
}

TEST(Anytime, CountsThePlansOfALogisticsProblem) {
    REQUIRE_SHARED_DATA();
    const FactorGraph model = load_model(shared_data("pgm/map/logistics.a.cnf.uai.gz"));
    const Answer answer = infer(model, {}, on_a_budget(Task::log_z, 3, 1 << 30));
    EXPECT_NEAR(*answer.log_z / std::log(10), 14.577, 0.5);
}

TEST(Anytime, GivesOnlyBoundsWhereNoEstimateHasSupport) {
    REQUIRE_SHARED_DATA();
    const FactorGraph model = load_model(shared_data("pgm/map/log-3.cnf.uai.gz"));
    for (const double seconds : {0.05, 0.4}) {
        const Answer answer = infer(model, {}, on_a_budget(Task::log_z, seconds, 1 << 30));
        EXPECT_TRUE(std::isnan(*answer.log_z) && !answer.converged) << *answer.log_z;
        EXPECT_GT(*answer.log_z_upper / std::log(10), 11.447);
    }
}

TEST(Anytime, AWorkLimitCountsWhatASweepOfBpCosts) {
    const auto sweeps_on = [](const FactorGraph& model) {
        InferOptions options = on_a_budget(Task::map, 0.001, 1 << 30);
        options.method = Method::bp;
        options.tol = 0;
        return infer(model, {}, options).iterations;
    };
    EXPECT_GT(sweeps_on(exact::grid_model(3, 3, 2, 1)), 20 * sweeps_on(exact::grid_model(3, 3, 100, 1)));

    FactorGraph gates;
    gates.add_variables(50, 2);
    std::vector<VariableId> scope(50);
    std::iota(scope.begin(), scope.end(), 0);
    for (const double p : {0.2, 0.4}) gates.add_factor(scope, Potential::noisy_or(std::vector(49, p), 0.01));
    EXPECT_LT(sweeps_on(gates), 10);
}

TEST(Infer, AQuickProofSparesASlowTreeOnlyWhereItCloses) {
    FactorGraph attractive;
    attractive.add_variables(25, 2);
    graph::RandomModels random(1);
    for (VariableId a = 0; a < 25; ++a) {
        attractive.add_table(std::array{a}, random.entries(2, Scale::linear));
        for (VariableId b = 0; b < a; ++b)
            attractive.add_factor(std::array{b, a}, Potential::potts(2, 1.05, 1));
    }
    FactorGraph frustrated;
    exact::add_complete_graph(frustrated, 25);
    for (const FactorGraph* model : {&attractive, &frustrated}) {
        const Evidence evidence{.likelihoods = {{3, {0.1, 0.7}}}};
        InferOptions options;
        options.task = Task::map;
        const Answer answer = infer(*model, evidence, options);
        EXPECT_TRUE(answer.exact);
        EXPECT_EQ(answer.details.starts_with("a minimum cut"), model == &attractive);
        options.method = Method::exact;
        const Answer tree = infer(*model, evidence, options);
        EXPECT_EQ(tree.details, "");
        EXPECT_EQ(answer.assignment, tree.assignment);
        EXPECT_EQ(answer.log_value, tree.log_value);
    }
}

TEST(Infer, ABayesianNetworkWithoutEvidenceHasALogZOfZero) {
    for (uint64_t seed = 0; seed < 20; ++seed) {
        graph::RandomModels random(seed);
        FactorGraph model;
        model.add_variables(30, 2);
        for (VariableId child = 0; child < 30; ++child) {
            std::vector<VariableId> parents;
            for (VariableId back = 1; back <= std::min<VariableId>(child, 1 + seed % 2); ++back)
                parents.push_back(child - back);
            std::vector<double> rows;
            while (rows.size() < size_t{2} << parents.size()) {
                const double p = random.below(100) / 100.0;
                rows.insert(rows.end(), {p, 1 - p});
            }
            model.add_conditional(child, parents, rows);
        }
        EXPECT_EQ(infer(model).log_z, 0) << seed;
    }
}

Answer one_coin(Method method, double p, bool converged, double error = 0) {
    Answer answer{.method = method, .converged = converged, .log_z = 0};
    answer.marginals.push_back(std::array{p, 1 - p});
    if (error > 0) answer.standard_errors.push_back(std::array{error, error});
    if (method == Method::gibbs) answer.r_hat = converged ? 1 : 3;
    return answer;
}

TEST(Candidates, AnEstimateNeedsSupport) {
    const Answer lost{.residuals = {0.3}, .log_z = 90}, bound{.log_z = 2, .log_z_lower = 2};
    const auto sampled = [](double error) {
        return Answer{
            .method = Method::importance, .log_z = 30, .log_z_standard_error = error, .effective_samples = 2};
    };
    EXPECT_EQ(Candidates({.bp = lost, .mean_field = bound}).choose().log_z, 90);
    EXPECT_EQ(Candidates({.bp = lost, .constrained = sampled(0.3), .has_zeros = true}).choose().log_z, 30);
    for (Candidates found :
         {Candidates{.bp = lost, .mean_field = bound, .has_zeros = true},
          Candidates{.bp = lost, .mean_field = bound, .constrained = sampled(1), .has_zeros = true},
          Candidates{.bp = {.converged = true, .log_z = -5}, .mean_field = bound}}) {
        const Answer answer = std::move(found).choose();
        EXPECT_TRUE(std::isnan(*answer.log_z) && !answer.converged && answer.log_z_lower == 2);
    }
}

TEST(Candidates, MessagePassingWinsOnlyWithinTheSamplersNoise) {
    const auto choice = [](double bp, double gbp, const Answer& gibbs) {
        return Candidates{
            .bp = one_coin(Method::bp, bp, true), .gbp = one_coin(Method::gbp, gbp, true), .gibbs = gibbs}
            .choose();
    };
    const Answer agreeing = one_coin(Method::gibbs, 0.5, true, 0.01);
    EXPECT_EQ(choice(0.6, 0.505, agreeing).method, Method::gbp);
    EXPECT_EQ(choice(0.505, 0.6, agreeing).method, Method::bp);
    EXPECT_EQ(choice(0.6, 0.55, agreeing).method, Method::gibbs);
    const Answer unchecked = choice(0.9, 0.55, one_coin(Method::gibbs, 0.5, false, 0.1));
    EXPECT_EQ(unchecked.method, Method::gbp);
    EXPECT_THAT(unchecked.details, testing::HasSubstr("chains disagreed"));
}

}  // namespace
}  // namespace cavity::inference
