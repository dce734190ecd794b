#include "cavity/gaussian/block_messages.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cavity/gaussian/marginalise.h"
#include "cavity/gaussian/normal_equations.h"

namespace cavity::gaussian {

namespace {

/// A precision below this share of A's diagonal entry is a rounding error.
constexpr double kPrecisionNoise = 1e-14;

size_t block_size(size_t dimension) {
    return dimension * (dimension + 1);
}

}  // namespace

template <typename Visit>
void BlockMessages::for_each_link(const Visit& visit) {
    size_t link = 0;
    for (size_t f = 0; f < model_.factor_count(); ++f) {
        for (const uint32_t variable : model_.scope(f)) visit(link++, variable);
    }
}

BlockMessages::BlockMessages(const LinearModel& model, std::span<const double> scales,
                             const SolveOptions& options, std::vector<double>& messages)
    : model_(model),
      factors_of_(model.factors_of_variables()),
      information_(information_of_factors(model)),
      scales_(scales),
      options_(options),
      messages_(messages),
      message_starts_(1),
      belief_starts_(1),
      pending_changes_(model.variable_count()),
      sweep_order_(model.factor_count()),
      queue_(model.variable_count()) {
    for_each_link([&](size_t, uint32_t variable) {
        message_starts_.push_back(message_starts_.back() + block_size(model.dimension(variable)));
    });
    for (uint32_t v = 0; v < model.variable_count(); ++v)
        belief_starts_.push_back(belief_starts_.back() + block_size(model.dimension(v)));
    messages_.resize(message_starts_.back());
    // Priors go first, and other factors by their last variable. On a chain, the forward pass is then the
    // Kalman filter, and the backward pass the smoother.
    std::iota(sweep_order_.begin(), sweep_order_.end(), 0);
    std::ranges::stable_sort(sweep_order_, {}, [&](uint32_t f) {
        return model.scope(f).size() == 1 ? 0 : std::ranges::max(model.scope(f));
    });
    sum_beliefs();
}

void BlockMessages::sum_beliefs() {
    beliefs_.assign(belief_starts_.back(), 0.0);
    for_each_link([&](size_t link, uint32_t variable) {
        double* belief = &beliefs_[belief_starts_[variable]];
        for (size_t k = message_starts_[link]; k < message_starts_[link + 1]; ++k) *belief++ += messages_[k];
    });
}

void BlockMessages::clear_shifts() {
    for_each_link([&](size_t link, uint32_t variable) {
        const size_t d = model_.dimension(variable);
        for (size_t i = 0; i < d; ++i) messages_[message_starts_[link] + i * (d + 1) + d] = 0;
    });
}

void BlockMessages::compute_message(size_t factor, size_t target, double* message) {
    const auto scope = model_.scope(factor);
    const double* information = information_[factor].data();
    // `places_` orders the factor's unknowns with the target's last.
    size_t size = 0, before = 0;
    for (size_t slot = 0; slot < scope.size(); size += model_.dimension(scope[slot++])) {
        if (slot == target) before = size;
    }
    const size_t own = model_.dimension(scope[target]), others = size - own, width = size + 1;
    places_.resize(width);
    for (size_t k = 0; k < others; ++k) places_[k] = k < before ? k : k + own;
    std::iota(places_.begin() + others, places_.end(), before);
    places_[size] = size;
    joint_.resize(size * width);
    floors_.resize(size);
    for (size_t i = 0; i < size; ++i) {
        for (size_t j = i; j < width; ++j)
            joint_[i * width + j] = information[places_[i] * width + places_[j]];
    }
    for (size_t slot = 0, corner = 0; slot < scope.size(); ++slot) {
        if (slot == target) continue;
        const size_t d = model_.dimension(scope[slot]);
        const double* belief = &beliefs_[belief_starts_[scope[slot]]];
        const double* sent = &messages_[message_starts_[model_.first_link(factor) + slot]];
        for (size_t i = 0; i < d; ++i, belief += d + 1, sent += d + 1) {
            double* row = &joint_[(corner + i) * width];
            for (size_t j = i; j < d; ++j) row[corner + j] += belief[j] - sent[j];
            row[size] += belief[d] - sent[d];
            floors_[corner + i] = kPrecisionNoise * scales_[model_.offsets()[scope[slot]] + i];
        }
        corner += d;
    }
    marginalise(joint_.data(), size, width, others, floors_.data());
    for (size_t i = others; i < size; ++i) {
        for (size_t j = others; j < width; ++j) *message++ = joint_[std::min(i, j) * width + std::max(i, j)];
    }
}

void BlockMessages::replace_message(size_t link, uint32_t variable, const double* fresh) {
    const size_t d = model_.dimension(variable);
    double *message = &messages_[message_starts_[link]], *belief = &beliefs_[belief_starts_[variable]];
    double change = 0;
    for (size_t i = 0; i < d; ++i, message += d + 1, belief += d + 1, fresh += d + 1) {
        const double scale = scales_[model_.offsets()[variable] + i];
        const double rise = std::abs(fresh[i] - message[i]), shift = fresh[d] - message[d];
        is_settled_ &= rise <= options_.tol * belief[i] + kPrecisionNoise * scale;
        if (options_.schedule == Schedule::residual)
            change += rise / scale + std::abs(shift) / std::sqrt(scale);
        for (size_t j = 0; j < d; ++j) {
            belief[j] += fresh[j] - message[j];
            message[j] = fresh[j];
        }
        belief[d] += (1 - options_.damping) * shift;
        message[d] = fresh[d] - options_.damping * shift;
    }
    if (change > 0) queue_.raise(variable, pending_changes_[variable] += change);
}

void BlockMessages::update_factor(size_t factor) {
    // A belief minus this factor's message does not depend on that message, so updating in place is safe.
    const auto scope = model_.scope(factor);
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        fresh_.resize(std::max(fresh_.size(), block_size(model_.dimension(scope[slot]))));
        compute_message(factor, slot, fresh_.data());
        replace_message(model_.first_link(factor) + slot, scope[slot], fresh_.data());
    }
}

void BlockMessages::count_update(ProgressReporter& reporter) {
    if (++updates_ % 16 == 0) reporter.report({"factor updates", static_cast<double>(updates_), 0});
}

void BlockMessages::sweep_by_residual(ProgressReporter& reporter) {
    for (const size_t end = updates_ + 2 * model_.factor_count(); updates_ < end && !queue_.empty();) {
        const uint32_t variable = queue_.pop();
        pending_changes_[variable] = 0;
        for (const uint32_t f : factors_of_[variable]) update_factor(f), count_update(reporter);
    }
}

bool BlockMessages::sweep(ProgressReporter& reporter) {
    const bool was_settled = std::exchange(is_settled_, true);
    if (options_.schedule == Schedule::flooding) {
        fresh_.resize(messages_.size());
        for (size_t f = 0; f < model_.factor_count(); ++f, count_update(reporter)) {
            for (size_t slot = 0; slot < model_.scope(f).size(); ++slot)
                compute_message(f, slot, &fresh_[message_starts_[model_.first_link(f) + slot]]);
        }
        for_each_link(
            [&](size_t link, uint32_t v) { replace_message(link, v, &fresh_[message_starts_[link]]); });
    } else {
        if (options_.schedule == Schedule::residual) sweep_by_residual(reporter);
        // Only a pass over every factor can show that all have settled; it also fills an empty queue.
        if (options_.schedule == Schedule::sequential || (is_settled_ && !was_settled) || queue_.empty()) {
            for (const uint32_t f : sweep_order_) update_factor(f), count_update(reporter);
        }
        if (options_.schedule == Schedule::sequential) {
            for (size_t k = sweep_order_.size(); k-- > 0; count_update(reporter))
                update_factor(sweep_order_[k]);
        }
    }
    sum_beliefs();
    return is_settled_;
}

std::optional<uint32_t> BlockMessages::read_beliefs(std::span<double> means, std::span<double> covariances) {
    std::optional<uint32_t> improper;
    double* covariance = covariances.data();
    for (uint32_t v = 0; v < model_.variable_count(); ++v) {
        // Integrating the belief out of [precision I shift; I 0 0] leaves -[covariance | mean].
        const size_t d = model_.dimension(v), width = 2 * d + 1, first = model_.offsets()[v];
        joint_.assign(2 * d * width, 0.0);
        floors_.resize(d);
        for (size_t i = 0; i < d; ++i) {
            const double* belief = &beliefs_[belief_starts_[v] + i * (d + 1)];
            std::copy_n(belief, d, &joint_[i * width]);
            joint_[i * width + d + i] = 1;
            joint_[i * width + 2 * d] = belief[d];
            floors_[i] = kPrecisionNoise * scales_[first + i];
        }
        if (!marginalise(joint_.data(), 2 * d, width, d, floors_.data()) && !improper) improper = v;
        for (size_t i = d; i < 2 * d; ++i) {
            means[first + i - d] = -joint_[i * width + 2 * d];
            for (size_t j = d; j < 2 * d && !covariances.empty(); ++j)
                *covariance++ = -joint_[std::min(i, j) * width + std::max(i, j)];
        }
    }
    return improper;
}

}  // namespace cavity::gaussian
