#include <cmath>

#include "cavity/base/testing.test.h"
#include "cavity/codes/analysis/code_ensemble.h"
#include "cavity/codes/analysis/density.h"
#include "cavity/codes/analysis/predict.h"
#include "cavity/codes/code_name.h"
#include "cavity/io/code_file.h"

namespace cavity::codes {
namespace {

Threshold threshold_of(const char* lambda, const char* rho, ChannelKind kind) {
    return find_threshold(DegreeDistributions::parse(lambda, rho), kind);
}

/// Each entry counts parallel edges. They become circulants with different shifts.
std::shared_ptr<const LdpcCode> lifted_protograph(const std::vector<std::vector<uint32_t>>& base,
                                                  const Support& sent_blocks) {
    constexpr uint32_t kLift = 13;
    Support rows, columns, sent;
    for (uint32_t row = 0; row < base.size() * kLift; ++row) {
        for (uint32_t block = 0; block < base[0].size(); ++block) {
            for (uint32_t edge = 0; edge < base[row / kLift][block]; ++edge) {
                rows.push_back(row);
                columns.push_back(block * kLift + (row + row / kLift * block + edge * (block + 1)) % kLift);
            }
        }
    }
    for (const uint32_t block : sent_blocks) {
        for (uint32_t i = 0; i < kLift; ++i) sent.push_back(block * kLift + i);
    }
    return std::make_shared<LdpcCode>(LdpcDefinition{
        BinaryMatrix::from_entries(base.size() * kLift, base[0].size() * kLift, rows, columns), sent});
}

TEST(Capacity, GivesTheShannonLimits) {
    EXPECT_NEAR(level_of(channel_with_capacity(ChannelKind::awgn, 1 / 2.0), 1 / 2.0), 0.187, 5e-4);
    EXPECT_NEAR(level_of(channel_with_capacity(ChannelKind::awgn, 1 / 3.0), 1 / 3.0), -0.495, 5e-4);
    EXPECT_NEAR(level_of(channel_with_capacity(ChannelKind::awgn, 1e-4), 1e-4), -1.592, 2e-3);
    EXPECT_NEAR(channel_with_capacity(ChannelKind::bsc, 0.5).noise, 0.110028, 1e-6);
}

TEST(Density, CombinesAsTheChannelsDo) {
    on_every_target([] {
        const Density gaussian = Density::of({ChannelKind::awgn, 1}),
                      flips = Density::of({ChannelKind::bsc, 0.1});
        const Density twice = at_variable(gaussian, gaussian);
        EXPECT_NEAR(twice.information(), capacity({ChannelKind::awgn, std::sqrt(0.5)}), 1e-5);
        EXPECT_NEAR(twice.bhattacharyya(), std::exp(-1), 1e-12);
        EXPECT_NEAR(at_check(flips, flips).information(), capacity({ChannelKind::bsc, 0.18}), 1e-3);
        const Density a = Density::of({ChannelKind::bec, 0.3}), b = Density::of({ChannelKind::bec, 0.4});
        EXPECT_NEAR(at_check(a, b).information(), 0.7 * 0.6, 1e-12);
        // The chain rule: the two nodes share out the information of their inputs.
        EXPECT_NEAR(at_check(gaussian, flips).information() + at_variable(gaussian, flips).information(),
                    gaussian.information() + flips.information(), 1e-4);
    });
}

TEST(Threshold, OfRegularEnsembles) {
    EXPECT_NEAR(threshold_of("3", "6", ChannelKind::bec).channel.noise, 0.42944, 5e-6);
    EXPECT_NEAR(threshold_of("3", "6", ChannelKind::bsc).channel.noise, 0.084, 5e-4);
    EXPECT_NEAR(threshold_of("4", "8", ChannelKind::bec).channel.noise, 0.38345, 5e-6);
    EXPECT_NEAR(threshold_of("4", "8", ChannelKind::awgn).channel.noise, 0.8376, 5e-5);
    const Threshold classic = threshold_of("3", "6", ChannelKind::awgn);
    EXPECT_NEAR(classic.channel.noise, 0.8809, 5e-5);
    EXPECT_NEAR(classic.gap(), 1.101 - 0.187, 1e-3);
    EXPECT_FALSE(classic.stability_bound);
}

TEST(Threshold, StopsAtTheStabilityBound) {
    const char *lambda = "2:.38354,3:.04237,4:.57409", *rho = "5:.24123,6:.75877";
    EXPECT_NEAR(threshold_of(lambda, rho, ChannelKind::bec).channel.noise, 0.45855, 5e-6);
    const Threshold found = threshold_of(lambda, rho, ChannelKind::awgn);
    EXPECT_NEAR(found.channel.noise, 0.9116, 5e-5);
    EXPECT_EQ(found.channel.noise, found.stability_bound->noise);
    EXPECT_NEAR(threshold_of("2", "4", ChannelKind::bec).channel.noise, 1 / 3.0, 1e-6);
}

TEST(Threshold, SeesAProtographsStructure) {
    // AR4JA at rate 1/2, whose second variable is punctured. These thresholds are published with it.
    const auto code = lifted_protograph({{1, 2, 0, 0, 0}, {0, 3, 1, 1, 1}, {0, 1, 2, 2, 1}}, {0, 2, 3, 4});
    EXPECT_EQ(graph_ensemble(WorkingGraph(*code)).variables.size(), 4);  // Two of the five are alike.
    EXPECT_NEAR(find_threshold(code, ChannelKind::bec).channel.noise, 0.4387, 1e-4);
    EXPECT_NEAR(level_of(find_threshold(code, ChannelKind::awgn).channel, 0.5), 0.628, 0.015);
}

TEST(Threshold, CountsRepetitionAndPuncturing) {
    const std::vector<std::vector<uint32_t>> base = {
        {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}};
    const auto twice = lifted_protograph(base, {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5});
    EXPECT_NEAR(find_threshold(twice, ChannelKind::bec).channel.noise, std::sqrt(0.42944), 1e-5);
    EXPECT_NEAR(find_threshold(twice, ChannelKind::awgn).channel.noise, 0.8809 * std::sqrt(2), 1e-4);
    EXPECT_REFUSED(find_threshold(lifted_protograph(base, {0, 1, 2, 3}), ChannelKind::bec), "no threshold");
}

TEST(Threshold, OfARandomCodeIsItsEnsembles) {
    CodeName name("irregular:lambda=2:0.2+3:0.4+8:0.4,rho=7:0.5+8:0.5,n=4000");
    const auto code = constructed_code(name);
    EXPECT_NEAR(find_threshold(code, ChannelKind::bec).channel.noise,
                threshold_of("2:0.2,3:0.4,8:0.4", "7:0.5,8:0.5", ChannelKind::bec).channel.noise, 3e-3);
}

TEST(Threshold, SurvivesRateMatchingThatCutsCirculants) {
    // Both repeat one word of 820 bits: the first 3 times, and the second 3 and two thirds.
    const Threshold whole = find_threshold(load_code("nr:k=100,n=2460"), ChannelKind::bec);
    const Threshold cut = find_threshold(load_code("nr:k=100,n=3000"), ChannelKind::bec);
    EXPECT_STREQ(cut.structure, "protograph-cut-at-random");
    EXPECT_NEAR(std::pow(cut.channel.noise, 3000 / 820.0), std::pow(whole.channel.noise, 3), 0.01);
}

TEST(Threshold, OfDenseEnsemblesIsFarFromCapacity) {
    double least = 1;  // An erasure probability x stays as it is at p = x / lambda(1 - rho(1 - x)).
    for (int i = 1; i < 1000; ++i)
        least = std::min(least, i * 1e-4 / std::pow(1 - std::pow(1 - i * 1e-4, 199), 99));
    EXPECT_NEAR(threshold_of("100", "200", ChannelKind::bec).channel.noise, least, 1e-6);
}

TEST(Threshold, RefusesWhatHasNone) {
    EXPECT_REFUSED(threshold_of("1:0.1,3:0.9", "6", ChannelKind::awgn), "variables of degree 1");
    EXPECT_REFUSED(threshold_of("2:0.3,3:0.3", "6", ChannelKind::awgn), "add up to 0.6");
    EXPECT_REFUSED(threshold_of("0,0.5,0.5", "6", ChannelKind::awgn), "as in 2:0.4,4:0.6");
    EXPECT_REFUSED(threshold_of("6", "3", ChannelKind::awgn), "rate -1");
    EXPECT_REFUSED(threshold_of("3", "20000", ChannelKind::awgn), "the limit is 10000");
    EXPECT_REFUSED(find_threshold(load_code("conv:7,5"), ChannelKind::awgn), "LDPC and turbo");
}

}  // namespace
}  // namespace cavity::codes
