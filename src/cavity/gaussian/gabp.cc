#include "cavity/gaussian/gabp.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "cavity/base/float_environment.h"
#include "cavity/gaussian/gabp_sweeps.h"

namespace cavity::gaussian {

namespace {

Status settle_precisions(const SymmetricMatrix& a, const Buffer<double>& values, size_t max_sweeps,
                         ProgressReporter& reporter, SweepState& state) {
    bool is_positive = true;
    const auto rule = [&](double value, double cavity, double) {
        is_positive &= cavity > 0;
        return -(value * value) / cavity;
    };
    Buffer<double> before;
    for (size_t sweep = 0; sweep < max_sweeps; ++sweep) {
        reporter.report({"precision sweeps", static_cast<double>(sweep), 0});
        before = state.totals;
        sweep_there_and_back(a, values.data(), values.data(), rule, [](size_t) { return 1.0; }, state);
        if (!is_positive) return Status::diverged;
        // The totals only fall, so when they rise as much as they fall, rounding is all that moves them.
        double fall = 0, largest = 0, least = 1;
        for (size_t i = 0; i < a.size(); ++i) {
            fall += before[i] - state.totals[i];
            largest = std::max(largest, before[i] - state.totals[i]);
            least = std::min(least, state.totals[i]);
        }
        if (fall <= 0 || largest < 1e-15 * least) return Status::converged;
    }
    return Status::unfinished;
}

class MeanMessages : public Iteration {
  public:
    MeanMessages(const SymmetricMatrix& a, const Precisions& precisions, double damping)
        : a_(a), precisions_(precisions), damping_(damping), sources_(a.size()) {
        // A convergent run can grow for a while, by about the largest variance 1 / P_i.
        for (const double belief : precisions.beliefs) growth_limit_ = std::max(growth_limit_, 1e4 / belief);
    }

    void restart(std::span<const double> r) override {
        unit_ = scale_to_unit(r, precisions_.scales, sources_);
        state_.totals = sources_;
        first_square_ = 0;
        for (const double source : sources_) first_square_ += source * source;
    }

    double step() final {
        [[maybe_unused]] const FlushSubnormals flushed;
        const double change = std::sqrt(sweep() / first_square_);
        return change < growth_limit_ ? change / (1 - damping_) : HUGE_VAL;
    }

    void write_correction(std::span<double> d) const final {
        for (size_t i = 0; i < d.size(); ++i)
            d[i] = unit_ * state_.totals[i] / precisions_.beliefs[i] * precisions_.scales[i];
    }

    bool always_improves() const final { return false; }

  protected:
    /// Returns the squared change of the totals.
    virtual double sweep() = 0;

    auto damped_rule() const {
        return [keep = damping_, take = 1 - damping_](double gain, double cavity, double old) {
            return take * gain * cavity + keep * old;
        };
    }

    const SymmetricMatrix& a_;
    const Precisions& precisions_;
    double damping_;
    Buffer<double> sources_;
    SweepState state_;

  private:
    double unit_ = 1, first_square_ = 1, growth_limit_ = 0;
};

class FixedOrder final : public MeanMessages {
  public:
    FixedOrder(const SymmetricMatrix& a, const Precisions& precisions, double damping, bool floods)
        : MeanMessages(a, precisions, damping), floods_(floods) {}

    void restart(std::span<const double> r) override {
        MeanMessages::restart(r);
        state_.reset(a_);
    }

  private:
    double sweep() override {
        if (damping_ > 0) return sweep(damped_rule());
        return sweep([](double gain, double cavity, double) { return gain * cavity; });
    }

    template <typename Rule>
    double sweep(Rule rule) {
        const double *to_row = precisions_.gains.to_row.data(),
                     *to_column = precisions_.gains.to_column.data();
        const auto source = [sources = sources_.data()](size_t i) { return sources[i]; };
        return floods_ ? flood(a_, to_row, to_column, rule, source, state_)
                       : sweep_there_and_back(a_, to_row, to_column, rule, source, state_);
    }

    bool floods_;
};

/// The residual schedule. A node sends all its messages once its incoming ones have changed by a threshold.
/// When no node reaches the threshold, it falls to a share of the largest change.
class LargestChangeFirst final : public MeanMessages {
  public:
    LargestChangeFirst(const SymmetricMatrix& a, const Precisions& precisions, double damping)
        : MeanMessages(a, precisions, damping),
          starts_(a.size() + 1, 0),
          links_(2 * a.edge_count()),
          pending_changes_(a.size()),
          round_(a.size() + 1),
          waiting_(a.size() + 1) {
        a.for_each_edge([&](size_t, size_t i, size_t j) { ++starts_[i], ++starts_[j]; });
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        a.for_each_edge([&](size_t e, uint32_t i, uint32_t j) {
            const uint32_t from_row = --starts_[i], from_column = --starts_[j];
            links_[from_row] = {j, from_column, precisions.gains.to_column[e]};
            links_[from_column] = {i, from_row, precisions.gains.to_row[e]};
        });
    }

    void restart(std::span<const double> r) override {
        MeanMessages::restart(r);
        for (Link& link : links_) link.in = link.out = 0;
        for (size_t i = 0; i < a_.size(); ++i) pending_changes_[i] = std::abs(sources_[i]);
        next_ = round_size_ = waiting_count_ = 0;
    }

  private:
    /// One end of an edge. A node finds all that it reads in one place, so each message is stored twice.
    struct Link {
        uint32_t neighbour, other_end;
        double gain, in, out;
    };

    double sweep() override {
        constexpr size_t kAhead = 8;
        for (size_t sent = 0; sent < links_.size() + a_.size() && (next_ < round_size_ || start_round());) {
            if (next_ + kAhead < round_size_)
                __builtin_prefetch(links_.data() + starts_[round_[next_ + kAhead]]);
            sent += 1 + send_messages(round_[next_++]);
        }
        return std::transform_reduce(pending_changes_.begin(), pending_changes_.end(),
                                     pending_changes_.begin(), 0.0);
    }

    /// Returns false if no node has a pending change.
    bool start_round() {
        constexpr double kThresholdShare = 0.25;
        constexpr size_t kNodesScannedPerWaiting = 16;
        if (waiting_count_ == 0) {
            const double largest = std::reduce(pending_changes_.begin(), pending_changes_.end(), 0.0,
                                               [](double a, double b) { return std::max(a, b); });
            threshold_ = std::max(kThresholdShare * largest, std::numeric_limits<double>::min());
        }
        // When many nodes wait, a scan that lists them in memory order is faster.
        if (waiting_count_ == 0 || waiting_count_ * kNodesScannedPerWaiting > a_.size()) {
            size_t count = 0;
            for (uint32_t i = 0; i < a_.size(); ++i) {
                waiting_[count] = i;
                count += pending_changes_[i] >= threshold_;
            }
            waiting_count_ = count;
        }
        round_.swap(waiting_);
        round_size_ = std::exchange(waiting_count_, 0);
        next_ = 0;
        return round_size_ > 0;
    }

    /// Returns the number of messages sent.
    size_t send_messages(uint32_t i) {
        const auto rule = damped_rule();
        const double total = state_.totals[i], threshold = threshold_;
        const auto notify = [&](uint32_t node, double change) {
            const double before = pending_changes_[node], after = pending_changes_[node] = before + change;
            waiting_[waiting_count_] = node;
            waiting_count_ += (after >= threshold) - (before >= threshold) > 0;
        };
        const std::span<Link> own(links_.data() + starts_[i], starts_[i + 1] - starts_[i]);
        for (Link& link : own) {
            const double old = link.out, fresh = link.out = rule(link.gain, total - link.in, old);
            links_[link.other_end].in = fresh;
            state_.totals[link.neighbour] += fresh - old;
            notify(link.neighbour, std::abs(fresh - old));
        }
        notify(i, damping_ * std::exchange(pending_changes_[i], 0));
        return own.size();
    }

    Buffer<uint32_t> starts_;
    Buffer<Link> links_;
    Buffer<double> pending_changes_;  ///< How far a node's incoming messages moved since it last sent.
    /// A node at or above the threshold is either in the rest of `round_` or in `waiting_`.
    Buffer<uint32_t> round_, waiting_;
    size_t next_ = 0, round_size_ = 0, waiting_count_ = 0;
    double threshold_ = 0;
};

}  // namespace

Precisions::Precisions(const SymmetricMatrix& a, size_t max_sweeps, ProgressReporter& reporter)
    : scales(a.unit_scales()) {
    const Buffer<double> values = a.unit_values();
    SweepState state;
    state.reset(a);
    state.totals.assign(a.size(), 1.0);
    status = settle_precisions(a, values, max_sweeps, reporter, state);
    beliefs = std::move(state.totals);
    gains = std::move(state.messages);
    a.for_each_edge([&](size_t e, size_t i, size_t j) {
        const double row_cavity = beliefs[i] - gains.to_row[e],
                     column_cavity = beliefs[j] - gains.to_column[e];
        gains.to_row[e] = -values[e] / column_cavity;
        gains.to_column[e] = -values[e] / row_cavity;
    });
}

bool Precisions::is_indefinite() const {
    return status == Status::converged && std::ranges::any_of(beliefs, [](double p) { return p <= 0; });
}

Buffer<double> Precisions::variances() const {
    Buffer<double> variances(beliefs.size());
    for (size_t i = 0; i < beliefs.size(); ++i) variances[i] = scales[i] / beliefs[i] * scales[i];
    return variances;
}

std::unique_ptr<Iteration> make_gabp(const SymmetricMatrix& a, const Precisions& precisions,
                                     Schedule schedule, double damping) {
    if (schedule == Schedule::residual) return std::make_unique<LargestChangeFirst>(a, precisions, damping);
    return std::make_unique<FixedOrder>(a, precisions, damping, schedule == Schedule::flooding);
}

}  // namespace cavity::gaussian
