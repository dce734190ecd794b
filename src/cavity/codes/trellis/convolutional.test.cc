#include "cavity/codes/trellis/convolutional.h"

#include <fmt/ranges.h>

#include <limits>

#include "cavity/codes/code_name.h"
#include "cavity/codes/trellis/expectations.test.h"

namespace cavity::codes::trellis_tests {
namespace {

constexpr DecodingMethod kTrellisMethods[] = {DecodingMethod::viterbi, DecodingMethod::max_log_map,
                                              DecodingMethod::log_map};

std::unique_ptr<Code> conv(const std::string& items, size_t frame_k = 0, size_t frame_n = 0) {
    CodeName name("conv:" + items);
    return make_convolutional_code(name, frame_k, frame_n);
}

std::string word_of(const Code& code, const std::vector<uint8_t>& message) {
    std::vector<uint8_t> word(code.n(), 7);
    code.encode(message, word);
    return fmt::format("{}", fmt::join(word, ""));
}

/// Posterior LLRs from a sum, or a maximum, over every message.
std::vector<float> enumerated_llrs(const Code& code, std::span<const float> llrs, bool max_log) {
    std::vector<double> weights(2 * code.k());
    std::vector<uint8_t> message(code.k()), word(code.n());
    for (size_t bits = 0; bits < size_t{1} << code.k(); ++bits) {
        for (size_t i = 0; i < code.k(); ++i) message[i] = bits >> i & 1;
        code.encode(message, word);
        double cost = 0;
        for (size_t i = 0; i < code.n(); ++i) cost += word[i] * llrs[i];
        for (size_t i = 0; i < code.k(); ++i) {
            double& weight = weights[2 * i + message[i]];
            weight = max_log ? std::max(weight, std::exp(-cost)) : weight + std::exp(-cost);
        }
    }
    std::vector<float> posteriors(code.k());
    for (size_t i = 0; i < code.k(); ++i) posteriors[i] = std::log(weights[2 * i] / weights[2 * i + 1]);
    return posteriors;
}

TEST(Convolutional, EncodesTextbookExamples) {
    EXPECT_EQ(word_of(*conv("7,5,k=4"), {1, 0, 1, 1}), "111000010111");
    EXPECT_EQ(word_of(*conv("171,133,k=1"), {1}), "11101111000111");
    EXPECT_EQ(word_of(*conv("7,5,k=4,puncture=1110"), {1, 0, 1, 1}), "111000011");
    // (1 + D^2) / (1 + D + D^2) = 1 + D + D^2 + D^4 + D^5 + D^7 + D^8 + ...
    EXPECT_EQ(word_of(*conv("7,5,feedback=7,k=9,terminated=false"), {1, 0, 0, 0, 0, 0, 0, 0, 0}),
              "110101000101000101");
}

TEST(Convolutional, MatchesThePublishedVectors) {
    REQUIRE_SHARED_DATA();
    const auto rows = fec_rows("vectors/conv_viterbi.csv.gz");
    ASSERT_EQ(rows.size(), 40);
    for (const auto& row : rows) {
        std::string items = "terminated=false,k=" + row[1];
        std::istringstream generators(row[0]), received(row[5]);
        for (std::string taps; generators >> taps;)
            items += fmt::format(",{:o}", std::stoi(taps, nullptr, 2));
        const auto code = conv(items);
        EXPECT_EQ(word_of(*code, hex_bits(row[2], code->k())),
                  fmt::format("{}", fmt::join(hex_bits(row[3], code->n()), "")));
        std::vector<float> llrs;
        for (float value = 0; received >> value;) llrs.push_back(-value);
        ASSERT_EQ(llrs.size(), code->n());
        EXPECT_TRUE(std::ranges::equal(decode_frames(*code, llrs).bits, hex_bits(row[4], code->k())));
    }
}

TEST(Convolutional, AgreesWithEnumeration) {
    for (const char* items :
         {"3,1,k=1", "7,5,k=9", "171,133,k=9,terminated=false", "23,33,25,feedback=23,k=8",
          "13,15,feedback=13,k=9,terminated=false,puncture=1110", "6,3,5,7,k=7"}) {
        SCOPED_TRACE(items);
        const auto code = conv(items);
        const NoisyFrames frames(*code, 3, 0);
        for (const DecodingMethod method : kTrellisMethods) {
            std::vector<float> expected;
            for (size_t frame = 0; frame < 3; ++frame) {
                const std::span llrs = std::span(frames.llrs).subspan(frame * code->n());
                std::ranges::copy(enumerated_llrs(*code, llrs, method != DecodingMethod::log_map),
                                  std::back_inserter(expected));
            }
            on_every_target([&] {
                const DecodedBatch decoded = decode_frames(*code, frames.llrs, {.method = method});
                EXPECT_THAT(decoded.llrs, testing::Pointwise(testing::FloatNear(5e-5), expected));
                for (size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(decoded.bits[i], expected[i] < 0);
                EXPECT_THAT(decoded.valid, testing::Each(1));
            });
        }
    }
}

TEST(Convolutional, ResultsDependOnNeitherBatchNorTarget) {
    const auto code = conv("23,35,k=100");
    const NoisyFrames frames(*code, 19, 0.08, ChannelKind::bsc);
    for (const DecodingMethod method : kTrellisMethods) {
        const DecodedBatch batch = decode_frames(*code, frames.llrs, {.method = method});
        const auto compare = [&] { expect_same_alone(*code, frames.llrs, {.method = method}, batch, 6); };
        method == DecodingMethod::log_map ? compare()
                                          : on_every_target(compare);  // Not all fuse multiply-add.
    }
}

TEST(Convolutional, LongFramesGoInSegments) {
    const auto code = conv("21675,27123,k=280,terminated=false");  // 8,192 states.
    const NoisyFrames frames(*code, 1, 1);
    const DecodedBatch decoded = decode_frames(*code, frames.llrs);
    for (size_t i = 0; i < code->k(); ++i) EXPECT_EQ(decoded.bits[i], decoded.llrs[i] < 0) << i;
    const NoisyFrames clear(*code, 1, 8);
    EXPECT_EQ(clear.errors(decode_frames(*code, clear.llrs)), 0);
}

TEST(Convolutional, CanBeCancelledWithinAFrame) {
    const auto code = conv("21675,27123,k=400");
    DecodedBatch decoded;
    decoded.resize(1, code->k(), false);
    DecodedFrames out = decoded.rows(0, 1);
    out.poll = [calls = 0]() mutable {
        if (++calls == 2) throw InputError("cancelled");
    };
    EXPECT_REFUSED(
        code->decoder({.method = DecodingMethod::max_log_map})->decode(std::vector<float>(code->n()), out),
        "cancelled");
}

TEST(Convolutional, MeetsAPublishedErrorRate) {
    const auto code = conv("23,33,feedback=23,k=1024");
    const NoisyFrames frames(*code, 400, 3);
    expect_rate(frames.errors(decode_frames(*code, frames.llrs, {.method = DecodingMethod::max_log_map})),
                400, 0.319);
}

TEST(Convolutional, TakesAnyLlr) {
    const auto code = conv("171,133,k=60");
    for (const DecodingMethod method : kTrellisMethods) {
        EXPECT_EQ(decode_frames(*code, std::vector<float>(code->n()), {.method = method}).valid[0], 0);
        for (const float certain : {1e30F, std::numeric_limits<float>::infinity()}) {
            NoisyFrames frames(*code, 4, 5);
            for (size_t i = 0; i + 1 < frames.llrs.size(); i += 7) {
                frames.llrs[i] = frames.words[i] ? -certain : certain;
                frames.llrs[i + 1] = 0;
            }
            const DecodedBatch decoded = decode_frames(*code, frames.llrs, {.method = method});
            EXPECT_EQ(frames.errors(decoded), 0);
            EXPECT_THAT(decoded.valid, testing::Each(1));

            // Certain bits that no word has: hard decisions, of which one is wrong.
            for (size_t i = 0; i < frames.llrs.size(); ++i)
                frames.llrs[i] = frames.words[i] ? -certain : certain;
            frames.llrs[50] *= -1;
            EXPECT_EQ(frames.errors(decode_frames(*code, frames.llrs, {.method = method})), 0);
        }
    }
    NoisyFrames frames(*code, 20, 1);
    const DecodedBatch plain = decode_frames(*code, frames.llrs);
    for (float& llr : frames.llrs) llr *= 16;
    EXPECT_EQ(decode_frames(*code, frames.llrs).bits, plain.bits);
}

TEST(Convolutional, TakesItsLengthFromTheFrames) {
    EXPECT_EQ(conv("171,133")->k(), 1024);
    EXPECT_EQ(conv("171,133", 10)->n(), 32);
    EXPECT_EQ(conv("171,133", 0, 32)->k(), 10);
    EXPECT_EQ(conv("171,133,puncture=111001", 0, 400)->k(), 294);
    EXPECT_EQ(conv("171,133,k=5", 10)->k(), 5);
    EXPECT_REFUSED(conv("171,133", 0, 33), "k=10 makes 32, and k=11 makes 34");
    EXPECT_REFUSED(conv("171,133", 0, 12), "too short");
}

TEST(Convolutional, RefusesBadNames) {
    EXPECT_REFUSED(conv("171"), "two or more generators");
    EXPECT_REFUSED(conv("171,139"), "octal");
    EXPECT_REFUSED(conv("1,1"), "needs memory");
    EXPECT_REFUSED(conv("171,1333333"), "constraint length 19");
    EXPECT_REFUSED(conv("171,133,feedback=7"), "as many binary digits");
    EXPECT_REFUSED(conv("7,5,k=0"), "at least 1");
    EXPECT_REFUSED(conv("7,5,k=1e9"), "at most 16777216");
    EXPECT_REFUSED(conv("7,5,puncture=100"), "too few");
    EXPECT_REFUSED(conv("7,5,puncture=3/4"), "such as 111001");
    EXPECT_REFUSED(conv("7,5,rate=2"), "k, feedback, terminated, puncture");
    EXPECT_REFUSED(conv("7,5")->decoder({.method = DecodingMethod::min_sum}), "auto, viterbi, log-map");
}

}  // namespace
}  // namespace cavity::codes::trellis_tests
