#include "cavity/codes/batch.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/base/pool.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/llr_range.h"
#include "cavity/cuda/gpu.h"

namespace cavity {

using namespace codes;

namespace {

size_t count_frames(size_t values, size_t width, std::string_view what) {
    if (values % width != 0) fail("expected {} {} for each frame, but got {} in all", width, what, values);
    return values / width;
}

/// Pieces of equal size: full batches where there are enough to keep every thread busy, and longer ones where
/// there are many, since a decoder fetches ahead only within its piece.
template <typename Real>
size_t frames_per_piece(size_t frames, size_t n, size_t full_batch, size_t workers) {
    // Doubles are narrowed into a copy, which should stay in the cache.
    constexpr size_t kLongPieceLlrs = size_t{1} << (std::is_same_v<Real, float> ? 20 : 17);
    constexpr size_t kPiecesPerThread = 8;
    const size_t longer = std::min(kLongPieceLlrs / n, frames / kPiecesPerThread / workers);
    const size_t least = std::max(full_batch, longer);
    const size_t pieces = round_up(std::max<size_t>(1, frames / least), workers);
    return std::max<size_t>(1, (frames + pieces - 1) / pieces);
}

template <typename Real>
void refuse_nan(std::span<const Real> llrs, size_t n) {
    const size_t place = std::ranges::find_if(llrs, [](Real x) { return std::isnan(x); }) - llrs.begin();
    if (place < llrs.size())
        fail("LLR {} of frame {} is NaN; an unknown bit has the LLR 0", place % n, place / n);
}

}  // namespace

Buffer<uint8_t> encode_batch(const Code& code, std::span<const uint8_t> messages, size_t threads) {
    const size_t k = code.k(), n = code.n();
    const size_t frames = count_frames(messages.size(), k, "bits");
    uint8_t all_bits = 0;
    for (const uint8_t bit : messages) all_bits |= bit;
    if (all_bits > 1) fail("a message must hold only 0 and 1, but got {}", std::ranges::max(messages));
    require_memory(1.0 * frames * n, "the codewords of this batch");
    Buffer<uint8_t> words(frames * n);
    parallel_for(threads, frames, round_up(1 + (size_t{1} << 20) / n, 64), [&](size_t begin, size_t end) {
        code.encode(messages.subspan(begin * k, (end - begin) * k),
                    std::span(words).subspan(begin * n, (end - begin) * n));
    });
    return words;
}

void DecodedBatch::resize(size_t frames, size_t k, bool soft_output) {
    bits.resize(frames * k);
    llrs.resize(soft_output ? frames * k : 0);
    valid.resize(frames);
    iterations.resize(frames);
}

DecodedFrames DecodedBatch::rows(size_t begin, size_t end) {
    const auto part = [&](auto& all) {
        const size_t width = all.size() / valid.size();
        return std::span(all).subspan(begin * width, (end - begin) * width);
    };
    return {part(bits), part(llrs), part(valid), part(iterations)};
}

CodeDecoder::CodeDecoder(std::shared_ptr<const Code> code, const DecodingOptions& options)
    : code_(std::move(code)),
      options_(options),
      decoders_(std::make_shared<Pool<std::unique_ptr<FrameDecoder>>>()) {
    options_.check();
    std::unique_ptr<FrameDecoder> first = code_->decoder(options_);
    description_ = first->description();
    full_batch_ = first->full_batch();
    refuses_nan_ = first->refuses_nan();
    decoders_->give_back(std::move(first));
}

void CodeDecoder::decode_into(std::span<const float> llrs, const DecodedFrames& out) const {
    std::unique_ptr<FrameDecoder> decoder = decoders_->take_or([&] { return code_->decoder(options_); });
    decoder->decode(llrs, out);
    decoders_->give_back(std::move(decoder));
}

void CodeDecoder::decode_piece(std::span<const float> llrs, const DecodedFrames& out) const {
    if (!refuses_nan_ && has_nan(llrs)) fail("an LLR is NaN");
    decode_into(llrs, out);
}

void CodeDecoder::decode_piece(std::span<const double> llrs, const DecodedFrames& out) const {
    const size_t n = code_->n(), k = code_->k();
    Buffer<float> narrowed(llrs.size());
    std::vector<double> gains(llrs.size() / n);
    for (size_t frame = 0; frame < gains.size(); ++frame)
        gains[frame] = narrow_llrs(llrs.subspan(frame * n, n), std::span(narrowed).subspan(frame * n, n));
    decode_piece(narrowed, out);
    for (size_t frame = 0; frame < gains.size() && !out.llrs.empty(); ++frame) {
        if (gains[frame] == 1) continue;
        for (float& llr : out.llrs.subspan(frame * k, k)) llr = static_cast<float>(llr / gains[frame]);
    }
}

template <typename Real>
DecodedBatch CodeDecoder::decode_batch(std::span<const Real> llrs, bool soft_output, size_t threads,
                                       const ProgressCallback& progress) const {
    const size_t n = code_->n();
    const size_t frames = count_frames(llrs.size(), n, "LLRs");
    require_memory(frames * (5.0 + code_->k() * (soft_output ? 5.0 : 1.0)), "the results of this batch");
    DecodedBatch result;
    result.resize(frames, code_->k(), soft_output);
    ProgressReporter reporter(progress);
    std::atomic<size_t> done = 0;
    const size_t grain =
        frames_per_piece<Real>(frames, n, full_batch_, cuda::worker_count(options_.device, threads));
    cuda::share_out(options_.device, threads, frames, grain, [&](size_t begin, size_t end) {
        DecodedFrames out = result.rows(begin, end);
        out.poll = [&] {
            reporter.report({"frames", static_cast<double>(done), static_cast<double>(frames)});
        };
        out.poll();
        try {
            decode_piece(llrs.subspan(begin * n, (end - begin) * n), out);
        } catch (const InputError&) {
            refuse_nan(llrs, n);  // Says where it is.
            throw;
        }
        done += end - begin;
    });
    return result;
}

DecodedBatch CodeDecoder::decode(std::span<const float> llrs, bool soft_output, size_t threads,
                                 const ProgressCallback& progress) const {
    return decode_batch(llrs, soft_output, threads, progress);
}

DecodedBatch CodeDecoder::decode(std::span<const double> llrs, bool soft_output, size_t threads,
                                 const ProgressCallback& progress) const {
    return decode_batch(llrs, soft_output, threads, progress);
}

}  // namespace cavity
