#include "cavity/factors/single_factor.h"

#include "cavity/base/options.h"
#include "cavity/base/semiring.h"
#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"

namespace cavity::factors {
namespace {

using LogMessages = std::vector<std::vector<double>>;

/// ⊕ over the full table, straight from the definition; the variable at `skipped` gives no message.
template <typename S>
std::vector<double> message_from_table(const PotentialView& potential, const LogMessages& in,
                                       size_t skipped) {
    std::vector<double> out(potential.shape[skipped], kLogZero);
    std::vector<State> x(potential.arity(), 0);
    for (double value : potential.to_table(Scale::log)) {
        for (size_t slot = 0; slot < x.size(); ++slot) value += slot == skipped ? 0 : in[slot][x[slot]];
        out[x[skipped]] = S::add(out[x[skipped]], value);
        next_assignment(x, potential.shape);
    }
    return out;
}

void expect_same_logs(double actual, double expected) {
    if (expected == kLogZero) {
        EXPECT_EQ(actual, kLogZero);
    } else {
        EXPECT_NEAR(actual, expected, 1e-11);
    }
}

void check_against_table(const PotentialView& potential, const LogMessages& in) {
    SingleFactor kernel;
    const auto load = [&](auto convert) {
        kernel.load(potential);
        for (size_t slot = 0; slot < in.size(); ++slot)
            std::ranges::transform(in[slot], kernel.in(slot).begin(), convert);
    };
    for (size_t slot = 0; slot < in.size(); ++slot) {
        const auto expect_out = [&](const std::vector<double>& expected, Scale scale, double log_divisor) {
            for (size_t x = 0; x < expected.size(); ++x) {
                expect_same_logs(rescale(kernel.out(slot)[x], scale, Scale::log) + log_divisor, expected[x]);
            }
        };
        for (const Scale scale : {Scale::linear, Scale::log}) {
            load([&](double value) { return rescale(value, Scale::log, scale); });
            expect_out(message_from_table<LogSumExp>(potential, in, slot), scale, kernel.send_sums(scale));
        }
        std::vector<double> maxima = message_from_table<MaxSum>(potential, in, slot);
        expect_out(maxima, Scale::log, kernel.send_maxima(slot));
        for (double& value : maxima) value = value == kLogZero ? value : 0;
        load([](double value) { return value == kLogZero ? 0 : 1; });
        kernel.send_supports();
        expect_out(maxima, Scale::linear, 0);
    }

    const std::vector<double> maxima = message_from_table<MaxSum>(potential, in, 0);
    double maximum = kLogZero;
    for (size_t x = 0; x < maxima.size(); ++x) maximum = std::max(maximum, maxima[x] + in[0][x]);
    std::vector<State> best(in.size());
    load(std::identity());
    EXPECT_EQ(kernel.find_best(best), maximum > kLogZero);
    double value = potential.at(best, Scale::log);
    for (size_t slot = 0; slot < in.size(); ++slot) value += in[slot][best[slot]];
    expect_same_logs(value, maximum);
}

TEST(SingleFactor, EveryKindAgreesWithItsOwnFullTable) {
    using enum PotentialKind;
    for (uint64_t seed = 0; seed < 1800; ++seed) {
        const auto kind = static_cast<PotentialKind>(seed % names_of(table).size());
        SCOPED_TRACE(std::string(name_of(kind)) + " " + std::to_string(seed));
        graph::RandomModels make(seed);
        make.zero_share = make.below(2) * 0.2;
        std::vector<State> shape(1 + make.below(8), 2);
        if (kind == potts || is_truncated(kind)) shape.assign(2, 1 + make.below(12));
        if (kind == parity) shape.assign(1 + make.below(4), 1 + make.below(5));
        if (kind == table || kind == sparse) {
            shape.resize(1 + make.below(4));
            for (State& states : shape) states = 1 + make.below(4);
        }
        LogMessages in;
        for (const State states : shape) in.push_back(make.entries(states, Scale::log));
        check_against_table(make.potential(kind, shape), in);
    }
}

TEST(SingleFactor, WideTablesAgreeOnEveryTarget) {
    on_every_target([] {
        graph::RandomModels make(1);
        make.zero_share = 0.2;
        for (const std::vector<State>& shape : {std::vector<State>{1, 12}, {7, 16}, {18, 29}}) {
            check_against_table(make.potential(PotentialKind::table, shape),
                                {make.entries(shape[0], Scale::log), make.entries(shape[1], Scale::log)});
        }
    });
}

TEST(SingleFactor, MaximisesANoisyOrThatNeedsSeveralWeakCauses) {
    for (uint64_t seed = 0; seed < 30; ++seed) {
        graph::RandomModels make(seed);
        std::vector<double> probabilities(9);
        LogMessages in;
        for (double& p : probabilities) {
            p = 0.05 * make.uniform();
            in.push_back({0, -0.3 * make.uniform()});
        }
        in.push_back({kLogZero, 0});
        check_against_table(Potential::noisy_or(probabilities), in);
    }
}

}  // namespace
}  // namespace cavity::factors
