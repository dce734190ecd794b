#include "cavity/glm/penalty.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "cavity/glm/quadrature.h"

namespace cavity::glm {

void Penalty::evaluate(const ChannelCall& call) const {
    const bool is_replicated =
        std::any_of(call.in.between, call.in.between + call.count, [](double v) { return v != 0; });
    is_replicated ? average(call) : evaluate_at_mean(call);
}

void Penalty::evaluate_at_mean(const ChannelCall& call) const {
    const auto& [temperature, count, y, in, out, phi, box] = call;
    inner({temperature, count, y, in.mean, in.within, phi, out.mean, out.within});
    if (box > 0 && temperature.is_zero() && !traits_.convex) {
        std::vector<double> shifted(count);
        for (const auto& [shift, slopes] : {std::pair{box, out.within}, {-box, out.between}}) {
            for (size_t k = 0; k < count; ++k) shifted[k] = in.mean[k] + shift;
            inner({temperature, count, y, shifted.data(), in.within, nullptr, slopes, nullptr});
        }
        for (size_t k = 0; k < count; ++k) out.within[k] = (out.within[k] - out.between[k]) / (2 * box);
    }
    for (size_t k = 0; k < count; ++k) out.between[k] = in.between[k] * out.within[k] * out.within[k];
}

void Penalty::average(const ChannelCall& call) const {
    const auto& [temperature, count, y, in, out, phi, box] = call;
    evaluate_at_mean(call);
    // Where the spread is this small, psi is quadratic across it, and a quadrature would measure rounding.
    std::vector<size_t> wide;
    for (size_t k = 0; k < count; ++k) {
        const double scale = std::abs(in.within[k]) / std::max(1.0, temperature.s);
        if (in.between[k] > traits_.tolerance * scale) wide.push_back(k);
    }
    const auto integrand = [&](const Samples& samples) {
        const size_t size = samples.xi.size();
        std::vector<double> ys(size), fields(size), withins(size);
        for (size_t j = 0; j < size; ++j) {
            const size_t k = wide[samples.problems[j]];
            ys[j] = call.y ? call.y[k] : 0;
            fields[j] = call.in.mean[k] + std::sqrt(call.in.between[k]) * samples.xi[j];
            withins[j] = call.in.within[k];
        }
        inner({call.temperature, size, ys.data(), fields.data(), withins.data(), samples.log_weights.data(),
               samples.values.data(), nullptr});
        for (double& psi : samples.log_weights) psi *= call.temperature.s;
    };
    const std::vector<Tilted> results = integrate_tilted(wide.size(), integrand, traits_.tolerance);
    for (size_t j = 0; j < wide.size(); ++j) {
        const size_t k = wide[j];
        const Tilted& tilted = results[j];
        if (phi) phi[k] = tilted.log_mass / temperature.s;
        out.mean[k] = tilted.value_mean;
        out.between[k] = tilted.value_variance;
        // Integration by parts gives E psi'' from psi' alone, and so counts its delta functions.
        out.within[k] = tilted.covariance / std::sqrt(in.between[k]) - temperature.s * tilted.value_variance;
    }
}

void Penalty::proximal(const ProximalCall& call) const {
    const bool is_output = traits_.side == Side::output;
    std::vector<double> fields(call.count), withins(call.count), slopes(call.count), bends(call.count);
    for (size_t k = 0; k < call.count; ++k) {
        withins[k] = is_output ? call.variance[k] : 1 / call.variance[k];
        fields[k] = is_output ? call.centre[k] : call.centre[k] * withins[k];
    }
    inner({call.temperature, call.count, call.y, fields.data(), withins.data(), nullptr, slopes.data(),
           bends.data()});
    for (size_t k = 0; k < call.count; ++k) {
        const double centre = call.centre[k], variance = call.variance[k];
        const double slope = is_output ? -slopes[k] : (centre - slopes[k]) / variance;
        const double curvature =
            is_output ? -bends[k] / std::abs(1 + variance * bends[k]) : 1 / std::abs(bends[k]) - withins[k];
        call.out[k] = {is_output ? centre - variance * slope : slopes[k], slope, std::max(curvature, 0.0),
                       traits_.tolerance * (std::abs(slope) + 1 / std::sqrt(variance))};
    }
}

namespace {

class QuadraticPenalty final : public Penalty {
  public:
    QuadraticPenalty(Side side, double curvature) : Penalty({.side = side, .curvature = curvature}) {}

    bool is_smooth(Temperature) const override { return true; }

    void proximal(const ProximalCall& call) const override {
        const double a = call.temperature.weight() * traits().curvature;
        for (size_t k = 0; k < call.count; ++k) {
            const double offset = (call.centre[k] - call.y[k]) / (1 + a * call.variance[k]);
            call.out[k] = {call.y[k] + offset, a * offset, a};
        }
    }

    std::vector<Tail> tails(std::span<const double> y, double) const override {
        return std::vector(y.size(), traits().curvature > 0 ? Tail::rises : Tail::flat);
    }

  private:
    void inner(const InnerCall& call) const override {
        const double a = call.temperature.weight() * traits().curvature;
        const bool is_output = traits().side == Side::output;
        const auto offset = [&](size_t k) { return is_output ? call.field[k] - call.y[k] : call.field[k]; };
        for (size_t k = 0; k < call.count; ++k) {
            const double bend = is_output ? -a / (1 + a * call.within[k]) : 1 / (a + call.within[k]);
            call.set(k, bend * squared(offset(k)) / 2, bend * offset(k), bend);
        }
        for (size_t k = 0; call.psi && !call.temperature.is_zero() && k < call.count; ++k) {
            call.psi[k] -=
                std::log(is_output ? 1 + a * call.within[k] : (a + call.within[k]) / (2 * std::numbers::pi)) /
                2;
        }
    }

    void average(const ChannelCall& call) const override {
        const auto& [temperature, count, y, in, out, phi, box] = call;
        inner({temperature, count, y, in.mean, in.within, phi, out.mean, out.within});
        const double s = temperature.s;
        for (size_t k = 0; phi && k < count; ++k) {
            const double tilt = s * in.between[k] * out.within[k];
            phi[k] +=
                in.between[k] * s * squared(out.mean[k]) / (2 * (1 - tilt)) - std::log1p(-tilt) / (2 * s);
        }
        for (size_t k = 0; k < count; ++k) {
            const double gain = 1 / (1 - s * in.between[k] * out.within[k]);
            out.mean[k] *= gain;
            out.between[k] = gain * in.between[k] * squared(out.within[k]);
        }
    }
};

}  // namespace

PenaltyPointer make_quadratic(Side side, double curvature) {
    return std::make_shared<QuadraticPenalty>(side, curvature);
}

}  // namespace cavity::glm
