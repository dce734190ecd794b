#include "cavity/syndrome/decoder.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/cuda/gpu.h"
#include "cavity/syndrome/plan_pool.h"

namespace cavity {

using namespace syndrome;

namespace {

void check_batch(const SyndromeBatch& batch, const ErrorModel& model, const SyndromeOptions& options) {
    const size_t checks = model.checks.row_count();
    const size_t columns = model.priors.size();
    const size_t width = packed_size(checks);
    if (batch.syndromes.size() != batch.shots * width) {
        fail("expected {} bytes for {} syndromes of {} checks, but got {}", batch.shots * width, batch.shots,
             checks, batch.syndromes.size());
    }
    for (size_t shot = 0; checks % 8 != 0 && shot < batch.shots; ++shot) {
        if (batch.syndromes[(shot + 1) * width - 1] >> (checks % 8) == 0) continue;
        fail("packed syndrome {} has a bit set past its {} checks; the bit order must be little-endian", shot,
             checks);
    }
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

/// Long pieces keep the lanes full; short ones share out evenly, and end soon after a cancellation.
size_t shots_per_piece(size_t shots, size_t edges, Device device, size_t threads) {
    const size_t scale = device == Device::cuda ? 2 : 1;
    const size_t most = scale * std::clamp<size_t>((size_t{1} << 27) / (edges + 1), 256, 4096);
    const size_t pieces = round_up((shots + most - 1) / most, thread_count(threads));
    return std::max<size_t>(device == Device::cuda ? 256 : 16,
                            pieces == 0 ? 0 : (shots + pieces - 1) / pieces);
}

}  // namespace

class SyndromeDecoder::Engine {
  public:
    Engine(ErrorModel error_model, const SyndromeOptions& chosen)
        : model(std::move(error_model)), options(chosen) {
        options.check();
        model.check();
        cuda::require_device(options.device);
        // Most of what a plan and a solver keep for each check, before any of it is allocated.
        require_memory(64.0 * model.checks.row_count(), "a decoder with this many checks");
        const bool keep_columns = !options.uses_relay();
        pools_[keep_columns].plan(model, options, keep_columns);
    }

    Corrections decode(const SyndromeBatch& batch, size_t threads, const ProgressCallback& progress) {
        check_batch(batch, model, options);
        const bool keep_columns = !options.uses_relay() || !batch.priors.empty();
        PlanPool& pool = pools_[keep_columns];
        const SyndromePlan& plan = pool.plan(model, options, keep_columns);
        Corrections result = allocate_results(batch);

        const size_t grain = shots_per_piece(batch.shots, plan.edge_count(), options.device, threads);
        std::vector<Support> pieces((batch.shots + grain - 1) / grain);
        ProgressReporter reporter(progress);
        std::atomic<size_t> done = 0;
        const auto poll = [&] {
            reporter.report({"shots", static_cast<double>(done), static_cast<double>(batch.shots)});
        };
        cuda::share_out(options.device, threads, batch.shots, grain, [&](size_t begin, size_t end) {
            poll();
            SolverWorkspace workspace = pool.take(plan);
            workspace.shots.resize(std::max(workspace.shots.size(), end - begin));
            solve_piece(plan, workspace, batch, begin, end, result, poll);
            record_piece(std::span(workspace.shots).first(end - begin), begin, result, pieces[begin / grain]);
            pool.give_back(std::move(workspace));
            done += end - begin;
        });

        std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
        result.columns.reserve(result.starts.back());
        for (const Support& piece : pieces)
            result.columns.insert(result.columns.end(), piece.begin(), piece.end());
        return result;
    }

    const ErrorModel model;
    const SyndromeOptions options;

  private:
    Corrections allocate_results(const SyndromeBatch& batch) const {
        const size_t observable_bytes = packed_size(model.observables.row_count());
        const size_t llrs = batch.soft_output ? model.priors.size() : 0;
        require_memory(batch.shots * (13.0 + observable_bytes + 4.0 * llrs), "the results of this batch");
        return {.valid = std::vector<uint8_t>(batch.shots),
                .iterations = std::vector<uint32_t>(batch.shots),
                .observables = std::vector<uint8_t>(batch.shots * observable_bytes),
                .llrs = Buffer<float>(batch.shots * llrs),
                .starts = std::vector<uint64_t>(batch.shots + 1)};
    }

    static void solve_piece(const SyndromePlan& plan, SolverWorkspace& workspace, const SyndromeBatch& batch,
                            size_t begin, size_t end, Corrections& result, Poll poll) {
        const auto row_of = [&](auto rows, size_t shot) {
            return rows.subspan(shot * (rows.size() / batch.shots), rows.size() / batch.shots);
        };
        workspace.solvable.clear();
        for (size_t i = begin; i < end; ++i) {
            Shot& shot = workspace.shots[i - begin];
            parity::find_ones(row_of(batch.syndromes, i), shot.syndrome);
            shot.posteriors = row_of(std::span(result.llrs), i);
            if (plan.prepare(shot, row_of(batch.priors, i)) || batch.soft_output)
                workspace.solvable.push_back(&shot);
        }
        workspace.solver->solve(workspace.solvable, poll);
        for (size_t i = begin; i < end; ++i)
            plan.interpret(workspace.shots[i - begin], row_of(batch.priors, i));
    }

    void record_piece(std::span<const Shot> shots, size_t row, Corrections& result, Support& columns) const {
        const size_t width = packed_size(model.observables.row_count());
        for (const Shot& shot : shots) {
            result.valid[row] = shot.valid;
            result.iterations[row] = shot.iterations;
            result.starts[row + 1] = shot.correction.size();
            columns.insert(columns.end(), shot.correction.begin(), shot.correction.end());
            const std::span<uint8_t> flips = std::span(result.observables).subspan(row++ * width, width);
            if (flips.empty()) continue;
            for (const uint32_t j : shot.correction) {
                for (const uint32_t observable : model.observables.column(j)) flip_bit(flips, observable);
            }
        }
    }

    std::array<PlanPool, 2> pools_;  ///< Without and with the model's own columns.
};

SyndromeDecoder::SyndromeDecoder(ErrorModel model, const SyndromeOptions& options)
    : engine_(std::make_shared<Engine>(std::move(model), options)) {}

const ErrorModel& SyndromeDecoder::model() const {
    return engine_->model;
}
const SyndromeOptions& SyndromeDecoder::options() const {
    return engine_->options;
}

Corrections SyndromeDecoder::decode(const SyndromeBatch& batch, size_t threads,
                                    const ProgressCallback& progress) const {
    return engine_->decode(batch, threads, progress);
}

}  // namespace cavity
