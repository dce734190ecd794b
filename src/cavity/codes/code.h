#pragma once

// What every channel code offers. A batch is row-major, a frame to a row, and a bit takes a byte.
// An LLR is ln P(0)/P(1): any float but NaN, with 0 for an erasure and an infinity for a certain bit.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "cavity/codes/decoding_options.h"

namespace cavity {

/// Where a decoder writes, a row for each frame.
struct DecodedFrames {
    std::span<uint8_t> bits;         ///< The k message bits.
    std::span<float> llrs;           ///< Their posterior LLRs; left empty when they are not wanted.
    std::span<uint8_t> valid;        ///< Whether the decoder ended on a codeword.
    std::span<uint32_t> iterations;  ///< The iterations that the decoder ran.
    /// If set, a decoder whose frames can take seconds calls this now and then. It cancels by throwing.
    std::function<void()> poll;
};

/// One thread's working memory for one code, which must outlive it.
class FrameDecoder {
  public:
    virtual ~FrameDecoder() = default;

    /// The method with its defaults filled in, such as "layered offset min-sum (0.5), int8, 50 iterations".
    virtual std::string description() const = 0;
    /// The fewest frames that a call needs to run at full speed.
    virtual size_t full_batch() const = 0;
    /// Whether `decode` throws `InputError` at a NaN, which saves its caller a pass over the batch.
    virtual bool refuses_nan() const { return false; }
    /// Takes n LLRs a frame. A frame's result depends on neither the batch nor its place there.
    virtual void decode(std::span<const float> llrs, const DecodedFrames& out) = 0;
};

/// A channel code: an encoder, and a factory of decoders. It is immutable, so threads may share it.
class Code {
  public:
    virtual ~Code() = default;

    /// Message bits in a frame.
    virtual size_t k() const = 0;
    /// Bits sent for a frame, after puncturing and repetition.
    virtual size_t n() const = 0;
    /// Turns k bits a frame into n.
    virtual void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const = 0;
    /// Makes a decoder for one thread. Throws `InputError` for options that do not suit this code.
    virtual std::unique_ptr<FrameDecoder> decoder(const DecodingOptions& options) const = 0;
};

}  // namespace cavity
