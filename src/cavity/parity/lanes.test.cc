#include "cavity/parity/lanes.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/parity/chains.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::parity {
namespace {

/// The equations of sweep.h, a number at a time. All its arithmetic is exact for int8.
class PlainSweeps {
  public:
    PlainSweeps(const TannerGraph& graph, const std::vector<float>& priors, const SweepRule& rule,
                Support syndrome)
        : graph_(graph), rule_(rule), syndrome_(std::move(syndrome)), priors_(priors.begin(), priors.end()) {
        beliefs = biases_ = priors_;
        restart(0);
    }

    void restart(double gamma) {
        gamma_ = gamma;
        messages_.assign(graph_.edge_count(), 0);
        biases_ = beliefs;
    }

    void sweep() {
        for (size_t v = 0; v < beliefs.size(); ++v) {
            const double sum = fit(beliefs[v] - biases_[v]);
            const double pull = gamma_ * fit(beliefs[v] - priors_[v]);
            beliefs[v] = fit(fit(priors_[v] + (is_int8() ? std::floor(pull + 0.5) : pull)) + sum);
            biases_[v] = fit(beliefs[v] - sum);
        }
        const bool layered = rule_.schedule == SweepSchedule::layered;
        const std::vector<double> previous = beliefs;
        if (!layered) beliefs = biases_;
        size_t edge = 0;
        for (const uint32_t check : graph_.check_order()) {
            const std::span<const uint32_t> variables = graph_.variables_of(check);
            std::vector<double> q;
            for (const uint32_t v : variables)
                q.push_back(fit((layered ? beliefs : previous)[v] - messages_[edge + q.size()]));
            for (size_t i = 0; i < q.size(); ++i) {
                const double before = layered ? q[i] : beliefs[variables[i]];
                beliefs[variables[i]] =
                    fit(before + message(q, i, std::ranges::count(syndrome_, check) != 0));
                messages_[edge++] = beliefs[variables[i]] - before;
            }
        }
    }

    std::vector<double> beliefs;

  private:
    bool is_int8() const { return rule_.type == LlrType::int8; }
    double fit(double x) const { return is_int8() ? std::clamp(x, -128.0, 127.0) : x; }

    double message(const std::vector<double>& q, size_t to, bool odd) const {
        double least = rule_.max_message;
        double product = 1;
        for (size_t i = 0; i < q.size(); ++i) {
            if (i == to) continue;
            odd ^= q[i] < 0;
            least = std::min(least, std::abs(q[i]));
            product *= std::tanh(std::abs(q[i]) / 2);
        }
        const double size =
            rule_.check_rule == CheckRule::min_sum ? rule_.scaling * least : 2 * std::atanh(product);
        return odd ? -size : size;
    }

    const TannerGraph& graph_;
    SweepRule rule_;
    Support syndrome_;
    std::vector<double> priors_, biases_, messages_;
    double gamma_ = 0;
};

class LanesTest : public testing::Test {
  protected:
    LanesTest() {
        for (size_t v = 0; v < graph.variable_count(); ++v) priors.push_back(2 + random() % 4);
    }

    void expect_plain_sweeps(const SweepRule& rule, size_t lane_count, double tolerance) {
        Lanes lanes(graph, priors, rule);
        lanes.arrange(lane_count, lane_count);
        std::vector<Support> syndromes(lane_count);
        std::vector<PriorChange> changes(lane_count);
        std::vector<PlainSweeps> plain;
        for (size_t lane = 0; lane < lane_count; ++lane) {
            syndromes[lane] = graph.matrix().times(random_support(random, priors.size(), 0.02));
            changes[lane] = {static_cast<uint32_t>(lane), -1};
            std::vector<float> own = priors;
            own[lane] = -1;
            lanes.load(lane, syndromes[lane], {&changes[lane], 1});
            plain.emplace_back(graph, own, rule, syndromes[lane]);
        }
        std::vector<float> beliefs(priors.size());
        for (size_t sweep = 0; sweep < (rule.type == LlrType::int8 ? 7 : 3); ++sweep) {
            for (size_t lane = sweep % 3; rule.memory && lane < lane_count; lane += 3) {
                const float gamma = (static_cast<float>(random() % 10) - 3) / 8;
                lanes.restart(lane, {gamma, gamma});
                plain[lane].restart(gamma);
            }
            lanes.sweep();
            for (size_t lane = 0; lane < lane_count; ++lane) {
                plain[lane].sweep();
                lanes.read_beliefs(lane, beliefs);
                Support ones;
                for (uint32_t v = 0; v < beliefs.size(); ++v) {
                    ASSERT_NEAR(beliefs[v], plain[lane].beliefs[v], tolerance)
                        << sweep << " " << lane << " " << v;
                    if (std::signbit(beliefs[v]) && beliefs[v] != 0) ones.push_back(v);
                }
                ASSERT_EQ(lanes.decision(lane), ones);
                ASSERT_EQ(lanes.solved(lane), graph.matrix().times(ones) == syndromes[lane]);
            }
        }
    }

    /// The beliefs that each of 70 problems ends with, when they come `batch` at a time.
    std::vector<std::vector<float>> run_jobs(const SweepRule& rule, size_t batch) {
        std::mt19937 errors(7);
        std::vector<Support> syndromes(70);
        for (Support& syndrome : syndromes)
            syndrome = graph.matrix().times(random_support(errors, priors.size(), 0.02));
        std::vector<std::vector<float>> beliefs(70, priors);
        const std::unique_ptr<ChainRunner> runner = make_chain_runner(Device::cpu, graph, priors, rule);
        const ChainPlan plan{.sweeps = 6, .leg_sweeps = 4, .strengths = {-0.4F, 0.95F, 1}};
        for (size_t first = 0; first < 70; first += batch) {
            std::vector<ChainJob> jobs;
            for (size_t i = first; i < first + batch; ++i)
                jobs.push_back({syndromes[i], {}, uint32_t(i % 3)});
            const auto hear = [](size_t, std::span<const uint32_t>) { return true; };
            const auto finish = [&](size_t job, uint32_t, ChainEnds& ends) {
                ends.read_beliefs(0, beliefs[first + job]);
            };
            runner->run(plan, jobs, {hear, finish, [] {}});
        }
        return beliefs;
    }

    std::mt19937 random{3};
    TannerGraph graph{random_binary_matrix(random, 50, 400, 4)};
    std::vector<float> priors;
};

TEST_F(LanesTest, FloatSweepsFollowTheEquations) {
    on_every_target([&] {
        for (const SweepSchedule schedule : {SweepSchedule::flooding, SweepSchedule::layered}) {
            expect_plain_sweeps({.check_rule = CheckRule::sum_product, .schedule = schedule}, 3, 1e-3);
            expect_plain_sweeps({.check_rule = CheckRule::sum_product, .schedule = schedule}, 17, 1e-3);
            expect_plain_sweeps({.schedule = schedule, .scaling = 0.75F, .memory = true}, 17, 1e-3);
        }
    });
}

TEST_F(LanesTest, Int8SweepsFollowTheEquationsExactlyThroughSaturation) {
    for (float& prior : priors) prior *= prior * 4;
    on_every_target([&] {
        for (const SweepSchedule schedule : {SweepSchedule::flooding, SweepSchedule::layered}) {
            const SweepRule rule{
                .type = LlrType::int8, .schedule = schedule, .max_message = 60, .memory = true};
            expect_plain_sweeps(rule, 5, 0);
            expect_plain_sweeps(rule, 35, 0);
        }
    });
}

TEST_F(LanesTest, TiledSweepsFollowThemToo) {
    // Sparser checks have wider levels, which fill the tiles.
    graph = TannerGraph(random_binary_matrix(random, 200, 400, 4));
    ASSERT_LT(CheckTiles(graph).sources.size(), 3 * graph.edge_count());
    for (float& prior : priors) prior *= prior * 4;
    on_every_target([&] {
        for (const size_t lanes : {1, 4})
            expect_plain_sweeps({.type = LlrType::int8, .max_message = 60, .memory = true}, lanes, 0);
    });
    const SweepRule rule{
        .type = LlrType::int8, .units_per_nat = 0.2F, .max_message = 24, .scaling = 0.8F, .memory = true};
    const auto expected = run_jobs(rule, 70);
    on_every_target([&] { EXPECT_EQ(run_jobs(rule, 2), expected); });
}

TEST_F(LanesTest, Int8ResultsDependOnNeitherBatchNorVectorTarget) {
    const SweepRule rule{
        .type = LlrType::int8, .units_per_nat = 3, .max_message = 24, .scaling = 0.8F, .memory = true};
    const auto expected = run_jobs(rule, 1);
    on_every_target([&] {
        EXPECT_EQ(run_jobs(rule, 70), expected);
        EXPECT_EQ(run_jobs(rule, 10), expected);
    });
}

TEST_F(LanesTest, FloatResultsDoNotDependOnTheBatch) {
    on_every_target([&] {
        for (const CheckRule check_rule : {CheckRule::min_sum, CheckRule::sum_product}) {
            const SweepRule rule{.check_rule = check_rule, .memory = true};
            EXPECT_EQ(run_jobs(rule, 70), run_jobs(rule, 2));
        }
    });
}

TEST(TannerGraph, KnowsWhetherItHasACycle) {
    EXPECT_FALSE(TannerGraph(matrix_of_columns(2, {{0, 1}, {0, 1}})).sweeps_to_exactness());
    EXPECT_GE(TannerGraph(matrix_of_columns(3, {{0}, {0, 1}, {1, 2}, {2}, {}})).sweeps_to_exactness(), 3U);
}

}  // namespace
}  // namespace cavity::parity
