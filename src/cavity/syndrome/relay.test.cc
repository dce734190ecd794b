#include "cavity/syndrome/relay.h"

#include "cavity/syndrome/correlated.h"
#include "cavity/syndrome/models.test.h"
#include "cavity/syndrome/relay_units.h"

namespace cavity::syndrome {
namespace {

TEST(Relay, GivesTheSameCorrectionsOnEveryVectorTarget) {
    const ErrorModel model = toric_code(6, 0.07);
    const SampledShots shots(model, 70, 1);
    const Corrections expected = decode_all(SyndromeDecoder(model), shots.syndromes);
    on_every_target(
        [&] { EXPECT_EQ(decode_all(SyndromeDecoder(model), shots.syndromes).columns, expected.columns); });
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
        EXPECT_EQ(shots.count_logical_errors(decode_all(SyndromeDecoder(model), shots.syndromes)), 0U);
    }
}

TEST(Relay, WidensForPriorsOrDegreesThatInt8CannotHold) {
    const parity::TannerGraph graph(parity::matrix_of_columns(20, {{0}, {1}}));
    const RelayUnits usual(graph, std::vector<float>{4, 7});
    EXPECT_EQ(usual.type_for({}), LlrType::int8);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 3}, {1, INFINITY}}), LlrType::int8);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 0}}), LlrType::float32);
    EXPECT_EQ(usual.type_for(std::vector<parity::PriorChange>{{0, 60}}), LlrType::float32);
    EXPECT_EQ(RelayUnits(graph, std::vector<float>{0.5, 20}).type_for({}), LlrType::float32);
    const parity::TannerGraph heavy(parity::matrix_of_columns(20, {parity::support_of_bits(0xfffff)}));
    EXPECT_EQ(RelayUnits(heavy, std::vector<float>{4}).type_for({}), LlrType::float32);

    // Two causes of weights 59.9 and 62.2 would both saturate int8.
    const ErrorModel model{
        parity::matrix_of_columns(3, {{0, 1}, {0}, {1}, {2}}), {}, {1e-27, 1e-13, 1e-13, 0.4}};
    EXPECT_EQ(correction_of(decode_all(SyndromeDecoder(model), {{0, 1}})), (Support{1, 2}));
}

TEST(Relay, AShotsOwnPriorsWorkWhateverTheModelsWere) {
    ErrorModel model = toric_code(6, 0);
    for (size_t j = 0; j < model.priors.size(); ++j) model.priors[j] = j % 5 < 2 ? 0.15 : 0.005;
    const SampledShots shots(model, 300, 5);
    const size_t expected = shots.count_logical_errors(decode_all(SyndromeDecoder(model), shots.syndromes));
    std::vector<double> priors;
    for (int shot = 0; shot < 300; ++shot)
        priors.insert(priors.end(), model.priors.begin(), model.priors.end());
    for (const double placeholder : {0.0, 1e-30, 0.01, 0.49, 0.5}) {
        const SyndromeDecoder decoder(toric_code(6, placeholder), {.method = SyndromeMethod::relay});
        EXPECT_LE(shots.count_logical_errors(decode_all(decoder, shots.syndromes, priors)), expected + 4);
    }
}

TEST(Relay, IsNotStalledByACycleOfErasures) {
    const ErrorModel square{
        parity::matrix_of_columns(4, {{0, 1}, {1, 2}, {2, 3}, {0, 3}}), {}, std::vector(4, 0.5)};
    const Corrections results =
        decode_all(SyndromeDecoder(square, {.method = SyndromeMethod::relay}), {{0, 2}});
    EXPECT_TRUE(results.valid[0]);
    EXPECT_LT(results.iterations[0], 500U);
}

TEST(Polisher, ShortensDetoursAndTakesTheLighterSideOfEachDifference) {
    // Columns 0 to 3 make a square, and 4 to 6 a triangle.
    const SearchGraph graph(
        parity::matrix_of_columns(7, {{0, 1}, {1, 2}, {2, 3}, {0, 3}, {4, 5}, {5, 6}, {4, 6}}));
    const std::vector<float> weights = {3, 3, 2, 2, 1, 1, 1};
    Polisher polisher(graph);
    Support correction = {5, 1, 4, 0};
    polisher.polish(correction, weights);
    EXPECT_EQ(correction, (Support{2, 3, 6}));

    correction = {0, 1, 6};
    polisher.combine(correction, {2, 3, 4, 5}, weights);
    EXPECT_EQ(correction, (Support{2, 3, 6}));
}

TEST(BasisSplit, FindsTheTwoBasesOnlyWhereThereAreTwo) {
    const std::optional<BasisSplit> split = find_basis_split(toric_code(5, 0.01, true).checks);
    ASSERT_TRUE(split);
    for (size_t check = 0; check < 50; ++check) EXPECT_EQ(split->basis_of_check[check], check / 25);
    EXPECT_EQ(split->bases[0].graph.tanner.matrix(), toric_code(5, 0.01).checks);
    EXPECT_FALSE(find_basis_split(toric_code(5, 0.01).checks));

    BinaryMatrix
        ladder;  // A repetition code of distance 3 in time: every edge is the sum of two boundary edges.
    for (uint32_t check = 0; check < 60; ++check) {
        ladder.add_column(Support{check});
        ladder.add_column(Support{check, check + (check < 58 ? 2 : 100)});
        if (check % 2 == 0) ladder.add_column(Support{check, check + 1});
    }
    EXPECT_FALSE(find_basis_split(ladder));
}

TEST(BasisSplit, UsingYErrorsBeatsDecodingTheBasesApart) {
    const ErrorModel model = toric_code(7, 0.03, true);
    const SampledShots shots(model, 400, 4);
    ErrorModel apart = model;
    for (size_t j = 0; j < model.priors.size(); ++j) apart.priors[j] = j % 3 == 2 ? 0 : 0.06;
    const size_t errors_apart =
        shots.count_logical_errors(decode_all(SyndromeDecoder(apart), shots.syndromes));

    const std::optional<BasisSplit> split = find_basis_split(model.checks);
    const std::vector<float> weights(model.priors.size(), std::log(0.97F / 0.03F));
    std::vector<Shot> solved(400);
    std::vector<Shot*> pointers;
    for (Shot& shot : solved) {
        shot.syndrome = shots.syndromes[pointers.size()];
        pointers.push_back(&shot);
    }
    make_correlated_solver(*split, weights, {})->solve(pointers, [] {});
    size_t errors = 0;
    for (size_t i = 0; i < solved.size(); ++i) {
        EXPECT_EQ(model.checks.times(solved[i].correction), shots.syndromes[i]);
        errors += model.observables.times(solved[i].correction) != model.observables.times(shots.errors[i]);
    }
    EXPECT_LT(errors, 0.7 * errors_apart);
}

}  // namespace
}  // namespace cavity::syndrome
