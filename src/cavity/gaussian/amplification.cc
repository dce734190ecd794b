#include "cavity/gaussian/amplification.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/philox.h"

namespace cavity::gaussian {

namespace {

class Probe {
  public:
    explicit Probe(const SymmetricMatrix& a) : a_(a), weights_(a.diagonal()) {
        if (!is_bounded_by_rows(a))
            std::ranges::transform(weights_, weights_.begin(), [](double entry) { return std::sqrt(entry); });
        z = a.is_attractive() ? Buffer<double>(a.size(), 1.0) : random_probe(a.size());
        std::ranges::transform(z, weights_, z.begin(), std::multiplies());
    }

    /// The factor by which a residual has yet to fall.
    double shortfall(std::span<const double> r) const {
        return norm([&](size_t i) { return r[i] / weights_[i]; }) / (a_.is_attractive() ? 0.5 : 1e-4);
    }
    double amplification(std::span<const double> y) const {
        return norm([&](size_t i) { return y[i] * (a_.diagonal()[i] / weights_[i]); }) *
               (a_.is_attractive() ? 2 : 1);
    }

    Buffer<double> z;  ///< The probe, in A's own units.

  private:
    double norm(const auto& entry) const {
        double largest = 0, square = 0;
        for (size_t i = 0; i < a_.size(); ++i) {
            largest = std::max(largest, std::abs(entry(i)));
            square += entry(i) * entry(i);
        }
        return a_.is_attractive() && std::isfinite(square) ? largest : std::sqrt(square);
    }

    const SymmetricMatrix& a_;
    Buffer<double> weights_;  ///< What each row is divided by.
};

}  // namespace

std::optional<double> amplification_by_dominance(const SymmetricMatrix& a) {
    constexpr double kLeastMargin = 1e-6;
    const double margin = 1 - a.dominance();
    return margin >= kLeastMargin ? std::optional(1 / margin) : std::nullopt;
}

bool is_bounded_by_rows(const SymmetricMatrix& a) {
    return amplification_by_dominance(a) || (a.is_dominant() && a.is_attractive());
}

std::optional<double> amplification_by_iteration(const SweepPreconditioner& preconditioner,
                                                 Supervisor supervisor) {
    const Probe probe(preconditioner.a);
    ConjugateGradients gradients(preconditioner);
    gradients.restart(probe.z);
    Residual residual(preconditioner.a, probe.z);
    Buffer<double> y(probe.z.size());
    std::vector<double> history;
    double shortfall = probe.shortfall(probe.z), target = 0.1 / shortfall;
    for (int fruitless = 0; fruitless < 3 && history.size() < SolveOptions::kDefaultMaxIter;) {
        const double estimate = history.emplace_back(gradients.step());
        if (std::isnan(estimate)) break;
        if (estimate > target) {
            if (!supervisor(history.size(), forecast_steps(history, estimate / target))) break;
            continue;
        }
        gradients.write_correction(y);
        residual.measure(y);
        const double before = std::exchange(shortfall, probe.shortfall(residual.vector()));
        if (shortfall <= 1) return probe.amplification(y);
        fruitless += !(shortfall < before / 2);
        target = estimate * std::min(0.25, 0.5 / shortfall);
    }
    return std::nullopt;
}

double amplification_by_elimination(const SymmetricMatrix& a, const Factor& factor) {
    const Probe probe(a);
    return probe.amplification(factor.solve(probe.z));
}

Buffer<double> random_probe(size_t size) {
    RandomStream random(0, 0);
    Buffer<double> z(size);
    for (double& entry : z) entry = std::numbers::sqrt3 * (0x1p-31 * random.bits32() - 1);
    return z;
}

}  // namespace cavity::gaussian
