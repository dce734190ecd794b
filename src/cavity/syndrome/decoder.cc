#include "cavity/syndrome/decoder.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/cuda/gpu.h"
#include "cavity/syndrome/batch_piece.h"

namespace cavity {

using namespace syndrome;

namespace {

/// A thread lists the priors of all the shots that it decodes together. Full rows are limited to this many
/// priors, unless that would leave lanes empty.
constexpr size_t kMostPriorsAtOnce = size_t{1} << 22;
constexpr size_t kLeastShotsWithPriors = 64;

void check_batch(const SyndromeBatch& batch, const FoldedModel& folded, const SyndromeOptions& options) {
    const ErrorModel& model = folded.unrolled();
    check_packed_syndromes(batch.syndromes, batch.shots, model.checks.row_count());
    check_own_priors(batch, folded);
    if (batch.confidence && options.method != SyndromeMethod::automatic)
        fail("confidence needs the method auto, but the method is {}", name_of(options.method));
    if (batch.confidence && model.observables.row_count() == 0)
        fail("confidence compares logical classes, but the model has no observables");
    if (batch.soft_output && options.uses_relay()) {
        fail("soft output needs the method bp, bp-osd or bp-lsd, but the method is {}",
             name_of(options.method));
    }
}

Corrections allocate_results(const SyndromeBatch& batch, const ErrorModel& model) {
    const size_t observable_bytes = packed_size(model.observables.row_count());
    const size_t llrs = batch.soft_output ? model.priors.size() : 0;
    require_memory(batch.shots * (29.0 + observable_bytes + 4.0 * llrs), "the results of this batch");
    return {.valid = std::vector<uint8_t>(batch.shots),
            .iterations = std::vector<uint32_t>(batch.shots),
            .observables = std::vector<uint8_t>(batch.shots * observable_bytes),
            .llrs = Buffer<float>(batch.shots * llrs),
            .starts = std::vector<uint64_t>(batch.shots + 1),
            .weights = std::vector<double>(batch.shots),
            .gaps = std::vector<double>(batch.confidence ? batch.shots : 0)};
}

}  // namespace

SyndromeDecoder::SyndromeDecoder(ErrorModel model, const SyndromeOptions& options)
    : SyndromeDecoder(FoldedModel(std::move(model)), options) {}

SyndromeDecoder::SyndromeDecoder(FoldedModel model, const SyndromeOptions& options)
    : engine_(std::make_shared<DecoderEngine>(std::move(model), options)) {}

const ErrorModel& SyndromeDecoder::model() const {
    return engine_->model.unrolled();
}
const FoldedModel& SyndromeDecoder::folded_model() const {
    return engine_->model;
}
const SyndromeOptions& SyndromeDecoder::options() const {
    return engine_->options;
}

Corrections SyndromeDecoder::decode(const SyndromeBatch& batch, size_t threads,
                                    const ProgressCallback& progress) const {
    check_batch(batch, folded_model(), options());
    const DecoderEngine::Whole& whole = engine_->whole();
    const Device device = options().device;
    size_t grain = shots_per_piece(batch.shots, whole.edge_count(has_own_priors(batch)), device, threads);
    if (!batch.priors.empty())
        grain = std::min(grain, std::max(kLeastShotsWithPriors, kMostPriorsAtOnce / model().priors.size()));
    Corrections result = allocate_results(batch, model());

    std::vector<Support> pieces((batch.shots + grain - 1) / grain);
    ProgressReporter reporter(progress);
    std::atomic<size_t> done = 0;
    const auto poll = [&] {
        reporter.report({"shots", static_cast<double>(done), static_cast<double>(batch.shots)});
    };
    cuda::share_out(device, threads, batch.shots, grain, [&](size_t begin, size_t end) {
        poll();
        pieces[begin / grain] = decode_piece(*engine_, batch, begin, end - begin, result, poll);
        done += end - begin;
    });

    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    result.columns.reserve(result.starts.back());
    for (const Support& piece : pieces)
        result.columns.insert(result.columns.end(), piece.begin(), piece.end());
    return result;
}

}  // namespace cavity
