#include "cavity/simulate/simulation.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "cavity/base/testing.test.h"
#include "cavity/parity/bits.h"
#include "cavity/simulate/code_experiment.h"
#include "cavity/simulate/dem_experiment.h"
#include "cavity/simulate/shot_sampler.h"

namespace cavity::simulate {
namespace {

/// Each of k bits three times over, whose error rates are known exactly.
class Tripled final : public Code {
  public:
    explicit Tripled(size_t k) : k_(k) {}
    size_t k() const override { return k_; }
    size_t n() const override { return 3 * k_; }
    void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const override {
        for (size_t i = 0; i < words.size(); ++i) words[i] = messages[i / 3];
    }
    std::unique_ptr<FrameDecoder> decoder(const DecodingOptions&) const override {
        return std::make_unique<Adder>();
    }

  private:
    struct Adder final : FrameDecoder {
        std::string description() const override { return "adder"; }
        size_t full_batch() const override { return 7; }
        void decode(std::span<const float> llrs, const DecodedFrames& out) override {
            std::ranges::fill(out.valid, 1);
            std::ranges::fill(out.iterations, 2);
            for (size_t i = 0; i < out.bits.size(); ++i) {
                const float sum = llrs[3 * i] + llrs[3 * i + 1] + llrs[3 * i + 2];
                out.bits[i] = sum < 0;
                if (!out.llrs.empty()) out.llrs[i] = sum;
                if (sum == 0) out.valid[i * out.valid.size() / out.bits.size()] = 0;
            }
        }
    };
    size_t k_;
};

std::shared_ptr<const Experiment> tripled(size_t k, const LinkOptions& link = {}, uint64_t seed = 0) {
    return std::make_shared<CodeExperiment>(
        "tripled", std::make_shared<CodeDecoder>(std::make_shared<Tripled>(k)), link, seed);
}

ErrorRates simulated(const std::shared_ptr<const Experiment>& experiment, const std::vector<double>& levels,
                     const StoppingRule& rule, size_t threads = 1,
                     const std::optional<ErrorRates>& earlier = {}) {
    Simulation simulation(experiment, levels, rule, earlier);
    simulation.run(threads);
    return simulation.rates();
}

void expect_share(uint64_t count, double trials, double p) {
    EXPECT_NEAR(count / trials, p, 4 * std::sqrt(p * (1 - p) / trials));
}

TEST(Simulation, FindsTheExactRatesOfARepetitionCode) {
    const double awgn = std::erfc(std::sqrt(std::pow(10, 0.4))) / 2;  // Repeating gains nothing.
    const std::tuple<ChannelKind, double, double> cases[] = {
        {ChannelKind::awgn, 4, awgn}, {ChannelKind::bsc, 0.1, 0.028}, {ChannelKind::bec, 0.4, 0.032}};
    on_every_target([&] {
        for (const auto& [channel, level, ber] : cases) {
            const Counts counts =
                simulated(tripled(70, {channel}), {level}, {.frames = 500}).points[0].counts;
            EXPECT_EQ(counts.frames, 500);
            EXPECT_EQ(counts.iterations, 1000);
            expect_share(counts.bit_errors, 500 * 70, ber);
            expect_share(counts.frame_errors, 500, 1 - std::pow(1 - ber, 70));
        }
    });
}

TEST(Simulation, AUselessChannelFailsEvenWithTheAllZeroWord) {
    for (const bool all_zero : {false, true}) {
        for (const auto& [channel, p] : {std::pair(ChannelKind::bsc, 0.5), {ChannelKind::bec, 0.8}}) {
            const auto rates = simulated(tripled(100, {channel, {}, all_zero}), {p}, {.frames = 20});
            EXPECT_EQ(rates.points[0].counts.frame_errors, 20);
        }
    }
    EXPECT_REFUSED(tripled(4, {{}, Modulation::qam16, true}), "unequally");
}

TEST(Simulation, StopsAtTheSameFrameWhateverTheThreadsOrTheOtherPoints) {
    const auto experiment = tripled(5);
    const Counts alone = simulated(experiment, {5}, {.errors = 60}).points[0].counts;
    EXPECT_EQ(alone.frame_errors, 60);
    EXPECT_EQ(simulated(experiment, {1, 5, 5}, {.errors = 60}, 2).points.back().counts, alone);
    EXPECT_EQ(simulated(experiment, {5}, {.frames = alone.frames}).points[0].counts, alone);
    EXPECT_EQ(simulated(experiment, {5}, {.frames = alone.frames - 1}).points[0].counts.frame_errors, 59);
    EXPECT_NE(simulated(tripled(5, {}, 1), {5}, {.errors = 60}).points[0].counts, alone);
}

TEST(Simulation, RangesMayComeBackLateTwiceOrOutOfOrder) {
    const auto experiment = tripled(5);
    Simulation simulation(experiment, {2, 4}, {.errors = 40});
    for (std::vector<FrameRange> out; !simulation.is_finished();) {
        const std::vector<FrameRange> again = std::exchange(out, {});
        for (int i = 0; i < 3; ++i) out.push_back(simulation.next_range(0, 3));
        for (const auto& ranges : {again, {out[2], out[2], out[0], out[1]}}) {
            for (const FrameRange& range : ranges) simulation.add(range, experiment->run(range, {}), 1);
        }
    }
    const ErrorRates local = simulated(experiment, {2, 4}, {.errors = 40});
    for (size_t i = 0; i < 2; ++i) EXPECT_EQ(simulation.rates().points[i].counts, local.points[i].counts);
}

TEST(Simulation, ResumesToTheCountsOfOneRunAndKeepsOtherPoints) {
    const auto experiment = tripled(5);
    const ErrorRates start = simulated(experiment, {1, 3}, {.errors = 10});
    const ErrorRates resumed = simulated(experiment, {3, 4}, {.errors = 30}, 1, start);
    const ErrorRates whole = simulated(experiment, {3, 4}, {.errors = 30});
    ASSERT_EQ(resumed.points.size(), 3);
    EXPECT_EQ(resumed.points[0].counts, start.points[0].counts);
    for (size_t i = 0; i < 2; ++i) EXPECT_EQ(resumed.points[i + 1].counts, whole.points[i].counts);
    EXPECT_EQ(simulated(experiment, {}, {.errors = 5}, 1, start).points[1].counts, start.points[1].counts);
    EXPECT_REFUSED(Simulation(tripled(6), {}, {}, start), "contents differ");
    EXPECT_REFUSED(Simulation(tripled(5, {}, 9), {}, {}, start), "seed is '0', and this one's is '9'");
    EXPECT_REFUSED(Simulation(tripled(5, {ChannelKind::rayleigh}), {}, {}, start), "channel");
}

TEST(Simulation, CancellingKeepsAPrefixOfTheFrames) {
    const auto experiment = tripled(5);
    Simulation simulation(experiment, {3}, {.frames = uint64_t{1} << 50});
    const auto cancel = [](const Progress& progress) {
        if (progress.done > 0) throw std::out_of_range("cancelled");
    };
    EXPECT_THROW(simulation.run(2, cancel), std::out_of_range);
    const ErrorRates rates = simulation.rates();
    EXPECT_TRUE(rates.interrupted);
    const Counts counts = rates.points[0].counts;
    EXPECT_EQ(simulated(experiment, {3}, {.frames = counts.frames}).points[0].counts, counts);
}

TEST(Simulation, ATimeLimitReachesEveryPoint) {
    const ErrorRates rates = simulated(tripled(5), {1, 2, 3}, {.time_limit = 1e-9}, 2);
    EXPECT_FALSE(rates.interrupted);
    for (const ErrorRatePoint& point : rates.points) EXPECT_GT(point.counts.frames, 0);
}

TEST(Simulation, UnderATimeLimitRangesGrowFromOneFrame) {
    const auto experiment = tripled(5);
    Simulation simulation(experiment, {1}, {.time_limit = 1e6});
    const FrameRange first = simulation.next_range(1, 1);
    EXPECT_EQ(first.count, 1);
    simulation.add(first, experiment->run(first, {}), 1e-6);
    EXPECT_EQ(simulation.next_range(1, 1).count, 8 - 8 % experiment->least_range());
}

TEST(ErrorRateInterval, IsClopperAndPearsons) {
    EXPECT_NEAR(error_rate_interval(0, 100).high, 1 - std::pow(0.025, 0.01), 1e-12);
    EXPECT_NEAR(error_rate_interval(100, 100).low, std::pow(0.025, 0.01), 1e-12);
    EXPECT_NEAR(error_rate_interval(5, 20).low, 0.08657, 1e-5);
    EXPECT_NEAR(error_rate_interval(5, 20).high, 0.49105, 1e-5);
    EXPECT_NEAR(error_rate_interval(100, 1'000'000'000'000).high * 1e12, 121.627, 1e-3);  // Poisson's.
    EXPECT_EQ(error_rate_interval(0, 0).high, 1);
}

ErrorModel one_detector_each(const std::vector<double>& priors) {
    Support each(priors.size());
    std::iota(each.begin(), each.end(), 0);
    const BinaryMatrix identity = BinaryMatrix::from_entries(each.size(), each.size(), each, each);
    return {identity, identity, priors};
}

TEST(ShotSampler, MechanismsHappenIndependentlyAtTheirRates) {
    const ErrorModel model = one_detector_each({0, 0.01, 0.3, 0, 0.5, 0.9, 1, 0});
    const ShotSampler sampler(model);
    std::array<std::array<uint64_t, 8>, 8> both{};
    constexpr size_t kShots = 10'000;
    RandomStream random(1, 0);
    for (size_t shot = 0; shot < kShots; ++shot) {
        uint8_t detectors = 0, observables = 0;
        sampler.sample(random, {&detectors, 1}, {&observables, 1});
        ASSERT_EQ(detectors, observables);
        parity::for_each_one(detectors, [&](uint32_t i) {
            parity::for_each_one(detectors, [&](uint32_t j) { ++both[i][j]; });
        });
    }
    for (size_t i = 0; i < 8; ++i) {
        for (size_t j = 0; j <= i; ++j)
            expect_share(both[i][j], kShots, model.priors[i] * (i == j ? 1 : model.priors[j]));
    }
}

TEST(DemExperiment, FindsTheLogicalErrorRateOfARepetitionCode) {
    ErrorModel model{
        BinaryMatrix::from_entries(2, 3, Support{0, 0, 1, 1}, Support{0, 1, 1, 2}), {}, {0.1, 0.1, 0.1}};
    EXPECT_REFUSED(DemExperiment("", SyndromeDecoder(model), 0), "no observables");
    model.observables = BinaryMatrix::from_entries(1, 3, Support{0}, Support{0});
    const auto experiment = std::make_shared<DemExperiment>("", SyndromeDecoder(model), 0);
    const Counts counts = simulated(experiment, {}, {.frames = 5000}).points[0].counts;
    expect_share(counts.frame_errors, 5000, 0.028);
    EXPECT_EQ(simulated(experiment, {}, {.frames = 5000}, 2).points[0].counts, counts);
}

}  // namespace
}  // namespace cavity::simulate
