#include "cavity/glm/certificate.h"

#include <algorithm>
#include <cmath>

#include "cavity/glm/penalty.h"

namespace cavity::glm {

namespace {

/// One step of conjugate gradients.
struct Coefficients {
    double alpha, beta;
};

/// Whether all eigenvalues of the steps' Lanczos matrix exceed `shift`, by the signs of its pivots.
bool exceeds(std::span<const Coefficients> steps, double shift) {
    double carried = 0;
    for (const auto& [alpha, beta] : steps) {
        const double pivot = 1 / alpha + carried - shift;
        if (!(pivot > 0)) return false;
        carried = beta / alpha * (1 - 1 / (alpha * pivot));
    }
    return true;
}

}  // namespace

/// Sets `gradient` to that of the summed losses, and `row_curvatures_` to each loss's curvature. Returns the
/// sum over rows of variance * (slope - multiplier)^2, which is zero for a smooth loss.
double Certificate::take_gradient(bool is_smooth, Buffer<double>& gradient) {
    const size_t m = nodes_.y.size();
    Buffer<double> rows(m), gaps(m, 0.0), variances(m, 0.0), multipliers(m, 0.0);
    for (size_t row = 0; !is_smooth && row < m; ++row) {
        variances[row] = iteration_.outputs.within[row];
        multipliers[row] = -iteration_.answers.mean[row];
    }
    std::vector<Proximal> at(m);
    row_curvatures_.resize(m);
    const auto take_slopes = [&](size_t begin, size_t end) {
        nodes_.poll();
        for (size_t row = begin; row < end; ++row) rows[row] += variances[row] * multipliers[row];
        nodes_.loss.penalty().proximal({nodes_.temperature, end - begin, &nodes_.y[begin], &rows[begin],
                                        &variances[begin], nullptr, &at[begin]});
        for (size_t row = begin; row < end; ++row) {
            rows[row] = at[row].slope;
            row_curvatures_[row] = at[row].bend(variances[row]);
            gaps[row] = variances[row] * squared(rows[row] - multipliers[row]);
        }
    };
    nodes_.design.matrix().sweep({.threads = nodes_.threads}, {iteration_.variables.mean.data()},
                                 {rows.data()}, take_slopes, {gradient.data()});
    return total(gaps);
}

double Certificate::excess(const History& history, double goal) {
    // The variances act as step sizes. While they still fall, x can stand still far from the minimum.
    const auto [less, more] = std::minmax(history.v1.back(), history.v1[history.v1.size() - 2]);
    const bool is_smooth = nodes_.loss.penalty().is_smooth(nodes_.temperature);
    if (!nodes_.is_convex() || (!is_smooth && (iteration_.answers.size() == 0 || !(more <= 1.001 * less))))
        return kInfinity;
    const Design& design = nodes_.design;
    const size_t m = design.observations(), n = design.unknowns();
    const Buffer<double>& x = iteration_.variables.mean;
    Buffer<double> centres(n), variances(n), zeros(n, 0.0);
    std::vector<Proximal> at(n);
    double residual = take_gradient(is_smooth, centres);

    // A step of proximal descent, scaled by the Hessian's diagonal, has the length |r|.
    const std::vector<double> sizes = design.column_sizes();
    const double pooled = dot(design.row_weights().data(), row_curvatures_.data(), m);
    if (!(pooled > 0)) return kInfinity;
    for (size_t i = 0; i < n; ++i) {
        variances[i] = 1 / (pooled * sizes[i]);
        centres[i] = x[i] - variances[i] * centres[i];
    }
    const auto descend = [&](double push) {
        Buffer<double> pushed(n);
        for (size_t i = 0; i < n; ++i) pushed[i] = centres[i] + push * std::sqrt(variances[i]);
        nodes_.regularizer.penalty().proximal(
            {nodes_.temperature, n, zeros.data(), pushed.data(), variances.data(), nullptr, at.data()});
    };
    const double ridge = nodes_.regularizer.curvature(nodes_.temperature);
    descend(0);
    residual +=
        sum_over(n, [&](size_t i) { return (1 / variances[i] + ridge) * squared(at[i].point - x[i]); });
    // A variable counts as free if an error as small as the others' could take it off its corner.
    const double moving = 1 + sum_over(n, [&](size_t i) { return at[i].point != x[i]; });
    std::vector<bool> is_free(n);
    for (const double side : {-1, 1}) {
        descend(side * 3 * std::sqrt(residual / moving));
        for (size_t i = 0; i < n; ++i)
            is_free[i] = is_free[i] || (at[i].curvature < kInfinity && design.column_size(i) > 0);
    }

    double scaled_size = 0, plain_size = 0, largest_scale = 0, ridge_floor = 1;
    scales_.resize(n);
    ridges_.resize(n);
    for (size_t i = 0; i < n; ++i) {
        const double diagonal = 1 / variances[i] + ridge;
        scales_[i] = is_free[i] ? 1 / std::sqrt(diagonal) : 0;
        ridges_[i] = ridge / diagonal;
        if (!is_free[i]) continue;
        largest_scale = std::max(largest_scale, scales_[i]);
        ridge_floor = std::min(ridge_floor, ridges_[i]);
        if (design.column_powers()[i] == 0)
            continue;  // A large intercept must not excuse errors in the rest.
        scaled_size += diagonal * squared(x[i]);
        plain_size += squared(x[i]);
    }
    if (residual == 0 && largest_scale == 0) return 0;
    const double excess =
        std::sqrt(residual / std::min(scaled_size, plain_size / squared(largest_scale))) / goal;
    // Probing for mu costs as much as four or five more digits of x, so skip it if the ridge nearly does.
    if (excess < 300 * ridge_floor) return excess / ridge_floor;
    if (is_free != probed_) {
        if (!(excess < 1)) return excess;
        least_eigenvalue_ = probe_least_eigenvalue();
        probed_ = std::move(is_free);
    }
    const double least = std::max(least_eigenvalue_, ridge_floor);
    return least > 0 ? excess / least : kInfinity;
}

void Certificate::multiply_hessian(const Buffer<double>& in, Buffer<double>& out) {
    nodes_.poll();
    Buffer<double> scaled(in.size());
    for (size_t i = 0; i < in.size(); ++i) scaled[i] = scales_[i] * in[i];
    if (sweeper_ == nullptr || !sweeper_->multiply_normal(row_curvatures_, scaled, out.data())) {
        Buffer<double> rows(row_curvatures_.size());
        const auto weigh = [&](size_t begin, size_t end) {
            nodes_.poll();
            for (size_t row = begin; row < end; ++row) rows[row] *= row_curvatures_[row];
        };
        nodes_.design.matrix().sweep({.threads = nodes_.threads}, {scaled.data()}, {rows.data()}, weigh,
                                     {out.data()});
    }
    for (size_t i = 0; i < in.size(); ++i) out[i] = scales_[i] * out[i] + ridges_[i] * in[i];
}

/// Estimates mu by conjugate gradients on a random vector. Its part along a direction that they miss is
/// standard Gaussian, so its norm falls below `kNegligibleNorm` in spite of one with a probability below
/// `kNegligibleNorm`. Returns 0 if the norm stays above that.
double Certificate::probe_least_eigenvalue() {
    constexpr double kNegligibleNorm = 1e-3;
    const size_t n = scales_.size(), most_steps = 2 * nodes_.iterations + 100;
    Buffer<double> vector(n), gradient(n, 0.0), product(n, 0.0);
    draw_gaussians(0, 0, vector);
    for (size_t i = 0; i < n; ++i) vector[i] *= scales_[i] > 0;
    multiply_hessian(vector, gradient);
    Buffer<double> direction = gradient;
    std::vector<Coefficients> steps;
    for (double size = squared(norm(gradient)); !(norm(vector) < kNegligibleNorm);) {
        if (steps.size() == most_steps) return 0;
        multiply_hessian(direction, product);
        const double alpha = size / dot(direction.data(), product.data(), n);
        if (!(alpha > 0 && alpha < 1e6)) return 0;
        for (size_t i = 0; i < n; ++i) {
            vector[i] -= alpha * direction[i];
            gradient[i] -= alpha * product[i];
        }
        const double beta = squared(norm(gradient)) / size;
        size *= beta;
        for (size_t i = 0; i < n; ++i) direction[i] = gradient[i] + beta * direction[i];
        steps.push_back({alpha, beta});
    }
    double least = 1;
    while (least > kEpsilon && !exceeds(steps, least)) least *= 0.9;
    return least;
}

}  // namespace cavity::glm
