#include "cavity/glm/minimiser.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/glm/newton_system.h"
#include "cavity/glm/separation.h"

namespace cavity::glm {

namespace {

/// The squared norm of each row, as a share of a modest one and at most 1. A few products with random vectors
/// tell it well enough. An empty row gets 1.
Buffer<double> weigh_rows(const Design& design, std::span<const double> column_norms) {
    constexpr size_t kProbes = 8;
    Buffer<double> probe(column_norms.size()), image(design.observations()), weights(image.size(), 0.0);
    for (size_t k = 0; k < kProbes; ++k) {
        draw_gaussians(0, k, probe);
        for (size_t i = 0; i < probe.size(); ++i) probe[i] /= std::sqrt(column_norms[i]);
        design.multiply(false, probe.data(), image.data());
        for (size_t row = 0; row < image.size(); ++row) weights[row] += squared(image[row]);
    }
    const double modest = 0.1 * total(weights) / weights.size();
    for (double& weight : weights) weight = weight > 0 ? std::clamp(weight / modest, 1e-30, 1.0) : 1;
    return weights;
}

/// 1 / l'' of each row and J'' of each variable or, at a finite temperature, those of the Gaussians that
/// would give the channels' variances.
struct Curvatures {
    Buffer<double> compliances, stiffnesses;
};

/// V, Lambda and v1.
struct SettledVariances {
    Buffer<double> outputs, inputs, variables;
};

/// Vectors of unknowns are measured with each entry times its column's norm, and so in the units of A x. Rows
/// with small entries are scaled up, for what they demand of x is no less.
class Minimiser {
  public:
    Minimiser(const Nodes& nodes, Design& design, const RunOptions& options, std::span<const double> start,
              Estimate& estimate)
        : nodes_(nodes),
          design_(design),
          options_(options),
          estimate_(estimate),
          m_(design.observations()),
          n_(design.unknowns()),
          system_(design, nodes.threads),
          row_weights_(weigh_rows(design, system_.column_norms())),
          x_(start.begin(), start.end()),
          z_(m_),
          step_(n_, 0.0),
          image_(m_, 0.0),
          last_x_(x_),
          last_g_(m_, 0.0),
          last_h_(n_, 0.0),
          h_(n_),
          outputs_(m_),
          answers_(m_),
          inputs_(n_),
          variables_(n_) {
        design.multiply(false, x_.data(), z_.data());
    }

    void run() {
        constexpr size_t kMostRounds = 200, kRoundsPerCheck = 4;
        estimate_.status = Status::unfinished;
        const bool is_cold = nodes_.temperature.is_zero();
        is_cold ? find_first_variance()
                : set_variance(dot(system_.column_norms().data(), estimate_.v1.data(), n_) / m_ + 1e-100);
        double last_change = kInfinity, least_change = 0.1;
        for (size_t round = 0; round < kMostRounds && has_budget(); ++round) {
            const size_t before = estimate_.iterations();
            const bool may_be_last = last_change < 100 * options_.tol;
            const bool is_solved = solve_round(may_be_last ? 1e-4 : 1e-2);
            const double gap = std::max(output_gap(), input_gap());
            const double move = length([&](size_t i) { return x_[i] - last_x_[i]; }) / size();
            if (!std::isfinite(gap + move)) break;
            const double change = estimate_.history.change.back() = std::max(gap / output_size(), move);
            last_x_ = x_;
            if ((round + 1) % kRoundsPerCheck == 0 && shows_separation(nodes_, design_, x_, options_.tol)) {
                estimate_.status = Status::diverged;
                keep();
                break;
            }
            if (!is_solved) {
                caution_ *= 10;
                pull_ *= 10;
                continue;
            }
            if (may_be_last && change < options_.tol) {
                estimate_.status = Status::converged;
                keep();
                break;
            }
            if (change < least_change) least_change = change, keep();
            last_g_ = answers_.mean;
            last_h_ = h_;
            const bool was_easy = estimate_.iterations() - before <= 5;
            is_cold ? tighten(change < 0.1 * last_change ? 1
                              : was_easy                 ? 0.1
                                                         : 0.3,
                              gap / size(), move)
                    : follow_variances();
            last_change = change;
        }
        if (!kept_) return;
        const Buffer<double> v1 = settle_variances(*kept_).variables;
        estimate_.v0.assign(n_, 0.0);
        estimate_.v1.assign(v1.data(), v1.data() + n_);
        estimate_.history.v1.back() = total(estimate_.v1) / n_;
    }

  private:
    bool has_budget() const { return estimate_.iterations() < options_.max_iter; }
    void poll() const {
        nodes_.progress.report({"iterations", static_cast<double>(estimate_.iterations()), 0});
    }

    void set_variance(double variance) {
        variance_ = variance;
        for (size_t row = 0; row < m_; ++row) outputs_.within[row] = variance * row_weights_[row];
        for (size_t i = 0; i < n_; ++i) inputs_.within[i] = system_.column_norms()[i] / variance;
    }

    /// With a huge V, each channel moves its argument all the way to its own minimum. The rounds start where
    /// the first of them lets go, which depends on the units of the problem.
    void find_first_variance() {
        const double rounding = 1e-10 * length([&](size_t i) { return x_[i]; });
        double last_output = 0, last_input = 0;
        for (int exponent = 30; exponent > -30; --exponent) {
            set_variance(std::pow(10.0, exponent));
            evaluate(0);
            const double output = output_length([&](size_t row) { return answers_.mean[row]; });
            const double input = length([&](size_t i) { return x_[i] - variables_.mean[i]; });
            if (output < 0.7 * last_output || input < 0.7 * last_input) return;
            last_output = output > rounding ? output : 0;
            last_input = input > rounding ? input : 0;
        }
        set_variance(1);
    }

    /// Lowers whichever of V and the pull holds the rounds back. A pull of (V g / x)^2 would give x and the
    /// multipliers steps of the same relative size.
    void tighten(double factor, double residual, double move) {
        if (residual < std::sqrt(pull_) * move) {
            caution_ *= squared(factor);
        } else {
            set_variance(factor * variance_);
        }
        const double multipliers = output_length([&](size_t row) { return last_g_[row]; });
        const double balanced = squared(std::min(1.0, multipliers / size()));
        pull_ = std::min(std::max({caution_ * balanced, 0.01 * pull_, 1e-14}), 1.0);
    }

    /// Returns whether the minimum was found closely enough: to a small share of the round's whole move.
    bool solve_round(double accuracy) {
        constexpr size_t kMostSteps = 50;
        Buffer<double> descent(n_), diagonal(n_);
        evaluate(0);
        for (size_t steps = 0, small_steps = 0; steps < kMostSteps && has_budget(); ++steps) {
            design_.multiply(true, answers_.mean.data(), descent.data());
            for (size_t i = 0; i < n_; ++i) {
                descent[i] -= input_slope(i, 0);
                diagonal[i] = input_curvature(i);
            }
            step_ = system_.solve(answers_.within, diagonal, descent, accuracy, [&] { poll(); });
            design_.multiply(false, step_.data(), image_.data());
            const double decrement = dot(descent.data(), step_.data(), n_);
            const double t = search_line(decrement), reach = std::max(t, 1.0);
            for (size_t i = 0; i < n_; ++i) x_[i] += t * step_[i];
            for (size_t row = 0; row < m_; ++row) z_[row] += t * image_[row];

            const double change = reach * length([&](size_t i) { return step_[i]; }) / size();
            estimate_.history.add(std::isnan(change) ? kInfinity : change, 0, 0, estimate_.history.v1.back());
            if (!std::isfinite(change)) return false;
            const double negligible = std::max(0.01 * options_.tol * output_size() / size(), 1e-14);
            if (reach * decrement <= 0.03 * squared_move() || change < negligible) return true;
            // A function's channel has noise, below which the steps do not fall.
            if (change < 0.1 * options_.tol && ++small_steps == 4) return true;
        }
        return false;
    }

    /// Finds where the slope along the step, which rises from -`decrement`, is near zero, and leaves the
    /// channels there.
    double search_line(double decrement) {
        constexpr size_t kMostTrials = 40;
        double low = 0, high = kInfinity, t = 1;
        for (size_t trial = 0; decrement > 0 && trial < kMostTrials; ++trial) {
            evaluate(t);
            const double slope = sum_over(n_, [&](size_t i) { return input_slope(i, t) * step_[i]; }) -
                                 dot(answers_.mean.data(), image_.data(), m_);
            if (std::abs(slope) <= 0.01 * decrement) return t;
            (slope < 0 ? low : high) = t;
            const double bend =
                sum_over(n_, [&](size_t i) { return input_curvature(i) * squared(step_[i]); }) +
                sum_over(m_, [&](size_t row) { return answers_.within[row] * squared(image_[row]); });
            t = std::min(t - slope / bend, 10 * t);
            if (!(t > low && t < high))
                t = high == kInfinity ? 2 * low : low == 0 ? high / 8 : (low + high) / 2;
        }
        evaluate(low);
        return low;
    }

    /// Evaluates the channels at x + t step.
    void evaluate(double t) {
        poll();
        for (size_t row = 0; row < m_; ++row)
            outputs_.mean[row] = z_[row] + t * image_[row] - outputs_.within[row] * last_g_[row];
        for (size_t i = 0; i < n_; ++i)
            inputs_.mean[i] = inputs_.within[i] * (x_[i] + t * step_[i]) + last_h_[i];
        nodes_.loss.evaluate({nodes_.temperature, m_, nodes_.y.data(), outputs_.at(), answers_.at()});
        nodes_.regularizer.evaluate({nodes_.temperature, n_, nullptr, inputs_.at(), variables_.at()});
        for (size_t i = 0; i < n_; ++i) {  // Where the energy is flat, mere rounding would push x far.
            const double h = inputs_.mean[i] - inputs_.within[i] * variables_.mean[i];
            h_[i] = std::abs(h) > 1e-15 * std::abs(inputs_.mean[i]) ? h : 0;
        }
    }

    double input_slope(size_t i, double t) const {
        return h_[i] + pull_ * inputs_.within[i] * (x_[i] + t * step_[i] - last_x_[i]);
    }

    double input_curvature(size_t i) const {
        return inputs_.within[i] * (std::max(1 - inputs_.within[i] * variables_.within[i], 0.0) + pull_);
    }

    double length(FunctionRef<double(size_t)> entry) const {
        return std::sqrt(
            sum_over(n_, [&](size_t i) { return system_.column_norms()[i] * squared(entry(i)); }));
    }

    /// Of V g, for a vector g of multipliers.
    double output_length(FunctionRef<double(size_t)> entry) const {
        return variance_ *
               std::sqrt(sum_over(m_, [&](size_t row) { return row_weights_[row] * squared(entry(row)); }));
    }

    /// Of the answer or, where that is zero, of y.
    double size() const {
        const double size = length([&](size_t i) { return variables_.mean[i]; });
        return size > 0 ? size : norm(nodes_.y) + 1e-300;
    }

    /// What a gap is measured against. Where the columns cancel, A x is far smaller than x.
    double output_size() const {
        const double of_x = size();
        return std::min(of_x, std::max({norm(z_), norm(nodes_.y), 1e-12 / options_.tol * of_x}));
    }

    /// How far the losses' optima lie from A x.
    double output_gap() const {
        return output_length([&](size_t row) { return answers_.mean[row] - last_g_[row]; });
    }

    double input_gap() const {
        return length([&](size_t i) { return x_[i] - variables_.mean[i]; });
    }

    /// Of x and the multipliers in this round, as an energy.
    double squared_move() const {
        return squared(output_gap()) / variance_ + sum_over(n_, [&](size_t i) {
                   return inputs_.within[i] *
                          (squared(x_[i] - variables_.mean[i]) + pull_ * squared(x_[i] - last_x_[i]));
               });
    }

    Curvatures curvatures() const {
        Curvatures found{Buffer<double>(design_.rows(), 0.0), Buffer<double>(design_.columns(), 0.0)};
        for (size_t row = 0; row < m_; ++row)
            found.compliances[row] = std::max(0.0, 1 / std::abs(answers_.within[row]) - outputs_.within[row]);
        for (size_t i = 0; i < n_; ++i)
            found.stiffnesses[i] = std::max(0.0, 1 / std::abs(variables_.within[i]) - inputs_.within[i]);
        return found;
    }

    void keep() {
        estimate_.x.assign(variables_.mean.begin(), variables_.mean.end());
        kept_ = curvatures();
    }

    /// At a finite temperature the fixed point depends on V and Lambda, which must be GAMP's own.
    void follow_variances() {
        const SettledVariances settled = settle_variances(curvatures());
        std::copy_n(settled.outputs.begin(), m_, outputs_.within.begin());
        std::copy_n(settled.inputs.begin(), n_, inputs_.within.begin());
        variance_ = total(outputs_.within) / m_;
        for (size_t row = 0; row < m_; ++row) row_weights_[row] = outputs_.within[row] / variance_;
        pull_ = std::max(0.01 * pull_, 1e-10);
    }

    /// Iterates GAMP's variances alone: Gamma = 1 / (V + 1 / l'') and v1 = 1 / (Lambda + J'').
    SettledVariances settle_variances(const Curvatures& curvatures) {
        constexpr size_t kMostSweeps = 200;
        FieldArrays variables(design_.columns()), rows(design_.rows()), sums(design_.columns());
        Buffer<double> outputs(design_.rows());
        for (size_t i = 0; i < n_; ++i) variables.within[i] = m_ / (n_ * system_.column_norms()[i]);
        design_.complete(variables.at());
        const auto update_rows = [&](size_t begin, size_t end) {
            poll();
            for (size_t row = begin; row < end; ++row) {
                outputs[row] = rows.within[row] + 1e-100;
                rows.within[row] = 1 / (outputs[row] + curvatures.compliances[row]);
            }
        };
        for (size_t sweep = 0, moved = 1; sweep < kMostSweeps && moved > 0; ++sweep) {
            design_.sweep(variables.at(), rows.at(), update_rows, sums.at());
            moved = 0;
            for (size_t i = 0; i < variables.size(); ++i) {
                sums.within[i] = std::max(sums.within[i], 1e-100);
                const double v1 = 1 / (sums.within[i] + curvatures.stiffnesses[i]);
                moved += std::abs(v1 - std::exchange(variables.within[i], v1)) > 1e-6 * v1;
            }
        }
        return {std::move(outputs), std::move(sums.within), std::move(variables.within)};
    }

    const Nodes& nodes_;
    Design& design_;
    const RunOptions& options_;
    Estimate& estimate_;
    const size_t m_, n_;
    NewtonSystem system_;
    Buffer<double> row_weights_;
    double variance_ = 1;  ///< V, of a row of weight 1.
    double pull_ = 0.01;
    double caution_ = 0.1;         ///< The pull, as a share of the balanced one.
    Buffer<double> x_, z_;         ///< z = A x.
    Buffer<double> step_, image_;  ///< image = A step.
    Buffer<double> last_x_, last_g_, last_h_, h_;
    FieldArrays outputs_, answers_, inputs_, variables_;
    std::optional<Curvatures> kept_;
};

}  // namespace

void minimise_convex(const Nodes& nodes, Design& design, const RunOptions& options,
                     std::span<const double> start, Estimate& estimate) {
    Minimiser(nodes, design, options, start, estimate).run();
}

}  // namespace cavity::glm
