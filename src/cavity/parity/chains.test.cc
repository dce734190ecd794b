#include "cavity/parity/chains.h"

#include "cavity/cuda/gpu.test.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::parity {
namespace {

using cuda::OnGpu;

TEST(TannerGraph, ChecksThatShareAVariableRunInTheOrderOfTheirLevels) {
    std::mt19937 random(1);
    for (const size_t weight : {3, 12, 300}) {
        const TannerGraph graph(random_binary_matrix(random, 200, 150, weight));
        std::vector<int64_t> last_level(graph.variable_count(), -1);
        size_t edges = 0;
        for (const uint32_t check : graph.check_order()) {
            for (const uint32_t v : graph.variables_of(check)) {
                EXPECT_LT(std::exchange(last_level[v], graph.levels()[check]), graph.levels()[check]);
                ++edges;
            }
        }
        EXPECT_EQ(edges, graph.edge_count());
    }
}

/// All that a listener learns of a job.
struct Hearing {
    std::vector<Support> solutions;
    uint32_t counted = 0, sweeps = 0;
    std::vector<float> beliefs;  ///< Those of each chain, and then its trends.
};

struct RandomJobs {
    RandomJobs(size_t checks, size_t variables, size_t weight, size_t count)
        : graph(random_binary_matrix(random, checks, variables, weight)), syndromes(count), changes(count) {
        for (size_t v = 0; v < variables; ++v)
            priors.push_back(v % 97 == 5 ? INFINITY : 2 + random() % 40 / 8.0F);
        for (size_t j = 0; j < count; ++j) {
            const double errors = 1 + j % 5 * std::min<size_t>(checks, 400) / 30.0;
            syndromes[j] = graph.matrix().times(random_support(random, variables, errors / variables));
            for (const uint32_t v : random_support(random, variables, j % 2 * 0.05))
                changes[j].push_back({v, random() % 9 / 2.0F});
            jobs.push_back({syndromes[j], changes[j], static_cast<uint32_t>(j % 4)});
        }
    }

    /// The listener takes only the solutions whose first variable is odd, or that have none.
    std::vector<Hearing> run(Device device, const SweepRule& rule, const ChainPlan& plan) const {
        std::vector<Hearing> hearings(jobs.size());
        const auto hear = [&](size_t job, std::span<const uint32_t> heard) {
            Support& solution = hearings[job].solutions.emplace_back(heard.begin(), heard.end());
            const bool counts = solution.empty() || solution.front() % 2 == 1;
            hearings[job].counted += counts;
            return counts;
        };
        const auto finish = [&](size_t job, uint32_t sweeps, ChainEnds& ends) {
            Hearing& hearing = hearings[job];
            hearing.sweeps = sweeps;
            const bool is_finished = hearing.counted > 0 && hearing.counted == jobs[job].solutions;
            if (is_finished && plan.kept != KeptBeliefs::of_all_jobs) return;
            std::vector<float> llrs(priors.size());
            for (uint32_t chain = 0; chain < plan.chains; ++chain) {
                ends.read_beliefs(chain, llrs);
                hearing.beliefs.insert(hearing.beliefs.end(), llrs.begin(), llrs.end());
                if (rule.trend_decay > 0) ends.read_trends(chain, llrs);
                hearing.beliefs.insert(hearing.beliefs.end(), llrs.begin(), llrs.end());
            }
        };
        make_chain_runner(device, graph, priors, rule)->run(plan, jobs, {hear, finish, [] {}});
        return hearings;
    }

    void expect_same_on_both(const SweepRule& rule, const ChainPlan& plan, float tolerance = 0) const {
        const std::vector<Hearing> expected = run(Device::cpu, rule, plan),
                                   found = run(Device::cuda, rule, plan);
        for (size_t j = 0; j < jobs.size(); ++j) {
            ASSERT_EQ(found[j].solutions, expected[j].solutions) << "job " << j;
            ASSERT_EQ(found[j].sweeps, expected[j].sweeps) << "job " << j;
            ASSERT_EQ(found[j].beliefs.size(), expected[j].beliefs.size());
            for (size_t i = 0; i < found[j].beliefs.size(); ++i) {
                const float llr = expected[j].beliefs[i];
                if (found[j].beliefs[i] == llr) continue;
                ASSERT_NEAR(found[j].beliefs[i], llr, tolerance * (1 + std::abs(llr)))
                    << "job " << j << ", " << i;
            }
        }
    }

    std::mt19937 random{2};
    TannerGraph graph;
    std::vector<float> priors;
    std::vector<Support> syndromes;
    std::vector<std::vector<PriorChange>> changes;
    std::vector<ChainJob> jobs;
};

constexpr SweepRule kRelayRule{.type = LlrType::int8, .units_per_nat = 3, .max_message = 24, .memory = true};

ChainPlan plan_of(uint32_t chains, uint32_t sweeps) {
    return {chains,
            sweeps,
            4,
            {-0.3F, 0.9F, 7},
            chains == 1 ? KeptBeliefs::of_all_jobs : KeptBeliefs::of_unfinished_jobs};
}

TEST_F(OnGpu, Int8ChainsAreThoseOfTheProcessor) {
    // The checks' degrees are about 1, 7, 25 and 500.
    for (const auto& [checks, variables] : {std::pair(90, 30), {150, 400}, {60, 600}, {6, 1500}}) {
        SCOPED_TRACE(checks);
        const RandomJobs problem(checks, variables, 4, 24);
        for (const uint32_t chains : {1, 3, 16}) problem.expect_same_on_both(kRelayRule, plan_of(chains, 14));
        SweepRule rule = kRelayRule;
        rule.scaling = 0.7;
        rule.max_message = 100;
        problem.expect_same_on_both(rule, plan_of(2, 14));
        rule.schedule = SweepSchedule::flooding;
        problem.expect_same_on_both(rule, plan_of(2, 14));
    }
}

TEST_F(OnGpu, ChainsRunBeyondSharedMemory) {
    RandomJobs(5000, 25000, 4, 6).expect_same_on_both(kRelayRule, plan_of(2, 5));
    RandomJobs(30000, 70000, 3, 3).expect_same_on_both(kRelayRule, plan_of(1, 3));
}

TEST_F(OnGpu, FloatChainsAgreeWithTheProcessorToRounding) {
    RandomJobs problem(120, 500, 4, 20);
    // Beliefs that tie at zero would fall either way.
    for (float& prior : problem.priors) prior += problem.random() % 1000 * 1e-3F;
    for (auto& changes : problem.changes) {
        for (PriorChange& change : changes) change.llr += 0.1F + problem.random() % 1000 * 1e-3F;
    }
    for (const SweepSchedule schedule : {SweepSchedule::layered, SweepSchedule::flooding}) {
        problem.expect_same_on_both({.schedule = schedule, .scaling = 0.8, .memory = true}, plan_of(2, 5),
                                    1e-3);
        for (const float limit : {80.0F, 1000.0F}) {
            problem.expect_same_on_both({.check_rule = CheckRule::sum_product,
                                         .schedule = schedule,
                                         .max_message = limit,
                                         .trend_decay = 0.9},
                                        plan_of(1, 4), 1e-3);
        }
    }
}

TEST_F(OnGpu, AnEndlessChainCanBeCancelled) {
    const TannerGraph graph(matrix_of_columns(2, {{0, 1}}));
    const std::vector<float> priors = {1};
    const Support syndrome = {0};
    const ChainJob job{syndrome, {}, 1};
    const auto hear = [](size_t, std::span<const uint32_t>) { return true; };
    const auto finish = [](size_t, uint32_t, ChainEnds&) {};
    const auto poll = [] { throw InputError("cancelled"); };
    const auto runner = make_chain_runner(Device::cuda, graph, priors, kRelayRule);
    EXPECT_REFUSED(runner->run({.sweeps = UINT32_MAX}, std::span(&job, 1), {hear, finish, poll}),
                   "cancelled");
}

}  // namespace
}  // namespace cavity::parity
