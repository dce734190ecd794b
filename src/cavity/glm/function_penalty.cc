#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/glm/convex_function.h"
#include "cavity/glm/quadrature.h"
#include "cavity/glm/truncated_gaussian.h"

namespace cavity::glm {

namespace {

/// A penalty known by its values alone. The inner variable is centre + width xi, with xi standard Gaussian.
class FunctionPenalty : public Penalty {
  public:
    FunctionPenalty(Traits traits, Loss::Function function)
        : Penalty(traits), function_(std::move(function)) {}

    bool seems_convex(std::span<const double> y, double size) const override {
        return traits().convex || probe_convexity(function_, y, size);
    }

    void proximal(const ProximalCall& call) const override {
        call.temperature.is_zero() ? search_proximal(function_, call) : Penalty::proximal(call);
    }

    std::vector<Tail> tails(std::span<const double> y, double direction) const override {
        return probe_tails(function_, y, direction);
    }

  protected:
    void inner(const InnerCall& call) const override {
        const bool is_output = traits().side == Side::output;
        std::vector<double> centres(call.count), widths(call.count);
        for (size_t k = 0; k < call.count; ++k) {
            centres[k] = is_output ? call.field[k] : call.field[k] / call.within[k];
            widths[k] = std::sqrt(is_output ? call.within[k] : 1 / call.within[k]);
        }
        const std::vector<Tilted> moments =
            call.temperature.is_zero() ? maximise(call, centres, widths) : integrate(call, centres, widths);
        for (size_t k = 0; k < call.count; ++k) {
            const Tilted& xi = moments[k];
            const double width = widths[k];
            if (is_output) {
                call.set(k, xi.log_mass, xi.mean / width, (xi.variance - 1) / squared(width));
                continue;
            }
            const double volume =
                call.temperature.is_zero() ? 0 : std::log(std::sqrt(2 * std::numbers::pi) * width);
            call.set(k, xi.log_mass + volume + call.field[k] * centres[k] / 2, centres[k] + width * xi.mean,
                     squared(width) * xi.variance);
        }
    }

  private:
    using Values = std::span<const double>;

    void sample(const InnerCall& call, Values centres, Values widths, const Samples& samples) const {
        const size_t size = samples.xi.size();
        std::vector<double> ys(size), points(size);
        for (size_t j = 0; j < size; ++j) {
            const size_t k = samples.problems[j];
            ys[j] = call.y ? call.y[k] : 0;
            points[j] = centres[k] + widths[k] * samples.xi[j];
        }
        function_(ys, points, samples.log_weights);
        for (size_t j = 0; j < size; ++j) {
            double& value = samples.log_weights[j];
            if (!(value > -kInfinity) && std::abs(points[j]) < 1e100) {
                fail("the {} is {} at {}; where a value is forbidden, it must be +infinity",
                     traits().side == Side::output ? "loss" : "regularizer", value, points[j]);
            }
            value *= -call.temperature.weight();
        }
    }

    std::vector<Tilted> integrate(const InnerCall& call, Values centres, Values widths) const {
        const auto integrand = [&](const Samples& samples) { sample(call, centres, widths, samples); };
        return integrate_tilted(call.count, integrand, 1e-10);
    }

    /// At zero temperature the peak replaces the mean, and its derivative in the centre gives the variance.
    std::vector<Tilted> maximise(const InnerCall& call, Values centres, Values widths) const {
        const auto peaks_at = [&](double shift) {
            std::vector<double> moved(call.count);
            for (size_t k = 0; k < call.count; ++k) moved[k] = centres[k] + shift * widths[k];
            return find_peaks(call.count,
                              [&](const Samples& samples) { sample(call, moved, widths, samples); });
        };
        std::vector<Tilted> moments;
        for (const Peak peak : peaks_at(0)) moments.push_back({peak.height, peak.xi});
        if (!call.bend) return moments;
        constexpr double kShift = 1e-3;
        const std::vector<Peak> above = peaks_at(kShift), below = peaks_at(-kShift);
        for (size_t k = 0; k < call.count; ++k)
            moments[k].variance = std::max(0.0, 1 + (above[k].xi - below[k].xi) / (2 * kShift));
        return moments;
    }

    Loss::Function function_;
};

/// A function of the margin u = y z, with its first two derivatives.
struct Margin {
    double value, slope, bend;
};

/// A smooth, convex, falling function of the margin.
class MarginLoss : public FunctionPenalty {
  public:
    explicit MarginLoss(const std::function<Margin(double)>& margin)
        : FunctionPenalty(
              {.side = Side::output, .smooth = true},
              [margin](std::span<const double> y, std::span<const double> z, std::span<double> values) {
                  for (size_t k = 0; k < z.size(); ++k) values[k] = margin(y[k] * z[k]).value;
              }),
          margin_(margin) {}

    void proximal(const ProximalCall& call) const override {
        if (!call.temperature.is_zero()) return FunctionPenalty::proximal(call);
        for (size_t k = 0; k < call.count; ++k) {
            const Margin at = at_optimum(call.y[k] * call.centre[k], call.variance[k]);
            const double slope = call.y[k] * at.slope;
            call.out[k] = {call.centre[k] - call.variance[k] * slope, slope, at.bend};
        }
    }

    std::vector<Tail> tails(std::span<const double> y, double direction) const override {
        std::vector<Tail> found;
        for (const double label : y) found.push_back(label * direction > 0 ? Tail::falls : Tail::rises);
        return found;
    }

  protected:
    void inner(const InnerCall& call) const override {
        if (!call.temperature.is_zero()) return FunctionPenalty::inner(call);
        for (size_t k = 0; k < call.count; ++k) {
            const double variance = call.within[k];
            const Margin at = at_optimum(call.y[k] * call.field[k], variance);
            call.set(k, -at.value - variance * squared(at.slope) / 2, -call.y[k] * at.slope,
                     -at.bend / (1 + variance * at.bend));
        }
    }

  private:
    /// Solves u - start + variance l'(u) = 0 by Newton's method, with bisection where that makes slow
    /// progress.
    Margin at_optimum(double start, double variance) const {
        Margin at = margin_(start);
        double u = start, low = start, high = start - variance * at.slope, last_step = kInfinity;
        for (size_t round = 0; round < 200; ++round) {
            const double residual = u - start + variance * at.slope;
            const double step = residual / (1 + variance * at.bend);
            if (!(std::abs(step) > 1e-15 * (std::abs(u) + std::abs(start)))) break;
            (residual < 0 ? low : high) = u;
            const bool trusted = u - step >= low && u - step <= high && std::abs(step) < 0.7 * last_step;
            const double next = trusted ? u - step : (low + high) / 2;
            last_step = std::abs(next - u);
            if (last_step == 0) break;
            at = margin_(u = next);
        }
        return at;
    }

    std::function<Margin(double)> margin_;
};

Margin probit_margin(double u, double noise) {
    // `truncate_gaussian` rounds a thin tail to zero, but its slope times a large V still matters.
    if (const double t = u / noise; t > 3) {
        const double missing = std::erfc(t / std::numbers::sqrt2) / 2;
        const double ratio =
            std::numbers::inv_sqrtpi / std::numbers::sqrt2 * std::exp(-t * t / 2) / (1 - missing);
        return {-std::log1p(-missing), -ratio / noise, ratio * (ratio + t) / squared(noise)};
    }
    const Truncated tail = truncate_gaussian(-u / noise, kInfinity);
    return {-tail.log_mass, -tail.mean / noise, (1 - tail.variance) / squared(noise)};
}

class ProbitLoss final : public MarginLoss {
  public:
    explicit ProbitLoss(double noise)
        : MarginLoss([noise](double u) { return probit_margin(u, noise); }), noise_(noise) {}

  private:
    void inner(const InnerCall& call) const override {
        if (call.temperature.beta != 1) return MarginLoss::inner(call);
        for (size_t k = 0; k < call.count; ++k) {  // The two Gaussian noises add.
            const Margin at =
                probit_margin(call.y[k] * call.field[k], std::sqrt(squared(noise_) + call.within[k]));
            call.set(k, -at.value, -call.y[k] * at.slope, -at.bend);
        }
    }

    double noise_;
};

}  // namespace

PenaltyPointer make_function_penalty(Side side, Loss::Function function) {
    return std::make_shared<FunctionPenalty>(
        Penalty::Traits{.side = side, .convex = false, .tolerance = 1e-8}, std::move(function));
}

PenaltyPointer make_logistic(double weight) {
    return std::make_shared<MarginLoss>([weight](double u) {
        const double small = std::exp(-std::abs(u)), larger = 1 / (1 + small);
        return Margin{weight * (std::log1p(small) + std::max(-u, 0.0)),
                      -weight * (u > 0 ? small : 1) * larger, weight * small * larger * larger};
    });
}

PenaltyPointer make_probit(double noise) {
    return std::make_shared<ProbitLoss>(noise);
}

}  // namespace cavity::glm
