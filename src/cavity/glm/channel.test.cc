#include "cavity/glm/channel.h"

#include <array>
#include <cmath>

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"
#include "cavity/glm/quadrature.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {
namespace {

/// phi, mean, between, within.
using Moments = std::array<double, 4>;

template <typename Channel>
Moments moments_of(const Channel& channel, Temperature temperature, double y, std::array<double, 3> in) {
    Moments out{};
    const double* observed = std::is_same_v<Channel, Loss> ? &y : nullptr;
    channel.evaluate(
        {temperature, 1, observed, {&in[0], &in[1], &in[2]}, {&out[1], &out[2], &out[3]}, &out[0]});
    return out;
}

/// The moments are the derivatives of phi. `sign` is that of E psi'' in the last of them.
template <typename Channel>
void expect_derivatives(const Channel& channel, double y, double sign) {
    constexpr double kStep = 1e-4, kField = 0.4, kBetween = 0.25, kWithin = 1.3;
    for (const Temperature t : {Temperature{1.5, 0.4}, {1, 1}, {kInfinity, 2.5}}) {
        SCOPED_TRACE(t.beta);
        const auto at = [&](double field, double between) {
            return moments_of(channel, t, y, {field, between, kWithin});
        };
        const auto [phi, mean, between, within] = at(kField, kBetween);
        const Moments above = at(kField + kStep, kBetween), below = at(kField - kStep, kBetween);
        const double response = sign * within + t.s * between;
        EXPECT_NEAR((above[0] - below[0]) / (2 * kStep), mean, 1e-6);
        EXPECT_NEAR((above[1] - below[1]) / (2 * kStep), response, 1e-6);
        const double by_between =
            (at(kField, kBetween + kStep)[0] - at(kField, kBetween - kStep)[0]) / (2 * kStep);
        EXPECT_NEAR(2 * by_between, response + t.s * mean * mean, 1e-6);
        // This one tells the two variances apart.
        const double by_within = (moments_of(channel, t, y, {kField, kBetween, kWithin + kStep})[0] -
                                  moments_of(channel, t, y, {kField, kBetween, kWithin - kStep})[0]) /
                                 (2 * kStep);
        EXPECT_NEAR(-2 * sign * by_within, mean * mean + between + (t.is_zero() ? 0 : sign * within), 1e-6);
    }
}

TEST(Channel, LossMomentsAreDerivatives) {
    for (const char* name :
         {"square:0.7", "absolute", "huber:0.3,2", "logistic", "probit:0.5", "sign:0.2", "phase:2"}) {
        SCOPED_TRACE(name);
        const Loss loss(name);
        expect_derivatives(loss, loss.domain() == Loss::Domain::labels ? -1 : 0.9, -1);
    }
}

TEST(Channel, RegularizerMomentsAreDerivatives) {
    for (const char* name : {"none", "l2:0.5", "l1:0.3", "elastic-net:0.3,0.2", "non-negative:l1=0.1", "pm1",
                             "gauss-bernoulli:0.3,2"}) {
        SCOPED_TRACE(name);
        expect_derivatives(Regularizer(name), 0, 1);
    }
}

TEST(Channel, AFunctionGivesTheClosedForm) {
    const Regularizer given([](std::span<const double> x, std::span<double> values) {
        for (size_t k = 0; k < x.size(); ++k) values[k] = x[k] < 0 ? kInfinity : 0.2 * x[k];
    });
    for (const Temperature t : {Temperature{2, 0.5}, {kInfinity, 2}}) {
        EXPECT_THAT(moments_of(given, t, 0, {0.3, 0.2, 1.1}),
                    testing::Pointwise(testing::DoubleNear(1e-7),
                                       moments_of(Regularizer("non-negative:0.2"), t, 0, {0.3, 0.2, 1.1})));
    }
}

TEST(Channel, PhaseKernelEqualsTheSumOverPieces) {
    constexpr size_t kCount = 203;
    RandomStream random(1, 0);
    const Loss loss("phase:1.5");
    FieldArrays in(kCount), fast(kCount), slow(kCount);
    std::vector<double> y(kCount), phi(kCount);
    for (size_t k = 0; k < kCount; ++k) {
        y[k] = k % 9 == 0 ? 0 : 3 * random.uniform();
        in.mean[k] = 4 * std::pow(2 * random.uniform() - 1, 3);
        in.between[k] = std::exp(-12 * random.uniform());
        in.within[k] = std::exp(2 - 6 * random.uniform());
    }
    for (const double m : {0.5, 300.0}) {
        loss.evaluate({{kInfinity, m}, kCount, y.data(), in.at(), slow.at(), phi.data()});
        on_every_target([&] {
            loss.evaluate({{kInfinity, m}, kCount, y.data(), in.at(), fast.at()});
            EXPECT_THAT(fast.mean, testing::Pointwise(testing::DoubleNear(1e-10), slow.mean));
            EXPECT_THAT(fast.between, testing::Pointwise(testing::DoubleNear(1e-10), slow.between));
            EXPECT_THAT(fast.within, testing::Pointwise(testing::DoubleNear(1e-8), slow.within));
        });
    }
}

TEST(Quadrature, FindsNarrowAndDistantPeaks) {
    // Peaks of one width at -centre and centre + 0.01, each of which is a Gaussian integral.
    for (const auto& [centre, width] : {std::pair{0.7, 1e-2}, {2.1, 1e-5}, {40.0, 1e-3}}) {
        const double places[] = {-centre, centre + 0.01};
        const auto integrand = [&, w = width](const Samples& samples) {
            for (size_t k = 0; k < samples.xi.size(); ++k)
                samples.log_weights[k] = -squared((samples.xi[k] - places[samples.xi[k] > 0]) / w) / 2;
        };
        const double gain = 1 / (1 + width * width);
        const double odds = std::exp(gain * (squared(places[0]) - squared(places[1])) / 2);
        const Tilted result = integrate_tilted(1, integrand, 1e-10)[0];
        EXPECT_NEAR(result.log_mass,
                    std::log(width * std::sqrt(gain) * (1 + odds)) - gain * centre * centre / 2, 1e-8);
        EXPECT_NEAR(result.mean, gain * (places[0] + odds * places[1]) / (1 + odds), 1e-8);
    }
}

TEST(Channel, RefusesBadSpecifications) {
    EXPECT_REFUSED(Loss("cubic"), "huber");
    EXPECT_REFUSED(Loss("huber:0"), "the delta of huber must be finite and positive");
    EXPECT_REFUSED(Regularizer("l1:-1"), "not negative");
    EXPECT_REFUSED(Regularizer("l1:1,2"), "but got 2");
    EXPECT_REFUSED(Regularizer("elastic-net:l3=1"), "l3");
    EXPECT_REFUSED(Regularizer("gauss-bernoulli:1"), "below 1");
}

}  // namespace
}  // namespace cavity::glm
