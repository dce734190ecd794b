#pragma once

#include "cavity/codes/code.h"
#include "cavity/codes/trellis/trellis.h"

namespace cavity {

namespace codes {
class TrellisEncoder;
}  // namespace codes

constexpr size_t kDefaultConvolutionalK = 1024;
constexpr size_t kMaxConvolutionalK = size_t{1} << 24;

/// A convolutional code. A word holds each step's unpunctured outputs, in the order of the generators.
class ConvolutionalCode final : public Code {
  public:
    /// `pattern` repeats along the outputs, and is true for those that are sent.
    ConvolutionalCode(Trellis trellis, size_t k, bool terminated, std::vector<bool> pattern = {true});

    size_t k() const override { return k_; }
    size_t n() const override { return n_; }
    void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const override;
    std::unique_ptr<FrameDecoder> decoder(const DecodingOptions& options) const override;

  private:
    class Decoder;

    /// Calls `visit(place in the word, place among all outputs)`.
    template <typename Visit>
    void for_each_sent(const Visit& visit) const;

    std::shared_ptr<const codes::TrellisEncoder> encoder_;
    size_t k_;
    bool terminated_;
    std::vector<bool> pattern_;
    size_t outputs_, n_;  ///< Bits in a word before and after puncturing.
};

}  // namespace cavity
