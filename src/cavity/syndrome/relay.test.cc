#include "cavity/syndrome/relay.h"

#include "cavity/syndrome/models.test.h"
#include "cavity/syndrome/relay_runners.h"

namespace cavity::syndrome {
namespace {

const SyndromeOptions kRelay{.method = SyndromeMethod::relay};

/// A random code of 1,000 bits, with three checks on each bit and about six bits in each check.
BinaryMatrix ldpc_checks() {
    std::mt19937 random(2);
    std::array<Support, 3> layers;
    for (uint32_t layer = 0; layer < 3; ++layer) {
        for (uint32_t bit = 0; bit < 1000; ++bit) layers[layer].push_back(167 * layer + bit / 6);
        std::ranges::shuffle(layers[layer], random);
    }
    BinaryMatrix checks;
    for (size_t bit = 0; bit < 1000; ++bit)
        checks.add_column(Support{layers[0][bit], layers[1][bit], layers[2][bit]});
    return checks;
}

TEST(Relay, GivesTheSameCorrectionsOnEveryVectorTarget) {
    const ErrorModel model = toric_code(6, 0.07);
    const SampledShots shots(model, 70, 1);
    const Corrections expected = decode_all(SyndromeDecoder(model, kRelay), shots.syndromes);
    on_every_target([&] {
        EXPECT_EQ(decode_all(SyndromeDecoder(model, kRelay), shots.syndromes).columns, expected.columns);
    });
}

TEST(Relay, CorrectsEveryErrorBelowHalfTheDistanceAtAnyScaleOfPriors) {
    for (const double prior : {0.2, 1e-3, 1e-40}) {
        const ErrorModel model = toric_code(5, prior);
        SampledShots shots(model, 0, 0);
        for (uint32_t pair = 0; pair < 50 * 50; ++pair) {
            if (pair / 50 >= pair % 50) continue;
            shots.syndromes.push_back(
                model.checks.times(shots.errors.emplace_back(Support{pair / 50, pair % 50})));
        }
        EXPECT_EQ(shots.count_logical_errors(decode_all(SyndromeDecoder(model, kRelay), shots.syndromes)),
                  0U);
    }
}

TEST(Relay, WidensForPriorsOrDegreesThatInt8CannotHold) {
    const parity::TannerGraph graph(parity::matrix_of_columns(20, {{0}, {1}}));
    const std::vector<float> weights = {4, 7}, uneven = {0.5, 20};
    const RelayRunners usual(graph, weights, {});
    EXPECT_EQ(usual.type_for({}), LlrType::int8);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 3}, {1, INFINITY}}), LlrType::int8);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 0}}), LlrType::int8);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 0}, {1, 0}}), LlrType::float32);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 60}}), LlrType::float32);
    EXPECT_EQ(RelayRunners(graph, uneven, {}).type_for({}), LlrType::float32);
    const parity::TannerGraph heavy(parity::matrix_of_columns(20, {parity::support_of_bits(0xfffff)}));
    EXPECT_EQ(RelayRunners(heavy, std::span(weights).first(1), {}).type_for({}), LlrType::float32);

    // Two causes of weights 59.9 and 62.2 would both saturate int8.
    const ErrorModel model{
        parity::matrix_of_columns(3, {{0, 1}, {0}, {1}, {2}}), {}, {1e-27, 1e-13, 1e-13, 0.4}};
    EXPECT_EQ(correction_of(decode_all(SyndromeDecoder(model, kRelay), {{0, 1}})), (Support{1, 2}));
}

TEST(Relay, AShotsOwnPriorsWorkWhateverTheModelsWere) {
    ErrorModel model = toric_code(6, 0);
    for (size_t j = 0; j < model.priors.size(); ++j) model.priors[j] = j % 5 < 2 ? 0.15 : 0.005;
    const SampledShots shots(model, 300, 5);
    const size_t expected =
        shots.count_logical_errors(decode_all(SyndromeDecoder(model, kRelay), shots.syndromes));
    std::vector<double> priors;
    for (int shot = 0; shot < 300; ++shot)
        priors.insert(priors.end(), model.priors.begin(), model.priors.end());
    for (const double placeholder : {0.0, 1e-30, 0.01, 0.49, 0.5}) {
        const SyndromeDecoder decoder(toric_code(6, placeholder), kRelay);
        EXPECT_LE(shots.count_logical_errors(decode_all(decoder, shots.syndromes, priors)), expected + 4);
    }
}

TEST(Relay, IsNotStalledByACycleOfErasures) {
    const ErrorModel square{
        parity::matrix_of_columns(4, {{0, 1}, {1, 2}, {2, 3}, {0, 3}}), {}, std::vector(4, 0.5)};
    const Corrections results = decode_all(SyndromeDecoder(square, kRelay), {{0, 2}});
    EXPECT_TRUE(results.valid[0]);
    EXPECT_LT(results.iterations[0], 500U);
}

TEST(Relay, DecodesAClassicalCodeAsWellAsSumProductDoes) {
    const ErrorModel model{ldpc_checks(), {}, std::vector(1000, 0.065)};
    const SampledShots shots(model, 60, 7);
    const auto count_wrong = [&](const SyndromeOptions& options) {
        const Corrections results = decode_all(SyndromeDecoder(model, options), shots.syndromes);
        size_t wrong = 0;
        for (size_t shot = 0; shot < 60; ++shot) wrong += correction_of(results, shot) != shots.errors[shot];
        return wrong;
    };
    const size_t by_sum_product = count_wrong({.method = SyndromeMethod::bp});
    EXPECT_LE(count_wrong({.max_iter = 40}), by_sum_product);
    EXPECT_GT(count_wrong({.method = SyndromeMethod::relay, .max_iter = 40}), by_sum_product);
}

TEST(Polisher, ShortensDetours) {
    // Columns 0 to 3 make a square, and 4 to 6 a triangle.
    const SearchGraph graph(
        parity::matrix_of_columns(7, {{0, 1}, {1, 2}, {2, 3}, {0, 3}, {4, 5}, {5, 6}, {4, 6}}));
    const std::vector<float> weights = {3, 3, 2, 2, 1, 1, 1};
    Polisher polisher(graph, ClassRule::may_change);
    Support correction = {5, 1, 4, 0};
    polisher.polish(correction, weights);
    EXPECT_EQ(correction, (Support{2, 3, 6}));
}

}  // namespace
}  // namespace cavity::syndrome
