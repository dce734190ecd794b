#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace cavity {

/// Rayleigh fading is independent from symbol to symbol, has unit mean power, and is known to the receiver.
enum class ChannelKind : unsigned char { awgn, rayleigh, bsc, bec };
constexpr std::array<const char*, 4> names_of(ChannelKind) {
    return {"awgn", "rayleigh", "bsc", "bec"};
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

/// Modulates, adds noise, and demodulates to exact LLRs.
class Channel {
  public:
    /// `level` is Eb/N0 in dB for `rate` message bits per bit sent, or the probability of a flip or erasure.
    Channel(ChannelKind kind, Modulation modulation, double level, double rate);

    /// Draws from the Philox stream (seed, frame), from block 2^32 on; earlier blocks are left to the caller.
    void transmit(uint64_t seed, uint64_t frame, std::span<const uint8_t> bits, std::span<float> llrs) const;

  private:
    ChannelKind kind_;
    Modulation modulation_;
    /// Half the distance between neighbouring amplitudes, in standard deviations of the noise; or the
    /// probability.
    double strength_;
};

}  // namespace cavity
