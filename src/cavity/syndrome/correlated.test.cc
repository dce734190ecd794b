#include "cavity/syndrome/correlated.h"

#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

/// The model without every column for which `is_dropped` holds.
template <typename Test>
ErrorModel without_columns(const ErrorModel& model, const Test& is_dropped) {
    ErrorModel rest;
    for (size_t j = 0; j < model.priors.size(); ++j) {
        if (is_dropped(j)) continue;
        rest.checks.add_column(model.checks.column(j));
        rest.observables.add_column(model.observables.column(j));
        rest.priors.push_back(model.priors[j]);
    }
    return rest;
}

void expect_bases_of_toric_code(const ErrorModel& model, size_t area) {
    const std::optional<BasisSplit> split = find_basis_split(model.checks);
    ASSERT_TRUE(split);
    for (size_t check = 0; check < 2 * area; ++check)
        EXPECT_EQ(split->basis_of_check[check] != split->basis_of_check[0], check >= area);
    for (const BasisSplit::Basis& basis : split->bases) EXPECT_EQ(basis.checks.column_count(), 2 * area);
}

TEST(BasisSplit, FindsTheTwoBasesOnlyWhereThereAreTwo) {
    expect_bases_of_toric_code(toric_code(5, 0.01, true), 25);
    EXPECT_FALSE(find_basis_split(toric_code(5, 0.01).checks));
    EXPECT_FALSE(find_basis_split(colour_code(6, 0.01).checks));

    // A repetition code of distance 3 in time: every edge is the sum of two boundary edges.
    BinaryMatrix ladder;
    for (uint32_t check = 0; check < 60; ++check) {
        ladder.add_column(Support{check});
        ladder.add_column(Support{check, check + (check < 58 ? 2 : 100)});
        if (check % 2 == 0) ladder.add_column(Support{check, check + 1});
    }
    EXPECT_FALSE(find_basis_split(ladder));
}

TEST(BasisSplit, AllowsYErrorsWhoseHalvesAreNotColumns) {
    const ErrorModel model =
        without_columns(toric_code(6, 0.02, true), [](size_t j) { return j % 40 == 0 && j % 3 != 2; });
    expect_bases_of_toric_code(model, 36);
    const SampledShots shots(model, 300, 1);
    EXPECT_LE(shots.count_logical_errors(decode_all(SyndromeDecoder(model), shots.syndromes)), 3U);
}

TEST(BasisSplit, UsingYErrorsBeatsDecodingTheBasesApart) {
    for (const ErrorModel& model : {toric_code(7, 0.04, true), colour_code(9, 0.04, true)}) {
        const SampledShots shots(model, 300, 4);
        ErrorModel apart = model;
        for (size_t j = 0; j < model.priors.size(); ++j) apart.priors[j] = j % 3 == 2 ? 0 : 0.08;
        EXPECT_LT(shots.count_logical_errors(decode_all(SyndromeDecoder(model), shots.syndromes)),
                  0.7 * shots.count_logical_errors(decode_all(SyndromeDecoder(apart), shots.syndromes)));
    }
}

TEST(BasisSplit, AShotsOwnPriorsActAsTheModelsWould) {
    ErrorModel model = toric_code(6, 0, true);
    for (size_t j = 0; j < model.priors.size(); ++j)
        model.priors[j] = std::array{0.1, 0.01, 0.04, 0.003, 0.05}[j % 5];
    const SampledShots shots(model, 100, 5);
    std::vector<double> priors;
    for (int shot = 0; shot < 100; ++shot)
        priors.insert(priors.end(), model.priors.begin(), model.priors.end());
    EXPECT_EQ(decode_all(SyndromeDecoder(toric_code(6, 0.02, true)), shots.syndromes, priors).observables,
              decode_all(SyndromeDecoder(model), shots.syndromes).observables);
}

TEST(BasisSplit, FindsACorrectionWhereOnlyYErrorsAreAllowed) {
    ErrorModel model = toric_code(6, 0.01, true);
    const SyndromeDecoder decoder(model);
    for (size_t j = 0; j < model.priors.size(); ++j) model.priors[j] = j % 3 == 2 ? 0.2 : 0;
    const SampledShots shots(model, 20, 6);
    for (const Support& syndrome : shots.syndromes) {
        const Corrections found = decode_all(decoder, {syndrome}, model.priors);
        EXPECT_TRUE(found.valid[0]);
        EXPECT_EQ(model.checks.times(found.columns), syndrome);
        EXPECT_GT(probability_of(found.columns, model.priors), 0);
    }
}

}  // namespace
}  // namespace cavity::syndrome
