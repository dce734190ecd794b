#include "cavity/syndrome/batch_piece.h"

#include <algorithm>

#include "cavity/syndrome/windows/window_gaps.h"
#include "cavity/syndrome/windows/window_run.h"

namespace cavity::syndrome {

namespace {

class BatchPiece {
  public:
    BatchPiece(const DecoderEngine& engine, const SyndromeBatch& batch, size_t first, size_t count,
               Corrections& result)
        : options_(engine.options),
          whole_(engine.whole()),
          batch_(batch),
          result_(result),
          first_(first),
          count_(count) {
        if (has_own_priors(batch)) priors_ = list_own_priors(batch, whole_.model, first, count);
    }

    Support decode(Poll poll) && {
        if (!whole_.windows && !batch_.confidence && whole_.plans.heralds() == nullptr) {
            // Here the shots come back finished and in order. The quickest take less time than to keep an
            // outcome.
            const auto take = [&](size_t i, Shot& shot) {
                record(i, shot.valid, shot.iterations, shot.correction);
            };
            solve_uncut(count_, std::identity(), take, poll);
            return std::move(columns_);
        }
        outcomes_.assign(count_, {.valid = false});
        if (whole_.windows) solve_in_windows(poll);
        solve_the_rest(poll);
        if (batch_.confidence) appraise(poll);
        for (size_t i = 0; i < count_; ++i) {
            ShotOutcome& outcome = outcomes_[i];
            if (!std::ranges::is_sorted(outcome.columns)) std::ranges::sort(outcome.columns);
            record(i, outcome.valid, outcome.iterations, outcome.columns);
            if (batch_.confidence) result_.gaps[first_ + i] = outcome.gap;
        }
        return std::move(columns_);
    }

  private:
    template <typename T>
    std::span<T> rows_of(std::span<T> rows, size_t shot, size_t count = 1) const {
        const size_t width = rows.size() / batch_.shots;
        return rows.subspan((first_ + shot) * width, count * width);
    }

    Support shots_that_are(bool valid) const {
        Support shots;
        for (uint32_t i = 0; i < count_; ++i) {
            if (outcomes_[i].valid == valid) shots.push_back(i);
        }
        return shots;
    }

    void solve_uncut(size_t count, FunctionRef<size_t(size_t)> shot_of, FunctionRef<void(size_t, Shot&)> take,
                     Poll poll) {
        const auto fill = [&](size_t i, Shot& shot) {
            parity::find_ones(rows_of(batch_.syndromes, shot_of(i)), shot.syndrome);
            shot.posteriors = rows_of(std::span(result_.llrs), shot_of(i));
        };
        const auto priors_of = [&](size_t i) { return priors_[shot_of(i)]; };
        whole_.plans.solve({count, has_own_priors(batch_), fill, priors_of, take, batch_.soft_output}, poll);
    }

    void solve_in_windows(Poll poll) {
        WindowRun run(*whole_.windows, count_, WindowRun::Purpose::whole_shots, priors_);
        run.add_events(rows_of(batch_.syndromes, 0, count_), whole_.model.detector_count());
        run.advance({}, poll);
        for (size_t i = 0; i < count_; ++i) outcomes_[i] = std::move(run.outcome(i));
    }

    /// A commit can leave a later window without a correction although the whole shot has one.
    void solve_the_rest(Poll poll) {
        const Support rest = shots_that_are(false);
        const auto take = [&](size_t i, Shot& shot) {
            outcomes_[rest[i]] = {shot.valid, shot.iterations, shot.correction, shot.lead};
        };
        if (!rest.empty()) solve_uncut(rest.size(), [&](size_t i) { return rest[i]; }, take, poll);
    }

    void appraise(Poll poll) {
        if (whole_.windows)
            return appraise_in_windows(whole_.closed_windows(options_), outcomes_, priors_, whole_.headroom,
                                       poll);
        const Support valid = shots_that_are(true);
        const auto fill = [&](size_t i, Shot& shot) {
            shot.correction = outcomes_[valid[i]].columns;
            shot.lead = outcomes_[valid[i]].lead;
            shot.iterations = outcomes_[valid[i]].iterations;
        };
        const auto priors_of = [&](size_t i) { return priors_[valid[i]]; };
        const auto take = [&](size_t i, Shot& shot) {
            ShotOutcome& outcome = outcomes_[valid[i]];
            outcome.columns = shot.correction;
            outcome.iterations = shot.iterations;
            outcome.gap = shot.gap;
        };
        whole_.plans.appraise({valid.size(), has_own_priors(batch_), fill, priors_of, take}, whole_.headroom,
                              poll);
    }

    void record(size_t shot, bool valid, uint32_t iterations, const Support& correction) {
        result_.valid[first_ + shot] = valid;
        result_.iterations[first_ + shot] = iterations;
        result_.weights[first_ + shot] = weigh(shot, correction);
        result_.starts[first_ + shot + 1] = correction.size();
        columns_.insert(columns_.end(), correction.begin(), correction.end());
        const ErrorModel& model = whole_.model.unrolled();
        const std::span<uint8_t> flips = rows_of(std::span(result_.observables), shot);
        for (const uint32_t j : correction) flip_observables(model, j, flips);
    }

    double weigh(size_t shot, const Support& correction) const {
        const std::span<const ColumnPrior> own =
            priors_.size() > 0 ? priors_[shot] : std::span<const ColumnPrior>();
        auto next = own.begin();
        double sum = 0;
        for (const uint32_t j : correction) {
            while (next != own.end() && next->column < j) ++next;
            sum += next != own.end() && next->column == j ? signed_weight(next->prior) : whole_.weights[j];
        }
        return sum;
    }

    const SyndromeOptions& options_;
    const DecoderEngine::Whole& whole_;
    const SyndromeBatch& batch_;
    Corrections& result_;
    size_t first_, count_;
    ShotPriors priors_;
    std::vector<ShotOutcome> outcomes_;
    Support columns_;
};

}  // namespace

Support decode_piece(const DecoderEngine& engine, const SyndromeBatch& batch, size_t first, size_t count,
                     Corrections& result, Poll poll) {
    return BatchPiece(engine, batch, first, count, result).decode(poll);
}

}  // namespace cavity::syndrome
