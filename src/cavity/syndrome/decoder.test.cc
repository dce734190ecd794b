#include "cavity/syndrome/decoder.h"

#include <set>

#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

std::vector<double> awkward_priors(std::mt19937& random, size_t count) {
    constexpr std::array kChoices = {0.0, 1.0, 0.5, 0.9, 1e-30, 1e-300, 0.3, 0.1, 0.05, 0.01, 0.01, 0.001};
    std::vector<double> priors(count);
    for (double& prior : priors) prior = kChoices[random() % kChoices.size()];
    return priors;
}

bool is_possible(const Support& error, std::span<const double> priors) {
    for (uint32_t j = 0; j < priors.size(); ++j) {
        if (priors[j] == (std::ranges::binary_search(error, j) ? 0 : 1)) return false;
    }
    return true;
}

// The matrices have empty and equal columns, empty rows, and often more checks than columns.
TEST(SyndromeDecoder, FindsACorrectionExactlyWhenOneIsPossible) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 40; ++trial) {
        const size_t checks = 1 + random() % 5;
        const size_t columns = random() % 9;
        const BinaryMatrix matrix = parity::random_binary_matrix(random, checks, columns, 3);
        const std::vector<double> priors = awkward_priors(random, columns);
        std::set<Support> possible;
        for (uint64_t e = 0; e >> columns == 0; ++e) {
            if (is_possible(parity::support_of_bits(e), priors))
                possible.insert(matrix.times(parity::support_of_bits(e)));
        }
        std::vector<Support> syndromes;
        std::vector<double> repeated;
        for (uint64_t s = 0; s >> checks == 0; ++s) {
            syndromes.push_back(parity::support_of_bits(s));
            repeated.insert(repeated.end(), priors.begin(), priors.end());
        }
        for (const SyndromeOptions& options : complete_methods()) {
            const SyndromeDecoder other({matrix, {}, awkward_priors(random, columns)}, options);
            for (const Corrections& results :
                 {decode_all(SyndromeDecoder({matrix, {}, priors}, options), syndromes),
                  decode_all(other, syndromes, repeated)}) {
                for (size_t shot = 0; shot < syndromes.size(); ++shot) {
                    ASSERT_EQ(results.valid[shot], possible.contains(syndromes[shot])) << trial;
                    if (!results.valid[shot]) continue;
                    ASSERT_EQ(matrix.times(results.columns_of(shot)), syndromes[shot]);
                    ASSERT_TRUE(is_possible(correction_of(results, shot), priors));
                }
            }
        }
    }
}

TEST(SyndromeDecoder, SaysAtOnceThatASyndromeHasNoSolution) {
    const ErrorModel triangle{parity::matrix_of_columns(3, {{0, 2}, {0, 1}, {1, 2}}), {}, {0.1, 0.1, 0.1}};
    for (const SyndromeOptions& options : complete_methods()) {
        const Corrections results = decode_all(SyndromeDecoder(triangle, options), {{0}});
        EXPECT_FALSE(results.valid[0]);
        EXPECT_EQ(results.iterations[0], 0U);
    }
}

TEST(SyndromeDecoder, TakesTheLikelierOfEqualColumnsAndAssumesLikelyOnes) {
    const ErrorModel model{parity::matrix_of_columns(2, {{0}, {0}, {}, {}, {1}}),
                           parity::matrix_of_columns(1, {{}, {0}, {}, {}, {}}),
                           {0.01, 0.1, 0.8, 0.2, 0.1}};
    for (const SyndromeOptions& options : complete_methods()) {
        const Corrections results = decode_all(SyndromeDecoder(model, options), {{0}, {}});
        EXPECT_EQ(correction_of(results, 0), (Support{1, 2}));
        EXPECT_EQ(correction_of(results, 1), Support{2});
        EXPECT_THAT(results.observables, testing::ElementsAre(1, 0));
    }
}

TEST(SyndromeDecoder, AShotDependsOnNeitherItsBatchNorTheThreads) {
    for (const ErrorModel& model :
         {toric_code(6, 0.08), toric_code(6, 0.05, true), colour_code(6, 0.07), colour_code(6, 0.04, true)}) {
        const SampledShots shots(model, 70, 2);
        for (const SyndromeMethod method :
             {SyndromeMethod::automatic, SyndromeMethod::bp_osd, SyndromeMethod::bp_lsd}) {
            const SyndromeDecoder decoder(model, {.method = method});
            const Corrections together = decode_all(decoder, shots.syndromes);
            EXPECT_EQ(decode_all(decoder, shots.syndromes, {}, false, 2).columns, together.columns);
            for (size_t shot = 0; shot < 70; shot += 6) {
                const Corrections alone = decode_all(decoder, {shots.syndromes[shot]});
                EXPECT_EQ(correction_of(alone), correction_of(together, shot));
                EXPECT_EQ(alone.iterations[0], together.iterations[shot]);
            }
        }
    }
}

TEST(SyndromeDecoder, AShotsOwnPriorsLocateErasures) {
    // A fifth of the qubits are erased, and half of those flip: hopeless without their places, and easy with
    // them.
    const ErrorModel model = toric_code(8, 0.001);
    std::mt19937 random(3);
    SampledShots shots(model, 0, 0);
    std::vector<double> priors;
    for (int shot = 0; shot < 100; ++shot) {
        Support& error = shots.errors.emplace_back();
        for (uint32_t j = 0; j < model.priors.size(); ++j) {
            const bool erased = random() % 4 == 0;
            priors.push_back(erased ? 0.5 : shot % 2 * 0.001);
            if (erased && random() % 2 == 0) error.push_back(j);
        }
        shots.syndromes.push_back(model.checks.times(error));
    }
    for (const SyndromeMethod method :
         {SyndromeMethod::automatic, SyndromeMethod::bp_osd, SyndromeMethod::bp_lsd}) {
        const SyndromeDecoder decoder(model, {.method = method});
        EXPECT_LE(shots.count_logical_errors(decode_all(decoder, shots.syndromes, priors)), 2U);
        EXPECT_GE(shots.count_logical_errors(decode_all(decoder, shots.syndromes)), 20U);
    }
}

TEST(SyndromeDecoder, RefusesBadInput) {
    const BinaryMatrix matrix = parity::matrix_of_columns(2, {{0}, {1}});
    const BinaryMatrix none;
    EXPECT_REFUSED(SyndromeDecoder({matrix, none, {0.1}}), "expected 2 priors");
    EXPECT_REFUSED(SyndromeDecoder({matrix, none, {0.1, NAN}}), "prior 1 is nan");
    EXPECT_REFUSED(SyndromeDecoder({matrix, parity::matrix_of_columns(1, {{0}}), {0.1, 0.1}}),
                   "expected 2 columns of observables");
    EXPECT_REFUSED(SyndromeDecoder({matrix, none, {0.1, 0.1}}, {.osd_order = 2}), "option of bp-osd");
    const SyndromeDecoder decoder({matrix, none, {0.1, 0.1}});
    const std::vector<uint8_t> bytes = {1, 4};
    EXPECT_REFUSED(decoder.decode({1, bytes}), "expected 1 bytes for 1 syndromes of 2 checks, but got 2");
    EXPECT_REFUSED(decoder.decode({2, bytes}), "syndrome 1 has a bit set past its 2 checks");
    EXPECT_REFUSED(decode_all(decoder, {{0}}, std::vector{0.1, 1.5}), "prior 1 of shot 0 is 1.5");
    EXPECT_REFUSED(decode_all(decoder, {{0}}, {}, true), "soft output needs");
}

}  // namespace
}  // namespace cavity::syndrome
