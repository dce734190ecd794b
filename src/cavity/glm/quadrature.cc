#include "cavity/glm/quadrature.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "cavity/glm/channel.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

QuadratureRule::QuadratureRule(size_t order) {
    for (size_t k = 0; k <= order; ++k) {
        const double angle = std::numbers::pi * k / order;
        double weight = 1;
        for (size_t j = 2; j <= order; j += 2)
            weight -= (j == order ? 1 : 2) * std::cos(j * angle) / (j * j - 1);
        nodes.push_back(squared(std::sin(angle / 2)));
        weights.push_back(weight / order / (k % order == 0 ? 2 : 1));
    }
}

namespace {

constexpr size_t kOrder = 16;
constexpr size_t kNodes = kOrder + 1;
/// A weight this far below the greatest, in the logarithm, does not count.
constexpr double kNegligible = 30;
constexpr double kFarthest = 1e15;
constexpr size_t kMostPanels = 1000;

/// An interval, summarised so that sums over intervals lose nothing to cancellation.
struct Panel {
    double low, high;
    double top = -kInfinity;  ///< The greatest log weight at a node. `mass` and `error` are relative to it.
    double bound = 0;         ///< An upper bound on the log weight between the nodes, if it is concave there.
    double at_low = 0, at_high = 0;
    double mass = 0, error = 0, value_error = 0;
    Tilted moments{};

    void measure(const double* xi, const double* log_weights, const double* values) {
        static const QuadratureRule fine(kOrder), coarse(kOrder / 2);
        std::array<double, kNodes> logs, weights;
        for (size_t j = 0; j < kNodes; ++j) logs[j] = log_weights[j] - squared(xi[j]) / 2;
        const size_t best = std::ranges::max_element(logs) - logs.begin();
        bound = top = logs[best];
        at_low = logs.front(), at_high = logs.back();
        if (top == -kInfinity) return;
        const double drop =
            top - std::min(logs[best == 0 ? 1 : best - 1], logs[best == kOrder ? best - 1 : best + 1]);
        if (drop > 2) bound += 3 * drop;

        double rough_mass = 0, rough_value = 0, mean = 0, value = 0;
        for (size_t j = 0; j < kNodes; ++j) {
            const double weight = (high - low) * std::exp(logs[j] - top);
            weights[j] = weight * fine.weights[j];
            mass += weights[j];
            mean += weights[j] * (xi[j] - xi[best]);
            value += weights[j] * (values[j] - values[best]);
            if (j % 2 != 0) continue;
            rough_mass += weight * coarse.weights[j / 2];
            rough_value += weight * coarse.weights[j / 2] * (values[j] - values[best]);
        }
        error = std::abs(mass - rough_mass);
        value_error = std::abs(value - rough_value);
        moments = {.mean = xi[best] + mean / mass, .value_mean = values[best] + value / mass};
        for (size_t j = 0; j < kNodes; ++j) {
            const double dx = xi[j] - moments.mean, du = values[j] - moments.value_mean,
                         p = weights[j] / mass;
            moments.variance += p * dx * dx;
            moments.value_variance += p * du * du;
            moments.covariance += p * dx * du;
        }
    }
};

class Integral {
  public:
    /// Panels that wait for their samples.
    std::vector<Panel> pending = {{-9, -6}, {-6, -3}, {-3, 0}, {0, 3}, {3, 6}, {6, 9}};

    /// Takes in the measured panels, and asks for more where the integral is not yet known.
    void refine(double tolerance) {
        panels_.insert(panels_.end(), pending.begin(), pending.end());
        pending.clear();
        sum_up();
        if (panels_.size() > kMostPanels) return;
        const Panel& first = *std::ranges::min_element(panels_, {}, &Panel::low);
        const Panel& last = *std::ranges::max_element(panels_, {}, &Panel::high);
        const auto goes_on = [&](const Panel& panel, double at_edge) {
            return top_ == -kInfinity || at_edge > top_ - kNegligible ||
                   (at_edge == panel.top && at_edge > -kInfinity);
        };
        if (goes_on(first, first.at_low)) pending.push_back({2 * first.low, first.low});
        if (goes_on(last, last.at_high)) pending.push_back({last.high, 2 * last.high});
        if (!pending.empty() && std::max(-first.low, last.high) > kFarthest) {
            pending.clear();
            result.log_mass = result.mean = result.value_mean = NAN;
            return;
        }
        if (!pending.empty()) return;
        // The rounding error of a large log weight is noise that splitting a panel cannot remove.
        const double allowed = std::max(tolerance, 1e-15 * std::abs(top_)) * mass_;
        const double value_scale = std::sqrt(result.value_variance) + 1e-3 * std::abs(result.value_mean);
        std::erase_if(panels_, [&](const Panel& panel) {
            const double middle = (panel.low + panel.high) / 2;
            if (panel.high - panel.low < 1e-13 * (1 + std::abs(middle))) return false;
            const double share = std::exp(panel.top - top_);
            const bool hides_peak = panel.bound > panel.top && panel.bound > top_ - kNegligible &&
                                    panel.top < top_ - 2 &&
                                    panel.high - panel.low > 1e-3 * std::sqrt(result.variance);
            if (!(hides_peak || share * panel.error > allowed ||
                  share * panel.value_error > allowed * value_scale))
                return false;
            pending.push_back({panel.low, middle});
            pending.push_back({middle, panel.high});
            return true;
        });
    }

    Tilted result{};

  private:
    void sum_up() {
        top_ = std::ranges::max_element(panels_, {}, &Panel::top)->top;
        mass_ = 0;
        result = {};
        Tilted& r = result;
        for (const Panel& panel : panels_) {
            if (panel.top < top_ - 2 * kNegligible) continue;
            const double mass = panel.mass * std::exp(panel.top - top_);
            mass_ += mass;
            const double p = mass / mass_;
            const double dx = panel.moments.mean - r.mean, du = panel.moments.value_mean - r.value_mean;
            r.mean += p * dx;
            r.value_mean += p * du;
            r.variance = (1 - p) * (r.variance + p * dx * dx) + p * panel.moments.variance;
            r.value_variance = (1 - p) * (r.value_variance + p * du * du) + p * panel.moments.value_variance;
            r.covariance = (1 - p) * (r.covariance + p * dx * du) + p * panel.moments.covariance;
        }
        r.log_mass = top_ + std::log(mass_ / std::sqrt(2 * std::numbers::pi));
    }

    std::vector<Panel> panels_;
    double top_ = 0, mass_ = 0;
};

}  // namespace

std::vector<Tilted> integrate_tilted(size_t count, Integrand integrand, double tolerance) {
    constexpr size_t kTogether = 64;
    static const QuadratureRule rule(kOrder);
    std::vector<Tilted> results;
    std::vector<size_t> problems;
    std::vector<double> xi, log_weights, values;
    for (size_t first = 0; first < count; first += kTogether) {
        std::vector<Integral> integrals(std::min(kTogether, count - first));
        while (true) {
            problems.clear();
            xi.clear();
            for (size_t k = 0; k < integrals.size(); ++k) {
                for (const Panel& panel : integrals[k].pending) {
                    for (const double node : rule.nodes)
                        xi.push_back(panel.low + node * (panel.high - panel.low));
                }
                problems.resize(xi.size(), first + k);
            }
            if (xi.empty()) break;
            log_weights.resize(xi.size());
            values.assign(xi.size(), 0);
            integrand({problems, xi, log_weights, values});
            size_t next = 0;
            for (Integral& integral : integrals) {
                if (integral.pending.empty()) continue;
                for (Panel& panel : integral.pending) {
                    panel.measure(&xi[next], &log_weights[next], &values[next]);
                    next += kNodes;
                }
                integral.refine(tolerance);
            }
        }
        for (const Integral& integral : integrals) results.push_back(integral.result);
    }
    return results;
}

}  // namespace cavity::glm
