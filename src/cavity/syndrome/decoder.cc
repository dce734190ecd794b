#include "cavity/syndrome/decoder.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/cuda/gpu.h"
#include "cavity/syndrome/decoder_engine.h"
#include "cavity/syndrome/windows/window_run.h"

namespace cavity {

using namespace syndrome;

namespace {

void check_batch(const SyndromeBatch& batch, const ErrorModel& model, const SyndromeOptions& options) {
    const size_t columns = model.priors.size();
    check_packed_syndromes(batch.syndromes, batch.shots, model.checks.row_count());
    if (!batch.priors.empty() && batch.priors.size() != batch.shots * columns) {
        fail("expected {} priors for each of {} shots, but got {} in all", columns, batch.shots,
             batch.priors.size());
    }
    for (size_t i = 0; i < batch.priors.size(); ++i) {
        if (batch.priors[i] >= 0 && batch.priors[i] <= 1) continue;
        fail("prior {} of shot {} is {}, but must be between 0 and 1", i % columns, i / columns,
             batch.priors[i]);
    }
    if (batch.soft_output && options.uses_relay()) {
        fail("soft output needs the method bp, bp-osd or bp-lsd, but the method is {}",
             name_of(options.method));
    }
}

Corrections allocate_results(const SyndromeBatch& batch, const ErrorModel& model) {
    const size_t observable_bytes = packed_size(model.observables.row_count());
    const size_t llrs = batch.soft_output ? model.priors.size() : 0;
    require_memory(batch.shots * (13.0 + observable_bytes + 4.0 * llrs), "the results of this batch");
    return {.valid = std::vector<uint8_t>(batch.shots),
            .iterations = std::vector<uint32_t>(batch.shots),
            .observables = std::vector<uint8_t>(batch.shots * observable_bytes),
            .llrs = Buffer<float>(batch.shots * llrs),
            .starts = std::vector<uint64_t>(batch.shots + 1)};
}

/// Decodes consecutive shots of a batch on one thread, and fills in their rows of the results.
class BatchPiece {
  public:
    BatchPiece(const DecoderEngine::Whole& whole, const SyndromeBatch& batch, Corrections& result,
               size_t first)
        : whole_(whole), batch_(batch), result_(result), first_(first) {}

    /// Returns the columns of the corrections, one shot's after another's.
    Support decode(size_t count, Poll poll) && {
        if (whole_.windows) {
            decode_in_windows(count, poll);
        } else {
            const auto take = [&](size_t i, const Shot& shot) {
                record(i, shot.valid, shot.iterations, shot.correction);
            };
            decode_uncut(count, [](size_t i) { return i; }, take, poll);
        }
        return std::move(columns_);
    }

  private:
    template <typename T>
    std::span<T> rows_of(std::span<T> rows, size_t shot, size_t count = 1) const {
        const size_t width = rows.size() / batch_.shots;
        return rows.subspan((first_ + shot) * width, count * width);
    }

    void decode_uncut(size_t count, FunctionRef<size_t(size_t)> shot_of,
                      FunctionRef<void(size_t, const Shot&)> take, Poll poll) {
        const auto fill = [&](size_t i, Shot& shot) {
            parity::find_ones(rows_of(batch_.syndromes, shot_of(i)), shot.syndrome);
            shot.posteriors = rows_of(std::span(result_.llrs), shot_of(i));
        };
        const auto priors_of = [&](size_t i) { return rows_of(batch_.priors, shot_of(i)); };
        whole_.plans.solve({count, !batch_.priors.empty(), fill, priors_of, take}, poll);
    }

    void decode_in_windows(size_t count, Poll poll) {
        WindowRun run(*whole_.windows, count, WindowRun::Purpose::whole_shots,
                      rows_of(batch_.priors, 0, count));
        run.add_events(rows_of(batch_.syndromes, 0, count), whole_.model.detector_count());
        run.advance({}, poll);

        // A commit can leave a later window without a correction although the whole shot has one.
        Support failed;
        for (uint32_t i = 0; i < count; ++i) {
            if (!run.outcome(i).valid) failed.push_back(i);
        }
        const auto replace = [&](size_t i, const Shot& shot) {
            run.outcome(failed[i]) = {shot.valid, shot.iterations, shot.correction};
        };
        if (!failed.empty()) decode_uncut(failed.size(), [&](size_t i) { return failed[i]; }, replace, poll);

        for (size_t i = 0; i < count; ++i) {
            WindowRun::Outcome& outcome = run.outcome(i);
            if (!std::ranges::is_sorted(outcome.columns)) std::ranges::sort(outcome.columns);
            record(i, outcome.valid, outcome.iterations, outcome.columns);
        }
    }

    void record(size_t shot, bool valid, uint32_t iterations, const Support& correction) {
        result_.valid[first_ + shot] = valid;
        result_.iterations[first_ + shot] = iterations;
        result_.starts[first_ + shot + 1] = correction.size();
        columns_.insert(columns_.end(), correction.begin(), correction.end());
        const ErrorModel& model = whole_.model.unrolled();
        const std::span<uint8_t> flips = rows_of(std::span(result_.observables), shot);
        for (const uint32_t j : correction) flip_observables(model, j, flips);
    }

    const DecoderEngine::Whole& whole_;
    const SyndromeBatch& batch_;
    Corrections& result_;
    size_t first_;
    Support columns_;
};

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
    check_batch(batch, model(), options());
    const DecoderEngine::Whole& whole = engine_->whole();
    const Device device = options().device;
    const size_t grain =
        shots_per_piece(batch.shots, whole.edge_count(!batch.priors.empty()), device, threads);
    Corrections result = allocate_results(batch, model());

    std::vector<Support> pieces((batch.shots + grain - 1) / grain);
    ProgressReporter reporter(progress);
    std::atomic<size_t> done = 0;
    const auto poll = [&] {
        reporter.report({"shots", static_cast<double>(done), static_cast<double>(batch.shots)});
    };
    cuda::share_out(device, threads, batch.shots, grain, [&](size_t begin, size_t end) {
        poll();
        pieces[begin / grain] = BatchPiece(whole, batch, result, begin).decode(end - begin, poll);
        done += end - begin;
    });

    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    result.columns.reserve(result.starts.back());
    for (const Support& piece : pieces)
        result.columns.insert(result.columns.end(), piece.begin(), piece.end());
    return result;
}

}  // namespace cavity
