#pragma once

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"
#include "cavity/codes/frame_kernels.h"

namespace cavity::codes {

inline DecodedBatch decode_frames(const Code& code, std::span<const float> llrs,
                                  const DecodingOptions& options = {}, size_t at_once = 1 << 30) {
    const size_t n = code.n(), count = llrs.size() / n;
    DecodedBatch result;
    result.resize(count, code.k(), true);
    const auto decoder = code.decoder(options);
    for (size_t first = 0; first < count; first += at_once) {
        const size_t end = std::min(count, first + at_once);
        decoder->decode(llrs.first(end * n).subspan(first * n), result.rows(first, end));
    }
    return result;
}

/// Random messages, as sent and as received.
struct NoisyFrames {
    NoisyFrames(const Code& code, size_t count, double level, ChannelKind kind = ChannelKind::awgn,
                std::optional<uint32_t> blocks = {})
        : k(code.k()), n(code.n()), messages(count * k), words(count * n), llrs(count * n) {
        draw_bits(1, 2, messages);
        code.encode(messages, words);
        Channel(kind, Modulation::bpsk, level, 1.0 * k / n, blocks).transmit(3, 4, words, llrs);
    }

    DecodedBatch decode(const Code& code, const DecodingOptions& options = {},
                        size_t at_once = 1 << 30) const {
        return decode_frames(code, llrs, options, at_once);
    }

    size_t errors(const DecodedBatch& result) const {
        size_t count = 0;
        for (size_t i = 0; i < messages.size(); i += k)
            count += !std::equal(&messages[i], &messages[i] + k, &result.bits[i]);
        return count;
    }

    size_t k, n;
    std::vector<uint8_t> messages, words;
    std::vector<float> llrs;
};

}  // namespace cavity::codes
