#include "cavity/glm/iteration.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cavity::glm {

namespace {

void blend(ConstFields fresh, Fields held, size_t count, double damping) {
    for (const auto& [from, to] :
         {std::pair{fresh.mean, held.mean}, {fresh.between, held.between}, {fresh.within, held.within}}) {
        for (size_t k = 0; k < count; ++k) to[k] = (1 - damping) * from[k] + damping * to[k];
    }
}

}  // namespace

void Nodes::update_outputs(const double* observed, size_t count, Fields messages, Fields held) const {
    poll();
    // V1 would be zero when every variable sits at a corner of its regulariser, so it may fall only
    // 1,000-fold in a step.
    for (size_t k = 0; k < count; ++k)
        messages.within[k] = std::max(messages.within[k], 1e-3 * held.within[k] + 1e-100);
    blend(messages, held, count, damping.output);
    if (observed) return loss.evaluate({temperature, count, observed, held, messages, nullptr, output_box});
    for (size_t k = 0; k < count; ++k) {  // The limit of a square loss around 0 as its weight grows.
        const double variance = held.within[k] + temperature.s * held.between[k];
        messages.mean[k] = -held.mean[k] / variance;
        messages.between[k] = held.between[k] / variance / held.within[k];
        messages.within[k] = 1 / held.within[k];
    }
}

void Nodes::update_inputs(bool is_free, size_t count, Fields messages, Fields held, Fields variables) const {
    poll();
    static const Regularizer none("none");
    const Regularizer& channel = is_free ? none : regularizer;
    const double curvature = channel.curvature(temperature), s = temperature.s;
    for (size_t k = 0; k < count; ++k) {
        messages.between[k] = std::max(messages.between[k], 0.0);
        const double precision = messages.within[k] - s * messages.between[k] + curvature;
        if (least_precision > 0 && !is_free) {
            messages.within[k] += std::max(least_precision - precision, 0.0);
            continue;
        }
        const double last = held.within[k] - s * held.between[k] + curvature;
        if (!(precision < 1e-6 * last)) continue;
        // Restores the precision by a quadratic pull towards the present x, which vanishes at a fixed point.
        // Where the energy is flat the pull halves each time, so the steps grow until they reach a corner.
        const double pull = (precision < 0 || last < 1e-100 ? last : last / 2) - precision;
        messages.within[k] += pull;
        messages.mean[k] += pull * variables.mean[k];
    }
    blend(messages, held, count, damping.input);
    channel.evaluate({temperature, count, nullptr, held, variables, nullptr, input_box});
}

void hold_start(ConstFields variables, size_t count, double s, Fields held) {
    for (size_t k = 0; k < count; ++k) {
        held.mean[k] = held.between[k] = 0;
        held.within[k] = 1 / (variables.within[k] + s * variables.between[k]);
    }
}

Monitor::Monitor(Iteration& iteration) : iteration_(iteration) {
    const std::span<const double> y = iteration.nodes.y, powers = iteration.nodes.design.column_powers();
    const double inverse =
        sum_over(powers.size(), [&](size_t i) { return powers[i] > 0 ? 1 / powers[i] : 0; });
    natural_norm_ =
        std::sqrt(dot(y.data(), y.data(), y.size()) / y.size()) * std::sqrt(inverse / powers.size());
}

void Monitor::restart(const FieldArrays& start) {
    iteration_.restart(start);
    if (result_.x.empty()) keep();
    last_move_.assign(start.size(), 0.0);
    norm_at_least_change_ = early_norm_ = last_distance_ = 0;
    least_change_since_restart_ = kInfinity;
    steps_ = 0;
}

double Monitor::step(Damping damping) {
    if (++steps_ == 1) damping = {};
    const FieldArrays& now = iteration_.variables;
    last_x_ = now.mean;
    last_field_ = iteration_.inputs.mean;
    iteration_.nodes.damping = damping;
    iteration_.nodes.iterations = iterations();
    iteration_.step();

    const size_t n = iteration_.nodes.design.unknowns();
    const auto length = [n](const Buffer<double>& v) { return std::sqrt(dot(v.data(), v.data(), n)); };
    for (size_t i = 0; i < n; ++i) last_x_[i] = now.mean[i] - last_x_[i];
    const double distance = length(last_x_), norm = length(now.mean);
    oscillates_ = distance > 0.8 * last_distance_ &&
                  dot(last_x_.data(), last_move_.data(), n) < -0.7 * distance * last_distance_;
    std::swap(last_x_, last_move_);
    last_distance_ = distance;

    double change = distance / std::max(norm, distance);
    if (distance == 0) {  // x can rest at the corners of its regulariser while the fields still move.
        const Buffer<double>& field = iteration_.inputs.mean;
        const double moved =
            sum_over(field.size(), [&](size_t i) { return squared(field[i] - last_field_[i]); });
        change = moved == 0
                     ? 0
                     : std::sqrt(moved / std::max(dot(field.data(), field.data(), field.size()), moved));
    }
    change /= (1 - damping.output) * (1 - damping.input);
    const double v0 = sum_over(n, [&](size_t i) { return now.between[i]; }) / n;
    const double v1 = sum_over(n, [&](size_t i) { return now.within[i]; }) / n;
    const bool is_finite = std::isfinite(change + norm + v0 + v1);
    if (steps_ <= 3 || early_norm_ == 0) early_norm_ = std::max(early_norm_, norm);
    if (!is_finite ||
        (norm > 1e3 * std::max({natural_norm_, early_norm_, norm_at_least_change_}) && change > 0.1))
        change = kInfinity;

    if (change < least_change_since_restart_)
        least_change_since_restart_ = change, norm_at_least_change_ = norm;
    if (change < least_change_) {
        least_change_ = change;
        keep();
    }
    history_.add(change, damping.output, is_finite ? v0 : kInfinity, is_finite ? v1 : kInfinity);
    return change;
}

bool Monitor::has_converged(double tol) const {
    const std::vector<double>& change = history_.change;
    if (steps_ < 2) return false;
    const double last = change.back(), before = change[change.size() - 2];
    return last < tol && last <= before && before < 100 * tol;
}

Estimate Monitor::present() const {
    const Design& design = iteration_.nodes.design;
    const FieldArrays& now = iteration_.variables;
    return {.x = design.of_unknowns(now.mean),
            .v0 = design.of_unknowns(now.between),
            .v1 = design.of_unknowns(now.within),
            .temperature = iteration_.nodes.temperature};
}

Estimate Monitor::finish(Status status) {
    if (status == Status::converged) keep();
    result_.status = status;
    result_.history = std::move(history_);
    return std::move(result_);
}

}  // namespace cavity::glm
