#pragma once

#include "cavity/codes/code.h"
#include "cavity/codes/trellis/trellis.h"

namespace cavity {

namespace codes {
class TrellisEncoder;
}  // namespace codes

/// The LTE turbo code at its mother rate (TS 36.212, 5.1.3.2). A word is k triples (x, z, z'), then the three
/// pairs (x, z) that terminate the first encoder, then the three pairs (x', z') of the second.
class TurboCode final : public Code {
  public:
    static constexpr size_t kTailBits = 6;  ///< For each encoder.

    explicit TurboCode(size_t k);

    size_t k() const override { return interleaver_.size(); }
    size_t n() const override { return 3 * k() + 2 * kTailBits; }
    void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const override;
    std::unique_ptr<FrameDecoder> decoder(const DecodingOptions& options) const override;

    std::span<const uint16_t> interleaver() const { return interleaver_; }
    /// The trellis of one constituent encoder, which sends (x, z).
    const Trellis& constituent() const;

  private:
    std::vector<uint16_t> interleaver_;
    std::shared_ptr<const codes::TrellisEncoder> constituent_;
    std::shared_ptr<const codes::TrellisEncoder> first_, second_;  ///< These send (x, z, 0) and (0, 0, z').
};

}  // namespace cavity
