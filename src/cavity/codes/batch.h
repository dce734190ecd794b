#pragma once

// Batches of frames, checked and shared among threads. A thread count of 0 uses all.

#include "cavity/base/buffer.h"
#include "cavity/base/progress.h"
#include "cavity/codes/code.h"

namespace cavity {

template <typename Workspace>
class Pool;

/// Encodes rows of k message bits into rows of n bits.
Buffer<uint8_t> encode_batch(const Code& code, std::span<const uint8_t> messages, size_t threads = 1);

/// The results for a batch, with a row for each frame. `DecodedFrames` describes the fields.
struct DecodedBatch {
    Buffer<uint8_t> bits;
    Buffer<float> llrs;
    Buffer<uint8_t> valid;
    Buffer<uint32_t> iterations;

    void resize(size_t frames, size_t k, bool soft_output);
    DecodedFrames rows(size_t begin, size_t end);
};

/// A code with a choice of decoder. It may be called from several threads at once.
class CodeDecoder {
  public:
    explicit CodeDecoder(std::shared_ptr<const Code> code, const DecodingOptions& options = {});

    const Code& code() const { return *code_; }
    const DecodingOptions& options() const { return options_; }
    const std::string& description() const { return description_; }
    size_t full_batch() const { return full_batch_; }

    /// Decodes frames of n LLRs each. With `soft_output`, the result has the message bits' posterior LLRs.
    DecodedBatch decode(std::span<const float> llrs, bool soft_output = false, size_t threads = 1,
                        const ProgressCallback& progress = {}) const;
    /// These LLRs may exceed the range of a float. The soft output then rounds to infinities or signed zeros.
    DecodedBatch decode(std::span<const double> llrs, bool soft_output = false, size_t threads = 1,
                        const ProgressCallback& progress = {}) const;
    /// Decodes on the calling thread. The caller must ensure that the frames are whole and hold no NaN.
    void decode_into(std::span<const float> llrs, const DecodedFrames& out) const;

  private:
    template <typename Real>
    DecodedBatch decode_batch(std::span<const Real> llrs, bool soft_output, size_t threads,
                              const ProgressCallback& progress) const;
    void decode_piece(std::span<const float> llrs, const DecodedFrames& out) const;
    void decode_piece(std::span<const double> llrs, const DecodedFrames& out) const;

    std::shared_ptr<const Code> code_;
    DecodingOptions options_;
    std::string description_;
    size_t full_batch_;
    bool refuses_nan_;
    std::shared_ptr<Pool<std::unique_ptr<FrameDecoder>>> decoders_;
};

}  // namespace cavity
