#include "cavity/exact/chain.h"

#include <numeric>
#include <random>

#include "cavity/base/testing.test.h"
#include "cavity/graph/brute_force.test.h"

namespace cavity::exact {
namespace {

struct TestChain {
    size_t states, steps;
    std::vector<double> initial, transition, log_likelihood;

    Chain chain() const { return {initial, transition, stored_likelihoods(log_likelihood, states), {steps}}; }
    const double* matrix(size_t step) const {
        return transition.data() + (transition.size() == states * states ? 0 : step * states * states);
    }
    double log_value(std::span<const int32_t> path) const {
        long double total = std::log(initial[path[0]]);
        for (size_t t = 0; t < steps; ++t) total += log_likelihood[t * states + path[t]];
        for (size_t t = 1; t < steps; ++t) total += std::log(matrix(t - 1)[path[t - 1] * states + path[t]]);
        return static_cast<double>(total);
    }
};

/// Logarithms spread over `range`, a share `zeros` of them being -infinity.
TestChain random_test_chain(std::mt19937_64& random, size_t states, size_t steps, double range, double zeros,
                            bool varying) {
    const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
    const auto logs = [&](size_t count, double spread) {
        std::vector<double> drawn(count);
        for (double& log : drawn) log = uniform() < zeros ? kLogZero : spread * (uniform() - 0.512);
        return drawn;
    };
    const auto weights = [&](size_t count) {
        std::vector<double> drawn =
            logs(count, std::min(range, 1450.0));  // From subnormal to nearly the largest.
        for (double& entry : drawn) entry = std::exp(entry);
        return drawn;
    };
    return {states, steps, weights(states), weights(states * states * (varying ? steps - 1 : 1)),
            logs(steps * states, range)};
}

struct ChainAnswers {
    double log_z = 0, log_value = 0;
    std::vector<double> posteriors, counts;
    std::vector<int32_t> path;

    bool operator==(const ChainAnswers&) const = default;
};

/// The textbook recursions, on logarithms in long double.
ChainAnswers slow_chain_answers(const TestChain& c) {
    using Log = long double;
    const auto add = [](Log a, Log b) {
        return std::min(a, b) == kLogZero ? std::max(a, b)
                                          : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
    };
    const size_t k = c.states;
    const auto edge = [&](size_t t, size_t i, size_t j) {
        return Log{std::log(c.matrix(t)[i * k + j])} + c.log_likelihood[(t + 1) * k + j];
    };
    std::vector<Log> alpha(c.steps * k, kLogZero), best = alpha, beta = alpha;
    for (size_t i = 0; i < k; ++i) {
        alpha[i] = best[i] = Log{std::log(c.initial[i])} + c.log_likelihood[i];
        beta[(c.steps - 1) * k + i] = 0;
    }
    for (size_t t = 0; t + 1 < c.steps; ++t) {
        for (size_t ij = 0, back = c.steps - 2 - t; ij < k * k; ++ij) {
            const size_t i = ij / k, j = ij % k, to = (t + 1) * k + j;
            alpha[to] = add(alpha[to], alpha[t * k + i] + edge(t, i, j));
            best[to] = std::max(best[to], best[t * k + i] + edge(t, i, j));
            beta[back * k + i] = add(beta[back * k + i], edge(back, i, j) + beta[(back + 1) * k + j]);
        }
    }
    const Log log_z = std::accumulate(alpha.end() - k, alpha.end(), Log{kLogZero}, add);
    ChainAnswers answers{static_cast<double>(log_z),
                         static_cast<double>(*std::max_element(best.end() - k, best.end()))};
    answers.counts.resize(k * k);
    for (size_t i = 0; i < alpha.size(); ++i) {
        answers.posteriors.push_back(std::exp(static_cast<double>(alpha[i] + beta[i] - log_z)));
        for (size_t j = 0, t = i / k; j < k && t + 1 < c.steps; ++j) {
            answers.counts[i % k * k + j] +=
                std::exp(static_cast<double>(alpha[i] + edge(t, i % k, j) + beta[(t + 1) * k + j] - log_z));
        }
    }
    return answers;
}

ChainAnswers chain_answers(const Chain& chain, const ChainOptions& options = {}) {
    ChainAnswers answers;
    answers.path.resize(std::accumulate(chain.lengths.begin(), chain.lengths.end(), size_t{0}));
    answers.posteriors.resize(answers.path.size() * chain.initial.size());
    const ChainSummary summary = forward_backward(chain, {answers.posteriors}, options, true);
    answers.log_z = summary.log_values.back();
    answers.counts = summary.transition_counts;
    answers.log_value = viterbi(chain, {answers.path}, options).log_values.back();
    return answers;
}

/// Returns whether the chain was possible.
bool expect_textbook_answers(const TestChain& c) {
    const ChainAnswers expected = slow_chain_answers(c);
    on_every_target([&] {
        if (expected.log_z == kLogZero) {
            EXPECT_THROW(forward_backward(c.chain(), {}), ImpossibleEvidence);
            EXPECT_THROW(viterbi(c.chain(), {}), ImpossibleEvidence);
            return;
        }
        const ChainAnswers found = chain_answers(c.chain());
        const double rounding = 1e-10 + 1e-14 * std::abs(expected.log_z);
        EXPECT_NEAR(found.log_z, expected.log_z, rounding);
        EXPECT_NEAR(found.log_value, expected.log_value, rounding);
        EXPECT_NEAR(c.log_value(found.path), expected.log_value, rounding);
        EXPECT_THAT(found.counts, testing::Pointwise(testing::DoubleNear(1e-10 * c.steps), expected.counts));
        for (size_t i = 0; i < expected.posteriors.size(); ++i) {
            ASSERT_NEAR(found.posteriors[i], expected.posteriors[i], 1e-10 * expected.posteriors[i] + 1e-200)
                << i;
            ASSERT_TRUE(c.log_likelihood[i] > kLogZero || found.posteriors[i] == 0);
        }
    });
    return expected.log_z > kLogZero;
}

TEST(Chain, AgreesWithBruteForce) {
    std::mt19937_64 random(1);
    const TestChain c = random_test_chain(random, 3, 7, 4, 0.1, true);
    FactorGraph model;
    model.add_variables(c.steps, 3);
    model.add_table(std::vector<VariableId>{0}, c.initial);
    for (VariableId t = 0; t < c.steps; ++t) {
        model.add_table(std::vector{t}, {&c.log_likelihood[3 * t], 3}, Scale::log);
        if (t > 0) model.add_table(std::vector{t - 1, t}, {c.matrix(t - 1), 9});
    }
    const Answer expected = graph::brute_force(model);
    const ChainAnswers found = chain_answers(c.chain());
    EXPECT_NEAR(found.log_z, *expected.log_z, 1e-12);
    EXPECT_NEAR(found.log_value, *expected.log_value, 1e-12);
    EXPECT_TRUE(std::ranges::equal(found.path, expected.assignment,
                                   [](int32_t a, State b) { return std::cmp_equal(a, b); }));
    for (size_t i = 0; i < found.posteriors.size(); ++i) {
        EXPECT_NEAR(found.posteriors[i], expected.marginals[i / 3][i % 3], 1e-12);
    }
}

TEST(Chain, IsExactWithHardZerosAndAnyRange) {
    std::mt19937_64 random(2);
    size_t possible = 0;
    for (const size_t states : {1, 2, 4, 5, 8, 11, 16, 35}) {
        for (const double range : {3.0, 150.0, 600.0, 5000.0}) {
            for (const double zeros : {0.0, 0.3, 0.6}) {
                SCOPED_TRACE(testing::Message()
                             << states << " states, range " << range << ", zeros " << zeros);
                const size_t steps = 1 + random() % (400 / (states + 4));
                possible += expect_textbook_answers(
                    random_test_chain(random, states, steps, range, zeros, random() % 2 == 0));
            }
        }
    }
    EXPECT_GT(possible, 60);
}

TEST(Chain, AStateAtEToTheMinus100000ComesBack) {
    // Neither state can be left. The first half of the steps favours one and the second half the other.
    TestChain c{2, 2000, {0.5, 0.5}, {1, 0, 0, 1}};
    for (size_t t = 0; t < c.steps; ++t)
        c.log_likelihood.insert(c.log_likelihood.end(), {t < 1000 ? 0. : -100, t < 1000 ? -100. : 0});
    c.log_likelihood.back() = std::log(3);
    on_every_target([&] {
        const ChainAnswers found = chain_answers(c.chain());
        EXPECT_NEAR(found.log_z, -1e5 + std::log(2), 1e-9);
        for (size_t t = 0; t < c.steps; ++t) ASSERT_NEAR(found.posteriors[2 * t + 1], 0.75, 1e-9);
        EXPECT_THAT(found.path, testing::Each(1));
    });
}

TEST(Chain, AHugeConstantInARowChangesOnlyLogZ) {
    std::mt19937_64 random(3);
    TestChain c = random_test_chain(random, 3, 20, 4, 0, false);
    std::fill_n(&c.log_likelihood[30], 3, 0.0);
    const ChainAnswers plain = chain_answers(c.chain());
    std::fill_n(&c.log_likelihood[30], 3, -1e200);
    const ChainAnswers shifted = chain_answers(c.chain());
    EXPECT_EQ(shifted.posteriors, plain.posteriors);
    EXPECT_EQ(shifted.path, plain.path);
    EXPECT_EQ(shifted.log_z, -1e200);
}

TEST(Chain, TiesGoToTheLowerStateFirst) {
    const TestChain c{2, 4, {1, 1}, {0, 1, 1, 0}, std::vector(8, 0.0)};
    on_every_target([&] { EXPECT_THAT(chain_answers(c.chain()).path, testing::ElementsAre(0, 1, 0, 1)); });
}

TEST(Chain, EveryMemoryLimitGivesTheSameBits) {
    std::mt19937_64 random(4);
    for (const double range : {3.0, 600.0}) {
        const TestChain c = random_test_chain(random, 6, 3001, range, 0.05, range > 3);
        const ChainAnswers expected = chain_answers(c.chain());
        size_t most_levels = 0;
        for (const size_t limit : {500'000, 30'000, 9000, 6000, 4900}) {
            const ChainOptions options{.memory_limit = {limit}};
            EXPECT_TRUE(chain_answers(c.chain(), options) == expected) << limit;
            std::vector<double> joined;
            const auto append = [&](size_t first, std::span<const double> block) {
                EXPECT_EQ(first * c.states, joined.size());
                joined.insert(joined.end(), block.begin(), block.end());
            };
            const ChainSummary summary = forward_backward(c.chain(), {.on_block = append}, options, true);
            EXPECT_TRUE(joined == expected.posteriors);
            EXPECT_LE(summary.working_bytes, limit);
            most_levels = summary.checkpoint_levels;
        }
        EXPECT_GE(most_levels, 6);
        EXPECT_THROW(viterbi(c.chain(), {}, {.memory_limit = {1000}}), LimitError);
    }
}

TEST(Chain, SegmentsGiveTheBitsOfThePlainSweep) {
    std::mt19937_64 random(7);
    for (const size_t states : {2, 3, 4}) {
        // Paths merge soon, late or never, and messages leave their range often or never.
        for (const auto& [range, stickiness] :
             {std::pair{3.0, 1.0}, {3.0, 1e9}, {0.1, 1e200}, {1000.0, 1.0}}) {
            TestChain c = random_test_chain(random, states, 4500 + random() % 100, range, 0, false);
            for (size_t i = 0; i < states; ++i) c.transition[i * (states + 1)] *= stickiness;
            c.transition[1] = 0;
            for (size_t t = 0; t < c.steps; t += 700) c.log_likelihood[t * states + 1] = kLogZero;
            std::fill_n(&c.log_likelihood[1000 * states], states, -1e5);
            const double best = slow_chain_answers(c).log_value;
            on_every_target([&] {
                std::vector<int32_t> path(c.steps), plain(c.steps);
                const double value = viterbi(c.chain(), {path}).log_values[0];
                // This limit leaves blocks that are too short to cut.
                EXPECT_EQ(viterbi(c.chain(), {plain}, {.memory_limit = {20'000}}).log_values[0], value);
                EXPECT_TRUE(path == plain);
                EXPECT_NEAR(value, best, 1e-13 * (std::abs(best) + 1e5));
                EXPECT_NEAR(c.log_value(path), best, 1e-13 * (std::abs(best) + 1e5));
            });
            c.log_likelihood[2000 * states + 1] = NAN;
            on_every_target([&] { EXPECT_REFUSED(viterbi(c.chain(), {}), "state 1 at step 2000 is nan"); });
        }
    }
}

TEST(Chain, SequencesAreIndependentAndAnImpossibleOneIsFlagged) {
    std::mt19937_64 random(5);
    TestChain c = random_test_chain(random, 3, 12, 4, 0, false);
    std::fill_n(&c.log_likelihood[6], 3, kLogZero);
    Chain many = c.chain();
    many.lengths = {5, 0, 7};
    EXPECT_REFUSED(forward_backward(many, {}), "gets through step 2");
    many.flag_impossible = true;
    EXPECT_THAT(viterbi(many, {}).log_values, testing::ElementsAre(kLogZero, 0, testing::Gt(kLogZero)));

    const TestChain last{
        3, 7, c.initial, c.transition, {c.log_likelihood.begin() + 15, c.log_likelihood.end()}};
    ChainAnswers expected = chain_answers(last.chain());
    expected.posteriors.insert(expected.posteriors.begin(), 15, 0.0);
    expected.path.insert(expected.path.begin(), 5, -1);
    EXPECT_TRUE(chain_answers(many) == expected);
}

TEST(Chain, ThreadsChangeNothing) {
    std::mt19937_64 random(6);
    const TestChain c = random_test_chain(random, 4, 1, 4, 0, false);
    std::vector<uint8_t> symbols(300'000);
    for (uint8_t& symbol : symbols) symbol = random() % 4;
    const Chain chain{c.initial, c.transition, symbol_likelihoods<uint8_t>(symbols, c.transition, 4),
                      std::vector<size_t>(300, 1000)};
    EXPECT_TRUE(chain_answers(chain, {.threads = 1}) == chain_answers(chain, {.threads = 2}));
}

TEST(Chain, SymbolsLookUpTheEmissionTable) {
    const TestChain c{2,
                      3,
                      {0.6, 0.4},
                      {0.7, 0.3, 0.4, 0.6},
                      {std::log(0.1), std::log(0.6), 0, 0, std::log(0.5), kLogZero}};
    const std::vector emission = {0.5, 0.4, 0.1, 0.0, 0.4, 0.6};
    std::vector<int32_t> symbols = {2, -1, 0};
    const Chain chain{c.initial, c.transition, symbol_likelihoods<int32_t>(symbols, emission, 2), {3}};
    EXPECT_TRUE(chain_answers(chain) == chain_answers(c.chain()));
    symbols[1] = 3;
    EXPECT_REFUSED(viterbi(chain, {}), "step 1 has the symbol 3, but the emission table has 3 columns");
}

TEST(Chain, RefusesBadInput) {
    const auto run = [](const TestChain& c) { forward_backward(c.chain(), {}); };
    on_every_target([&] {
        EXPECT_REFUSED(run({2, 2, {1, 1}, {1, 1, 1, 1}, {0, 0, 0, NAN}}), "state 1 at step 1 is nan");
        EXPECT_REFUSED(run({2, 1, {1, 1}, {1, 1, 1, 1}, {INFINITY, 0}}), "state 0 at step 0 is inf");
    });
    EXPECT_REFUSED(run({2, 1, {1, 1}, {1, -1, 1, 1}, {0, 0}}), "entry 1 is -1; are these logarithms?");
    EXPECT_REFUSED(run({2, 3, {1, 1}, {1, 1, 1}, {}}), "one matrix of 2 x 2, or 2 of them");
    EXPECT_REFUSED(run({2, 3, {1, 1}, {1, 1, 1, 1}, {0, 0}}), "more than the 1 steps");
    EXPECT_REFUSED(run({2, 1, {0, 0}, {1, 1, 1, 1}, {0, 0}}), "through step 0");
    EXPECT_REFUSED(run({0, 0}), "at least one state");
}

}  // namespace
}  // namespace cavity::exact
