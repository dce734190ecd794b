#include "cavity/glm/state_evolution.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/glm/quadrature.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

namespace {

/// A mean squared error below this share of the signal's power counts as recovery.
constexpr double kRecovered = 1e-8;

struct Node {
    double xi, weight;
};

/// A quadrature rule for the standard Gaussian, in panels that also end at `breaks`. Its nodes stay just
/// inside their panels, so a jump at a break costs no accuracy.
std::vector<Node> gaussian_rule(std::vector<double> breaks) {
    constexpr double kReach = 6.5;
    static const QuadratureRule rule(8);
    std::erase_if(breaks, [](double xi) { return !(std::abs(xi) < kReach); });
    breaks.insert(breaks.end(), {-kReach, -3.5, -1.5, 0, 1.5, 3.5, kReach});
    std::ranges::sort(breaks);
    std::vector<Node> nodes;
    double mass = 0;
    for (size_t j = 1; j < breaks.size(); ++j) {
        const double width = breaks[j] - breaks[j - 1];
        for (size_t k = 0; width > 0 && k < rule.nodes.size(); ++k) {
            const double xi = breaks[j - 1] + width * std::clamp(rule.nodes[k], 1e-9, 1 - 1e-9);
            nodes.push_back({xi, width * rule.weights[k] * std::exp(-xi * xi / 2)});
            mass += nodes.back().weight;
        }
    }
    // Make the first two moments exact: near recovery the averages are small differences of large terms.
    double mean = 0, variance = 0;
    for (Node& node : nodes) mean += (node.weight /= mass) * node.xi;
    for (const Node& node : nodes) variance += node.weight * squared(node.xi - mean);
    for (Node& node : nodes) node.weight *= 1 - mean * node.xi + (1 - variance) * (squared(node.xi) - 1) / 2;
    return nodes;
}

struct State {
    double overlap, q, v0, v1, error;
};

/// The law of the field that a variable receives.
struct InputLaw {
    double overlap = 0, q = 0, lambda0 = 0;
    double precision = 0;  ///< Lambda1 - s Lambda0.
};

InputLaw average_outputs(double alpha, const Loss& loss, const EvolutionOptions& options, Link link,
                         const State& state) {
    const double rho = options.density;
    const double root_q = std::sqrt(std::max(state.q, 1e-20 * rho)), along = state.overlap / root_q;
    const double spread = std::sqrt(std::max(rho - along * along, 1e-14 * rho) + squared(options.noise));
    // Around omega = 0, g changes on the scale of the spread of z, or faster.
    std::vector<double> breaks;
    for (double xi = 0.5; link != Link::linear && xi > 0.02 * std::min(spread, 1.0); xi /= 3)
        breaks.insert(breaks.end(), {-xi, xi});

    InputLaw law;
    double by_omega = 0;
    for (const auto [xi, weight] : gaussian_rule(breaks)) {
        const std::vector<Node> across = gaussian_rule({-along * xi / spread});
        std::vector<double> y;
        for (const Node& node : across) {
            const double z = along * xi + spread * node.xi;
            y.push_back(link == Link::linear      ? z
                        : link == Link::magnitude ? std::abs(z)
                                                  : std::copysign(1.0, z));
        }
        FieldArrays in(y.size()), out(y.size());
        std::ranges::fill(in.mean, root_q * xi);
        std::ranges::fill(in.between, state.v0);
        std::ranges::fill(in.within, state.v1);
        loss.evaluate({options.temperature, y.size(), y.data(), in.at(), out.at()});
        for (size_t k = 0; k < y.size(); ++k) {
            const double share = alpha * weight * across[k].weight, g = out.mean[k];
            law.overlap += share * g * across[k].xi / spread;
            law.q += share * g * g;
            law.lambda0 += share * out.between[k];
            law.precision += share * (out.within[k] - options.temperature.s * out.between[k]);
            by_omega += share * g * xi / root_q;
        }
    }
    // The precision is -alpha E dg/domega. Integration by parts counts the delta functions in it.
    if (!loss.is_convex() && state.q > 1e-12 * rho) law.precision = law.overlap * along / root_q - by_omega;
    return law;
}

State average_inputs(const Regularizer& regularizer, const EvolutionOptions& options, const InputLaw& law) {
    struct Component {
        double share, mean, variance;
    };
    const double density = options.density, s = options.temperature.s;
    const bool is_gaussian = options.signal == Signal::gaussian;
    const Component components[] = {{1 - density, 0, 0},
                                    {is_gaussian ? density : 0, 0, 1},
                                    {is_gaussian ? 0 : density / 2, 1, 0},
                                    {is_gaussian ? 0 : density / 2, -1, 0}};
    State state{};
    double response = 0;
    for (const Component& part : components) {
        if (part.share == 0) continue;
        const double width = std::sqrt(law.q + squared(law.overlap) * part.variance);
        const auto evaluate = [&](std::span<const double> xi) {
            FieldArrays in(xi.size()), out(xi.size());
            for (size_t k = 0; k < xi.size(); ++k) in.mean[k] = law.overlap * part.mean + width * xi[k];
            std::ranges::fill(in.between, law.lambda0);
            std::ranges::fill(in.within, law.precision + s * law.lambda0);
            regularizer.evaluate({options.temperature, xi.size(), nullptr, in.at(), out.at()});
            return out;
        };
        // The signal is part.mean + slope xi, plus a part that B does not see.
        const double slope = law.overlap * part.variance / width;
        const auto integrand = [&](const Samples& samples) {
            const FieldArrays out = evaluate(samples.xi);
            for (size_t k = 0; k < out.size(); ++k) {
                samples.log_weights[k] = 0;
                samples.values[k] = samples.problems[k] == 0 ? out.mean[k] - part.mean - slope * samples.xi[k]
                                                             : out.between[k];
            }
        };
        const std::vector<Tilted> moments = integrate_tilted(law.lambda0 > 0 ? 2 : 1, integrand, 1e-9);
        const Tilted& miss = moments[0];
        const double mean = part.mean + miss.value_mean, covariance = slope + miss.covariance;
        state.overlap += part.share * (part.mean * mean + slope * covariance);
        state.q += part.share * (mean * mean + miss.value_variance + slope * (slope + 2 * miss.covariance));
        state.error += part.share * (squared(miss.value_mean) + miss.value_variance +
                                     part.variance * law.q / squared(width));
        if (law.lambda0 > 0) state.v0 += part.share * moments[1].value_mean;
        response += part.share * covariance / width;
    }
    state.v1 = std::max(response - s * state.v0, 1e-100);
    return state;
}

}  // namespace

void EvolutionOptions::check() const {
    EstimateOptions{.temperature = temperature, .v0 = v0, .v1 = v1, .run = {.max_iter = max_iter, .tol = tol}}
        .check();
    if (!(density > 0 && density <= 1))
        fail("the density must be above 0 and at most 1, but got {}", density);
    if (!(noise >= 0 && noise < kInfinity))
        fail("the noise must be finite and not negative, but got {}", noise);
    if (!(q >= 0 && q < kInfinity && overlap * overlap <= q * density))
        fail("the start needs overlap^2 <= q density, but overlap is {}, q is {} and density is {}", overlap,
             q, density);
}

Evolution state_evolution(double alpha, const Loss& loss, const Regularizer& regularizer,
                          const EvolutionOptions& options) {
    options.check();
    if (!(alpha > 0 && alpha < kInfinity))
        fail("alpha, rows over columns, must be positive and finite, but got {}", alpha);
    const Link expected = loss.domain() == Loss::Domain::reals        ? Link::linear
                          : loss.domain() == Loss::Domain::magnitudes ? Link::magnitude
                                                                      : Link::sign;
    const Link link = options.link == Link::automatic ? expected : options.link;
    if (expected != Link::linear && link != expected)
        fail("this loss cannot take the observations of that link");

    ProgressReporter progress(options.progress);
    const Regularizer none("none");
    const Regularizer* current = &regularizer;
    State state{options.overlap, options.q, options.method == Method::gamp ? 0 : options.v0, options.v1,
                options.density - 2 * options.overlap + options.q};
    Evolution result;
    for (size_t t = 1; t <= options.max_iter && result.status == Status::unfinished; ++t) {
        progress.report({"iterations", static_cast<double>(t), 0});
        const InputLaw law = average_outputs(alpha, loss, options, link, state);
        const bool exists = law.precision + current->curvature(options.temperature) > 0;
        const State next = exists ? average_inputs(*current, options, law) : State{.error = kInfinity};
        if (!(next.error + next.v0 + next.v1 < 1e100)) {
            result.status = Status::diverged;
            break;
        }
        const auto moved = [&](double State::* field) { return std::abs(next.*field / (state.*field) - 1); };
        const bool is_settled =
            std::max({moved(&State::error), moved(&State::overlap), moved(&State::q)}) < options.tol;
        state = next;
        result.overlap.push_back(state.overlap);
        result.q.push_back(state.q);
        result.v0.push_back(state.v0);
        result.v1.push_back(state.v1);
        result.error.push_back(state.error);
        const bool is_recovered = options.tol > 0 && state.error < kRecovered * options.density;
        const bool awaits_release = options.release && current != &none;
        if (is_recovered || (is_settled && !awaits_release)) result.status = Status::converged;
        if (awaits_release && (is_settled || t >= options.max_iter / 2)) current = &none;
    }
    return result;
}

double recovery_threshold(const Loss& loss, const Regularizer& regularizer, const EvolutionOptions& options,
                          double low, double high, double resolution) {
    if (!(low >= 0 && low < high && resolution > 1e-12 * high))
        fail("a threshold needs 0 <= low < high and a positive resolution, but got {}, {} and {}", low, high,
             resolution);
    const auto recovers = [&](double alpha) {
        const Evolution evolution = state_evolution(alpha, loss, regularizer, options);
        return evolution.status != Status::diverged && evolution.error.back() < kRecovered * options.density;
    };
    const double lowest = low, highest = high;
    while (high - low > resolution) {
        const double middle = (low + high) / 2;
        (recovers(middle) ? high : low) = middle;
    }
    if (high == highest && !recovers(high)) {
        fail(
            "the error does not fall to zero for alpha up to {}; noise prevents that, and so does a "
            "regularizer's bias unless it is released",
            high);
    }
    if (low == lowest && low > 0 && recovers(low)) fail("the threshold is below alpha = {}", low);
    return (low + high) / 2;
}

}  // namespace cavity::glm
