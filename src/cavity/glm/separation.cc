#include "cavity/glm/separation.h"

#include <algorithm>
#include <cmath>

#include "cavity/glm/newton_system.h"

namespace cavity::glm {

Separation::Separation(const Nodes& nodes, Design& design) : design_(design) {
    const auto of_regularizer = [&](double direction) {
        return nodes.regularizer.penalty().tails(std::array{0.0}, direction)[0];
    };
    if (of_regularizer(1) == Tail::rises && of_regularizer(-1) == Tail::rises) return;
    const auto tails = [&](double direction) {
        std::vector<Tail> found = nodes.loss.penalty().tails(nodes.y, direction);
        if (nodes.loss.rewards_any_margin(nodes.temperature))
            std::ranges::replace(found, Tail::flat, Tail::falls);
        found.resize(found.size() + design.unknowns(), of_regularizer(direction));
        return found;
    };
    upward_ = tails(1);
    downward_ = tails(-1);
    if (std::ranges::count(upward_, Tail::falls) + std::ranges::count(downward_, Tail::falls) > 0)
        terms_.emplace(nodes);
}

Buffer<double> Separation::slopes_at(std::span<const double> arguments, double length) const {
    std::vector<Proximal> at(terms_->size());
    terms_->evaluate({}, arguments, Buffer<double>(at.size(), 1e-100), length, at);
    Buffer<double> slopes(at.size());
    std::ranges::transform(at, slopes.begin(), [](const Proximal& term) { return std::abs(term.slope); });
    return slopes;
}

/// Starts from d = x, and projects out whatever moves the terms that are held fixed. At first those are the
/// terms that keep a thousandth of their slope at x = 0. Another term joins them when d makes it rise.
bool Separation::shows_at(std::span<const double> x) const {
    constexpr size_t kMostRounds = 20;
    constexpr double kRounding = 1e-10;
    const double length = terms_ ? terms_->length(x.data()) : 0;
    if (!(length > 0 && length < kInfinity)) return false;
    const size_t count = terms_->size();
    const std::span<const double> units = terms_->units();
    Buffer<double> d(x.begin(), x.end()), image(count), magnitudes(count), weights(count, 0.0), step;
    terms_->multiply(d.data(), image, magnitudes);
    const Buffer<double> at_zero = slopes_at(weights, length), at_x = slopes_at(image, length);
    double least_fall = kInfinity;
    for (size_t k = 0; k < count; ++k) {
        const bool is_held = tail(k, image[k]) == Tail::rises || at_x[k] > 1e-3 * at_zero[k];
        if (is_held) weights[k] = 1 / squared(units[k]);
        if (!is_held && tail(k, image[k]) == Tail::falls)
            least_fall = std::min(least_fall, std::abs(image[k]) / units[k]);
    }

    NewtonSystem system(*terms_, design_);
    for (size_t round = 0; round < kMostRounds; ++round) {
        double fall = 0, rise = 0, most_held = 0;
        for (size_t k = 0; k < count; ++k) {
            const double move = std::abs(image[k]) / units[k];
            if (tail(k, image[k]) == Tail::falls) fall = std::max(fall, move);
            if (tail(k, image[k]) == Tail::rises) rise = std::max(rise, move);
            if (weights[k] > 0) most_held = std::max(most_held, move);
        }
        if (!(fall > 0.01 * least_fall)) return false;  // The projections have removed all of x.
        if (rise <= kRounding * fall + 16 * kEpsilon * terms_->length(d.data())) return true;
        for (size_t k = 0; k < count; ++k) {
            if (tail(k, image[k]) == Tail::rises && std::abs(image[k]) > 10 * most_held * units[k])
                weights[k] = 1 / squared(units[k]);
            image[k] *= weights[k];
        }
        system.solve(weights, image, 1e-6, step);
        for (size_t i = 0; i < d.size(); ++i) d[i] += step[i];
        terms_->multiply(d.data(), image, magnitudes);
    }
    return false;
}

}  // namespace cavity::glm
