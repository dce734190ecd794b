#include "cavity/cuda/gpu.test.h"
#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

using cuda::OnGpu;

void expect_same_corrections(const ErrorModel& model, const SyndromeOptions& options, size_t count,
                             std::span<const double> priors = {}) {
    const SampledShots shots(model, count, 5);
    const Corrections expected =
        decode_all(SyndromeDecoder(model, options), shots.syndromes, priors, false, 0);
    const Corrections found =
        decode_all(SyndromeDecoder(model, cuda::on_gpu(options)), shots.syndromes, priors, false, 0);
    EXPECT_TRUE(found.starts == expected.starts && found.columns == expected.columns);
    EXPECT_TRUE(found.valid == expected.valid && found.iterations == expected.iterations);
}

TEST_F(OnGpu, TheRelayGivesTheProcessorsCorrections) {
    const ErrorModel model = colour_code(6, 0.06);
    for (const size_t count : {1, 1000}) expect_same_corrections(model, {}, count);
    expect_same_corrections(model, {.max_iter = 3}, 100);
    expect_same_corrections(model, {.method = SyndromeMethod::relay, .max_iter = 3, .seed = 4}, 100);
    expect_same_corrections(model, {.schedule = SweepSchedule::flooding, .solutions = 2, .scaling = 0.9},
                            100);
}

TEST_F(OnGpu, AMillionShotsGiveTheProcessorsCorrections) {
    expect_same_corrections(colour_code(6, 0.02), {}, 1'000'000);
}

TEST_F(OnGpu, SplitBasesGiveTheProcessorsCorrections) {
    expect_same_corrections(colour_code(9, 0.04, true), {.effort = 2}, 200);
}

TEST_F(OnGpu, WindowsGiveTheProcessorsCorrections) {
    // A colour code with noisy measurements, for 150 rounds.
    const ErrorModel code = colour_code(6, 0.02);
    const auto size = static_cast<uint32_t>(code.checks.row_count());
    ErrorModel model{BinaryMatrix(151 * size), BinaryMatrix(code.observables.row_count())};
    for (uint32_t start = 0; start < 150 * size; start += size) {
        for (size_t v = 0; v < code.priors.size(); ++v) {
            Support checks;
            for (const uint32_t check : code.checks.column(v)) checks.push_back(start + check);
            model.checks.add_column(checks);
            model.observables.add_column(code.observables.column(v));
        }
        for (uint32_t check = start; check < start + size; ++check) {
            model.checks.add_column(Support{check, check + size});
            model.observables.add_column(Support{});
        }
    }
    model.priors.assign(model.checks.column_count(), 0.01);
    expect_same_corrections(model, {}, 300);
}

TEST_F(OnGpu, AShotsOwnPriorsGiveTheProcessorsCorrections) {
    const ErrorModel model = colour_code(6, 0.06);
    std::vector<double> priors(100 * model.priors.size(), 0.06);
    for (size_t i = 0; i < priors.size(); i += 7) priors[i] = std::array{0.0, 0.01, 0.2, 0.9}[i % 4];
    expect_same_corrections(model, {.max_iter = 40}, 100, priors);
}

TEST_F(OnGpu, EveryCompleteMethodSolvesEveryShot) {
    const ErrorModel model = colour_code(6, 0.03);
    const SampledShots shots(model, 200, 6);
    for (const SyndromeOptions& options : complete_methods()) {
        const size_t errors = shots.count_logical_errors(
            decode_all(SyndromeDecoder(model, cuda::on_gpu(options)), shots.syndromes));
        EXPECT_LE(errors, 5 + shots.count_logical_errors(
                                  decode_all(SyndromeDecoder(model, options), shots.syndromes)));
    }
}

TEST_F(OnGpu, SoftOutputIsExactOnATree) {
    // The syndrome leaves two errors: the first mechanism alone, or the other two.
    for (const double p : {0.1, 1e-30}) {
        const ErrorModel model{parity::matrix_of_columns(2, {{0}, {0, 1}, {1}}), {}, {p, 0.2, p * p}};
        const SyndromeDecoder decoder(model, {.method = SyndromeMethod::bp, .device = Device::cuda});
        const Corrections found = decode_all(decoder, {{0}}, {}, true);
        const double llr = std::log(probability_of({0}, model.priors) / probability_of({1, 2}, model.priors));
        EXPECT_THAT(found.llrs,
                    testing::Pointwise(testing::FloatNear(1e-4), std::vector<double>{-llr, llr, llr}));
        EXPECT_TRUE(found.valid[0]);
    }
}

}  // namespace
}  // namespace cavity::syndrome
