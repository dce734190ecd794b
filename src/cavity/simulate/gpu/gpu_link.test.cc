#include "cavity/simulate/gpu/gpu_link.h"

#include "cavity/codes/ldpc/examples.test.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/cuda/gpu.test.h"
#include "cavity/simulate/code_experiment.h"
#include "cavity/simulate/dem_experiment.h"
#include "cavity/syndrome/models.test.h"

namespace cavity::simulate {
namespace {

using cuda::OnGpu;

void expect_same_trace(const Experiment& on_card, const Experiment& on_processor, const FrameRange& range) {
    const Trace found = on_card.run(range, {}), expected = on_processor.run(range, {});
    EXPECT_EQ(found.total.iterations, expected.total.iterations);
    EXPECT_TRUE(found.total == expected.total && found.at_errors == expected.at_errors);
    EXPECT_EQ(on_card.setting().decoder, on_processor.setting().decoder);
}

TEST_F(OnGpu, SimulatedFramesAreThoseOfTheProcessor) {
    using enum ChannelKind;
    const std::vector<std::pair<LinkOptions, double>> links = {
        {{}, 2.5},
        {{}, -3},
        {{.all_zero = true}, 1.5},
        {{.modulation = Modulation::qam16}, 5},
        {{.channel = rayleigh, .modulation = Modulation::qam64}, 11},
        {{.channel = block_fading, .modulation = Modulation::qpsk, .blocks = 7}, 6},
        {{.channel = bsc}, 0.05},
        {{.channel = bec}, 0.35}};
    for (const LdpcCode& definition : {codes::regular_ldpc(200), codes::small_accumulator_code(),
                                       LdpcCode(nr_definition({.k = 150, .n = 1601}))}) {
        const auto code = std::make_shared<LdpcCode>(definition);
        const DecodingOptions options{.max_iter = 12};
        const auto on_card = std::make_shared<CodeDecoder>(code, cuda::on_gpu(options));
        const auto on_processor = std::make_shared<CodeDecoder>(code, options);
        for (const auto& [link, level] : links) {
            SCOPED_TRACE(testing::Message() << code->n() << " bits at " << level);
            expect_same_trace(CodeExperiment("", on_card, link, 3), CodeExperiment("", on_processor, link, 3),
                              {level, uint64_t{1} << 33, 40});
        }
    }
}

/// A link that settled nothing would pass the test above, as the host decodes what is left.
TEST_F(OnGpu, TheLinkSettlesFramesByItself) {
    for (const LdpcCode& code : {codes::regular_ldpc(200), codes::small_accumulator_code(),
                                 LdpcCode(nr_definition({.k = 40, .n = 400}))}) {
        const CodeDecoder decoder(std::make_shared<LdpcCode>(code), {.device = Device::cuda});
        std::vector<FrameVerdict> verdicts(40);
        const Channel channel(ChannelKind::awgn, Modulation::bpsk, 7, 1.0 * code.k() / code.n());
        if constexpr (cuda::kHasCuda) make_gpu_link(decoder, false)->run(channel, 1, 0, verdicts, [] {});
        for (const FrameVerdict& verdict : verdicts) EXPECT_TRUE(verdict.is_valid && verdict.wrong_bits == 0);
    }
}

TEST_F(OnGpu, SimulatedShotsAreThoseOfTheProcessor) {
    ErrorModel model = syndrome::toric_code(5, 0.07);
    model.priors[3] = 0.9;
    model.priors[8] = 0;
    expect_same_trace(DemExperiment("", SyndromeDecoder(model, {.device = Device::cuda}), 2),
                      DemExperiment("", SyndromeDecoder(model), 2), {0, uint64_t{1} << 33, 300});
}

}  // namespace
}  // namespace cavity::simulate
