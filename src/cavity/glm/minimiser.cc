#include "cavity/glm/minimiser.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/limits.h"
#include "cavity/glm/newton_system.h"
#include "cavity/glm/separation.h"
#include "cavity/glm/settled_variances.h"
#include "cavity/glm/smoothed_terms.h"

namespace cavity::glm {

namespace {

class Minimiser {
  public:
    Minimiser(Nodes& nodes, Design& design, const RunOptions& options, Estimate& estimate)
        : nodes_(nodes),
          design_(design),
          options_(options),
          estimate_(estimate),
          terms_(nodes),
          system_(terms_, design),
          separation_(nodes, design),
          x_(estimate.x),
          smoothed_(terms_, design, x_, estimate.v1),
          weights_(terms_.size()),
          blocking_(terms_.size(), 0.0),
          image_(terms_.size()),
          magnitudes_(terms_.size()) {}

    void run() {
        const size_t before = estimate_.iterations();
        estimate_.status = iterate() ? Status::converged : Status::unfinished;
        if (separation_.shows_at(x_)) estimate_.status = Status::diverged;
        const std::span<const Proximal> at = smoothed_.at();
        if (!std::ranges::all_of(at,
                                 [](const Proximal& term) { return std::isfinite(term.point + term.slope); }))
            return;
        for (size_t i = 0; i < terms_.n; ++i) estimate_.x[i] = at[terms_.m + i].point;
        estimate_.v0.assign(terms_.n, 0.0);
        estimate_.v1 = settle_variances(terms_, design_, at).v1;
        std::ranges::fill(std::span(estimate_.history.v1).subspan(before), total(estimate_.v1) / terms_.n);
    }

  private:
    static constexpr double kFirstAccuracy = 1e-2;

    struct Step {
        double gain;     ///< About twice the fall of the energy.
        double change;   ///< The step's length, relative to that of x.
        bool is_futile;  ///< The slope along it is no more than its own rounding.
        bool is_exact;   ///< Its linear system was solved to within rounding.
    };

    /// Returns whether the certificate held on two steps in a row. Where the energy is nearly flat, rounding
    /// alone keeps x and the gaps moving, so `kLongRun` futile steps in a row are accepted instead.
    bool iterate() {
        constexpr size_t kMostRounds = 200, kStepsPerCheck = 8, kLongRun = 8;
        // At a finite temperature the gaps converge only linearly, so they are not taken down to rounding.
        const double tight =
            nodes_.temperature.is_zero() ? 32 * kEpsilon : std::max(0.01 * options_.tol, 1e-10);
        const double loose = std::max(tight, 1e-11);
        bool was_stationary = false, may_be_last = false;
        size_t rounds = 0, futile_steps = 0;
        while (rounds < kMostRounds && estimate_.iterations() < options_.max_iter) {
            const Step step = take_step(may_be_last ? 0 : accuracy_);
            if (!std::isfinite(step.gain + step.change)) break;
            if (estimate_.iterations() % kStepsPerCheck == 0 && separation_.shows_at(x_)) break;
            futile_steps = step.is_futile ? futile_steps + 1 : 0;
            may_be_last = step.is_futile && smoothed_.are_gaps_within(loose);
            const bool is_stationary =
                may_be_last && smoothed_.are_gaps_within(tight) && !smoothed_.has_narrow_corner();
            const bool is_at_rest = is_stationary && was_stationary && step.change <= options_.tol;
            if (may_be_last && step.is_exact && (is_at_rest || futile_steps >= kLongRun)) return true;
            was_stationary = is_stationary;
            if (step.is_futile || step.gain <= 0.1 * smoothed_.gap_energy()) {
                ++rounds;
                accuracy_ = kFirstAccuracy;
                caution_ = std::max(caution_, 1e-3);
                if (!is_stationary && !smoothed_.start_next_round()) break;
            }
        }
        return false;
    }

    /// A locally linear term has no curvature to warn Newton's method of the corner ahead. So it gets the
    /// share `caution_` of the curvature that would put its minimum there, as in reweighted least squares.
    void weigh_terms() {
        for (size_t k = 0; k < terms_.size(); ++k) {
            const double to_target =
                smoothed_.distance_to_target(k) + kEpsilon * smoothed_.length() * terms_.units()[k];
            weights_[k] = std::max(
                {smoothed_.bends()[k], blocking_[k], caution_ * std::abs(smoothed_.slopes()[k]) / to_target});
        }
    }

    double slope_along_step() const { return dot(smoothed_.slopes().data(), image_.data(), terms_.size()); }

    /// A bound on the error of that slope, from the errors of the terms' slopes and those of K step.
    double rounding_of_slope() const {
        return 4 * sum_over(terms_.size(), [&](size_t k) {
                   const double bend = std::max(smoothed_.bends()[k], blocking_[k]);
                   const double noise = smoothed_.at()[k].noise + kEpsilon * bend * smoothed_.size(k);
                   return noise * std::abs(image_[k]) +
                          kEpsilon * std::abs(smoothed_.slopes()[k]) * magnitudes_[k];
               });
    }

    Step take_step(double accuracy) {
        weigh_terms();
        Buffer<double> step;
        const bool is_exact = system_.solve(weights_, smoothed_.slopes(), accuracy, step);
        terms_.multiply(step.data(), image_, magnitudes_);
        const double descent = -slope_along_step(), rounding = rounding_of_slope();
        const auto [t, beyond] = search_line(descent, rounding);
        const double change = t * terms_.length(step.data()) / smoothed_.length();

        // A step as short as rounding has met a corner, whose curvature the next step must include.
        const bool is_blocked = change < 16 * kEpsilon && beyond < kInfinity;
        if (is_blocked) smoothed_.look_along(image_, beyond);
        for (size_t k = 0; k < terms_.size(); ++k)
            blocking_[k] = is_blocked ? std::max(blocking_[k], smoothed_.bends()[k]) : 0;
        if (descent > rounding)
            caution_ = std::clamp(caution_ * (t > 0.5 ? 0.1 : t < 0.1 ? 3 : 1), 1e-10, 1.0);
        accuracy_ = t == 1 ? 0.01 * accuracy_ : kFirstAccuracy;

        for (size_t i = 0; i < step.size(); ++i) x_[i] += t * step[i];
        smoothed_.move_to(x_);
        estimate_.history.add(std::isnan(change) ? kInfinity : change, 0, 0, 0);
        nodes_.iterations = estimate_.iterations();
        const double gain = change < kEpsilon && !is_blocked ? 0 : std::max(t, 1.0) * descent;
        return {gain, change, descent <= rounding, is_exact};
    }

    /// Returns a step length at which the slope, rising from -`descent`, is near zero, and the shortest
    /// length tried at which it was positive.
    std::pair<double, double> search_line(double descent, double rounding) {
        constexpr size_t kMostTrials = 80;
        double low = 0, high = kInfinity, t = 1;
        for (size_t trial = 0; descent > 0 && trial < kMostTrials && t > low && t < high; ++trial) {
            smoothed_.look_along(image_, t);
            const double slope = slope_along_step();
            if (std::abs(slope) <= std::max(0.01 * descent, rounding)) return {t, high};
            (slope < 0 ? low : high) = t;
            t -= slope /
                 sum_over(terms_.size(), [&](size_t k) { return smoothed_.bends()[k] * squared(image_[k]); });
            if (high == kInfinity) {
                t = std::min(t, 10 * low);
            } else if (!(t > low && t < high) || trial % 4 == 3) {
                t = low == 0 ? high / 8 : (low + high) / 2;
            }
        }
        return {low, high};
    }

    Nodes& nodes_;
    Design& design_;
    const RunOptions& options_;
    Estimate& estimate_;
    const Terms terms_;
    NewtonSystem system_;
    const Separation separation_;
    std::vector<double> x_;
    SmoothedTerms smoothed_;
    double caution_ = 0.1;
    double accuracy_ = kFirstAccuracy;  ///< LSQR's tolerance. It tightens while full steps are taken.
    Buffer<double> weights_;
    Buffer<double> blocking_;  ///< Each term's curvature just beyond where the last steps were blocked.
    Buffer<double> image_, magnitudes_;  ///< K times the step, and the sizes that set its rounding.
};

}  // namespace

void minimise_convex(Nodes& nodes, Design& design, const RunOptions& options, Estimate& estimate) {
    require_memory(384.0 * (design.rows() + design.columns()), "Newton's method");
    Minimiser(nodes, design, options, estimate).run();
}

}  // namespace cavity::glm
