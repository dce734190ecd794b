#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace cavity {

/// Fading has Rayleigh amplitudes of unit mean power, which the receiver knows. `rayleigh` draws one for each
/// symbol, and `block_fading` one for each of a frame's blocks.
enum class ChannelKind : unsigned char { awgn, rayleigh, bsc, bec, block_fading };
constexpr std::array<const char*, 5> names_of(ChannelKind) {
    return {"awgn", "rayleigh", "bsc", "bec", "block-fading"};
}
/// Whether the channel's level is a probability, and not an Eb/N0.
constexpr bool is_binary(ChannelKind kind) {
    return kind == ChannelKind::bsc || kind == ChannelKind::bec;
}

/// Gray-labelled as in TS 38.211, 5.1: a symbol's even bits set its real part and its odd bits the imaginary.
enum class Modulation : unsigned char { bpsk, qpsk, qam16, qam64 };
constexpr std::array<const char*, 4> names_of(Modulation) {
    return {"bpsk", "qpsk", "16qam", "64qam"};
}

constexpr uint32_t bits_per_symbol(Modulation modulation) {
    return std::array<uint32_t, 4>{1, 2, 4, 6}[static_cast<size_t>(modulation)];
}
/// The symbols that carry `n` bits. The last may be part empty.
constexpr size_t symbol_count(Modulation modulation, size_t n) {
    return (n + bits_per_symbol(modulation) - 1) / bits_per_symbol(modulation);
}

/// A binary-input channel. `noise` is the standard deviation of the noise on signals of +-1, or the
/// probability of a flip or an erasure.
struct NoisyChannel {
    ChannelKind kind = ChannelKind::awgn;
    double noise = 0;
};

/// Makes the channel for a `level`, which is Eb/N0 in dB for a code of this rate, or a probability.
NoisyChannel channel_at_level(ChannelKind kind, double level, double rate);
/// The inverse of `channel_at_level`.
double level_of(const NoisyChannel& channel, double rate);

/// Where in a frame's Philox stream the noise and the fades begin.
constexpr uint64_t kNoiseBlock = uint64_t{1} << 32, kFadingBlock = uint64_t{2} << 32;

/// Modulates, adds noise, and demodulates to exact LLRs. It changes only together with its twin in
/// channel.cuh.
class Channel {
  public:
    /// `level` is Eb/N0 in dB for `rate` message bits per bit sent, or the probability of a flip or erasure.
    /// Block fading needs `blocks`: symbol s of a frame's S lies in block floor(s `blocks` / S).
    Channel(ChannelKind kind, Modulation modulation, double level, double rate,
            std::optional<uint32_t> blocks = {});

    /// Throws `InputError` if a frame of `n` bits has fewer symbols than blocks.
    void check_frame(size_t n) const;

    /// Sends `bits` and writes the receiver's LLRs. The noise comes from the Philox stream (seed, frame),
    /// from block 2^32 on; earlier blocks are left to the caller.
    void transmit(uint64_t seed, uint64_t frame, std::span<const uint8_t> bits, std::span<float> llrs) const;

    constexpr ChannelKind kind() const { return kind_; }
    constexpr Modulation modulation() const { return modulation_; }
    constexpr uint32_t blocks() const { return blocks_; }
    constexpr double strength() const { return strength_; }

  private:
    ChannelKind kind_;
    Modulation modulation_;
    uint32_t blocks_;  ///< 0 except under block fading.
    /// Half the distance between neighbouring amplitudes, in standard deviations of the noise; or the
    /// probability.
    double strength_;
};

}  // namespace cavity
