#pragma once

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity {

/// Random messages, as sent and as received.
struct LdpcFrames {
    LdpcFrames(const Code& code, size_t count, double level, ChannelKind kind = ChannelKind::awgn)
        : k(code.k()), n(code.n()), messages(count * k), words(count * n), llrs(count * n) {
        draw_bits(1, 2, messages);
        code.encode(messages, words);
        Channel(kind, Modulation::bpsk, level, 1.0 * k / n).transmit(3, 4, words, llrs);
    }

    DecodedBatch decode(const Code& code, const DecodingOptions& options = {},
                        size_t at_once = 1 << 30) const {
        const size_t count = llrs.size() / n;
        DecodedBatch result;
        result.resize(count, k, true);
        const auto decoder = code.decoder(options);
        for (size_t first = 0; first < count; first += at_once) {
            const size_t end = std::min(count, first + at_once);
            decoder->decode(std::span(llrs).first(end * n).subspan(first * n), result.rows(first, end));
        }
        return result;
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

}  // namespace cavity
