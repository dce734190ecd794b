#include "cavity/codes/batch.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/codes/frame_kernels.h"

namespace cavity {

namespace {

size_t count_frames(size_t values, size_t width, std::string_view what) {
    if (values % width != 0) fail("expected {} {} for each frame, but got {} in all", width, what, values);
    return values / width;
}

/// Pieces of equal size: full batches where there are enough to keep every thread busy, and longer ones where
/// there are many, since a decoder fetches ahead only within its piece.
size_t frames_per_piece(size_t frames, size_t n, size_t full_batch, size_t threads) {
    constexpr size_t kLongPieceLlrs = size_t{1} << 20, kPiecesPerThread = 8;
    const size_t longer = std::min(kLongPieceLlrs / n, frames / kPiecesPerThread / thread_count(threads));
    const size_t least = std::max(full_batch, longer);
    const size_t pieces = round_up(std::max<size_t>(1, frames / least), thread_count(threads));
    return std::max<size_t>(1, (frames + pieces - 1) / pieces);
}

[[noreturn]] void fail_at_nan(std::span<const float> llrs, size_t n) {
    const size_t place = std::ranges::find_if(llrs, [](float x) { return std::isnan(x); }) - llrs.begin();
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
    : code_(std::move(code)), options_(options) {
    options_.check();
    std::unique_ptr<FrameDecoder> first = code_->decoder(options_);
    description_ = first->description();
    full_batch_ = first->full_batch();
    refuses_nan_ = first->refuses_nan();
    decoders_.give_back(std::move(first));
}

void CodeDecoder::decode_into(std::span<const float> llrs, const DecodedFrames& out) const {
    std::unique_ptr<FrameDecoder> decoder = decoders_.take_or([&] { return code_->decoder(options_); });
    decoder->decode(llrs, out);
    decoders_.give_back(std::move(decoder));
}

DecodedBatch CodeDecoder::decode(std::span<const float> llrs, bool soft_output, size_t threads,
                                 const ProgressCallback& progress) const {
    const size_t n = code_->n();
    const size_t frames = count_frames(llrs.size(), n, "LLRs");
    require_memory(frames * (5.0 + code_->k() * (soft_output ? 5.0 : 1.0)), "the results of this batch");
    DecodedBatch result;
    result.resize(frames, code_->k(), soft_output);
    ProgressReporter reporter(progress);
    std::atomic<size_t> done = 0;
    parallel_for(threads, frames, frames_per_piece(frames, n, full_batch_, threads),
                 [&](size_t begin, size_t end) {
                     DecodedFrames out = result.rows(begin, end);
                     out.poll = [&] {
                         reporter.report({"frames", static_cast<double>(done), static_cast<double>(frames)});
                     };
                     out.poll();
                     const std::span<const float> piece = llrs.subspan(begin * n, (end - begin) * n);
                     if (!refuses_nan_ && has_nan(piece)) fail_at_nan(llrs, n);
                     try {
                         decode_into(piece, out);
                     } catch (const InputError&) {
                         if (has_nan(piece)) fail_at_nan(llrs, n);
                         throw;
                     }
                     done += end - begin;
                 });
    return result;
}

}  // namespace cavity
