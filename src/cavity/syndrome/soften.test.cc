#include "cavity/syndrome/soften.h"

#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

TEST(Softener, MeasuresTheShareOfFlippedChecks) {
    // Two variables of probability p flip their check with probability 2 p (1 - p), which is 1/8 at 0.067.
    const parity::TannerGraph graph(parity::matrix_of_columns(1, {{0}, {0}}));
    const auto at = [](float p) { return std::vector<float>(2, std::log((1 - p) / p)); };
    EXPECT_FALSE(has_dense_events(graph, at(0.066F)));
    EXPECT_TRUE(has_dense_events(graph, at(0.068F)));
    EXPECT_FALSE(has_dense_events(graph, std::vector<float>{INFINITY, INFINITY}));
}

TEST(Softener, MakesFewerErrorsNearTheThresholdWhateverTheBatch) {
    const ErrorModel model = toric_code(8, 0.05, true);
    const SampledShots shots(model, 1000, 5);
    const SyndromeDecoder decoder(model);
    const Corrections found = decode_all(decoder, shots.syndromes);
    const Corrections matched = decode_all(SyndromeDecoder(model, {.effort = 0}), shots.syndromes);
    EXPECT_LT(shots.count_logical_errors(found), shots.count_logical_errors(matched));
    for (size_t shot = 0; shot < 20; ++shot)
        EXPECT_EQ(correction_of(decode_all(decoder, {shots.syndromes[shot]})), correction_of(found, shot));
}

}  // namespace
}  // namespace cavity::syndrome
