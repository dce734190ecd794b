#include "cavity/gaussian/iteration.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cavity::gaussian {

/// Extrapolates the rate of the later half of the steps so far. The result is clamped, since that rate says
/// little of the far future, and a long run is seldom about to end.
double forecast_steps(std::span<const double> history, double needed_fall) {
    const double done = history.size();
    const size_t half = history.size() / 2;
    const double rate = std::log(history[half - (half > 0)] / history.back()) / (done - half);
    const double steps = rate > 0 ? std::log(std::max(needed_fall, 1.0)) / rate : HUGE_VAL;
    return std::clamp(steps, done / 4, 8 * done);
}

namespace {

/// Recomputing the residual costs about a step, so it is done only when the estimate has fallen far enough.
class IterationRun {
  public:
    IterationRun(Iteration& iteration, Residual& residual, const SolveOptions& options, Supervisor supervisor,
                 Solution& solution)
        : iteration_(iteration),
          residual_(residual),
          options_(options),
          supervisor_(supervisor),
          out_(solution) {}

    void run() {
        constexpr int kFruitlessRounds = 3;
        residual_.judge(options_.tol, out_);
        double least = HUGE_VAL;
        for (int fruitless = 0; !is_done();) {
            const double shortfall = residual_.shortfall(options_.tol);
            fruitless = shortfall < least / 2 || options_.runs_every_iteration() ? 0 : fruitless + 1;
            least = std::min(least, shortfall);
            if (fruitless == kFruitlessRounds) return stop(Status::unfinished, "rounding errors stalled it");
            if (!run_round()) return;
        }
    }

  private:
    bool is_done() const {
        return options_.runs_every_iteration() ? residual_.relative() == 0
                                               : residual_.shortfall(options_.tol) <= 1;
    }

    /// Runs from one restart until the estimate drifts from the true residual. Returns false to end the run.
    bool run_round() {
        const Buffer<double>& x = is_best_ ? out_.x : trial_;
        if (!base_.empty() || std::ranges::any_of(x, [](double value) { return value != 0; })) base_ = x;
        iteration_.restart(residual_.vector());
        const double unit = residual_.relative();
        double target = options_.runs_every_iteration() ? 1e-100 : 1 / residual_.shortfall(options_.tol);
        for (double first_miss = 0, previous = 1;;) {
            const double estimate = iteration_.step();
            if (std::isnan(estimate)) return give_up(Status::unfinished, "the matrix is nearly singular");
            if (std::isinf(estimate))
                return give_up(Status::diverged, "the mean messages grow without bound");
            out_.history.push_back(unit * estimate);
            const size_t done = out_.iterations();
            // Measuring costs more than a step, so the first time waits a step, in case the estimate is low.
            const double margin = first_miss == 0 ? std::clamp(estimate / previous, 0.1, 1.0) : 1;
            const bool is_due = estimate <= margin * target;
            previous = estimate;
            if (is_due || (!iteration_.always_improves() && std::has_single_bit(done))) {
                const double amplification = residual_.amplification();
                measure_iterate();
                if (is_done()) return false;
                if (residual_.amplification() != amplification) first_miss = 0;  // The goal has moved.
            }
            if (done == options_.iteration_limit())
                return give_up(Status::unfinished, "it reached the limit on iterations");
            if (!supervisor_(done, forecast_steps(out_.history, estimate / target))) return false;
            if (!is_due) continue;
            const double shortfall = residual_.shortfall(options_.tol), miss = shortfall / estimate;
            if (first_miss == 0) first_miss = miss;
            if (options_.runs_every_iteration() || miss >= 100 * first_miss) return true;
            target = estimate * std::min(0.7, 0.9 / shortfall);
        }
    }

    /// Measures the present iterate, and keeps it unless an earlier one was better.
    void measure_iterate() {
        Buffer<double>& x = iteration_.always_improves() ? out_.x : trial_;
        x.resize(out_.x.size());
        iteration_.write_correction(x);
        for (size_t i = 0; i < base_.size(); ++i) x[i] += base_[i];
        residual_.measure(x);
        is_best_ = iteration_.always_improves() || residual_.relative() <= out_.residual || is_done() ||
                   (options_.runs_every_iteration() && std::isfinite(residual_.relative()));
        if (!is_best_) return;
        if (&x != &out_.x) out_.x.swap(x);
        out_.status = Status::unfinished;
        residual_.judge(options_.tol, out_);
    }

    bool give_up(Status status, const char* reason) {
        if (status != Status::diverged) measure_iterate();
        stop(status, reason);
        return false;
    }

    void stop(Status status, const char* reason) {
        if (out_.converged()) return;
        out_.status = status;
        out_.reason = reason;
    }

    Iteration& iteration_;
    Residual& residual_;
    const SolveOptions& options_;
    Supervisor supervisor_;
    Solution& out_;
    Buffer<double> base_;  ///< x at the last restart; empty for zero.
    Buffer<double> trial_;
    bool is_best_ = true;
};

}  // namespace

double scale_to_unit(std::span<const double> r, std::span<const double> scales, std::span<double> scaled) {
    double unit = 1e-300;
    for (size_t i = 0; i < r.size(); ++i) unit = std::max(unit, std::abs(r[i] * scales[i]));
    const double inverse = 1 / unit;
    for (size_t i = 0; i < r.size(); ++i) scaled[i] = r[i] * scales[i] * inverse;
    return unit;
}

void iterate(Iteration& iteration, Residual& residual, const SolveOptions& options, Supervisor supervisor,
             Solution& solution) {
    IterationRun(iteration, residual, options, supervisor, solution).run();
}

}  // namespace cavity::gaussian
