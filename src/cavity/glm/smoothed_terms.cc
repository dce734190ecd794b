#include "cavity/glm/smoothed_terms.h"

#include <algorithm>
#include <cmath>

#include "cavity/glm/settled_variances.h"

namespace cavity::glm {

namespace {

/// An argument more than this many times the spread of the data is taken to include a constant offset.
constexpr double kMostScale = 100;

}  // namespace

SmoothedTerms::SmoothedTerms(const Terms& terms, Design& design, std::span<const double> x,
                             std::span<const double> v1)
    : terms_(terms), design_(design), count_(terms.size()), at_(count_) {
    for (Buffer<double>* each :
         {&arguments_, &magnitudes_, &variances_, &multipliers_, &centres_, &slopes_, &bends_})
        each->assign(count_, 0.0);
    place(x);
    const auto of_variable = [&](size_t i) { return v1[i] / squared(terms.units()[terms.m + i]); };
    set_variances(is_zero_temperature() ? 0.1 * first_compliance()
                                        : sum_over(terms.n, of_variable) / (terms.n * terms.m) + 1e-100);
    first_variances_ = variances_;
    look_along(arguments_, 0);
}

void SmoothedTerms::place(std::span<const double> x) {
    terms_.multiply(x.data(), arguments_, magnitudes_);
    length_ = std::max(terms_.length(x.data()), 1e-3 * norm(terms_.nodes().y));
    if (length_ == 0) length_ = 1;
    const std::span<const double> y = terms_.nodes().y;
    const double mean = total(y) / y.size();
    const double spread = std::sqrt(
        sum_over(y.size(), [&](size_t k) { return squared(y[k] - mean) + squared(arguments_[k] - y[k]); }));
    spread_ = spread > 0 ? spread : length_;
}

void SmoothedTerms::evaluate(Temperature temperature) {
    terms_.evaluate(temperature, centres_, variances_, std::min(length_, kMostScale * spread_), at_);
}

void SmoothedTerms::move_to(std::span<const double> x) {
    place(x);
    look_along(arguments_, 0);
}

void SmoothedTerms::look_along(std::span<const double> image, double t) {
    for (size_t k = 0; k < count_; ++k)
        centres_[k] = arguments_[k] + t * image[k] + variances_[k] * multipliers_[k];
    evaluate(terms_.nodes().temperature);
    for (size_t k = 0; k < count_; ++k) {
        slopes_[k] = at_[k].slope;
        bends_[k] = at_[k].bend(variances_[k]);
    }
}

double SmoothedTerms::distance_to_target(size_t k) const {
    return std::abs(arguments_[k] - terms_.targets()[k]) + variances_[k] * std::abs(slopes_[k]);
}

double SmoothedTerms::size(size_t k) const {
    const double slope = std::abs(slopes_[k]);
    return magnitudes_[k] +
           (slope < bends_[k] * distance_to_target(k) ? slope / bends_[k] : distance_to_target(k));
}

/// As `size`, but a variable near zero inherits the rounding error of the other variables.
double SmoothedTerms::resolution(size_t k) const {
    return size(k) + (k < terms_.m ? 0 : length_ * terms_.units()[k]);
}

/// As `resolution`, but without offsets, which cancel in the residuals.
double SmoothedTerms::scale(size_t k) const {
    return std::min(resolution(k), kMostScale * spread_ * terms_.units()[k]);
}

/// The narrowest corner in which rounding leaves six digits of the slope, or four under a large offset.
double SmoothedTerms::least_width(size_t k) const {
    return kEpsilon * std::max(1e6 * scale(k), 1e4 * resolution(k));
}

/// A typical row gets V = `compliance`, and the other terms the same in their own units.
void SmoothedTerms::set_variances(double compliance) {
    for (const auto& [penalty, begin, end] : terms_.parts()) {
        if (penalty.is_smooth(terms_.nodes().temperature)) continue;
        for (size_t k = begin; k < end; ++k)
            variances_[k] = compliance * (end - begin) * squared(terms_.units()[k]);
    }
}

/// Returns the losses' distances from their targets over their slopes. Losses that only forbid values have no
/// such scale, and take that of the regulariser where it is weakest.
double SmoothedTerms::first_compliance() {
    const size_t m = terms_.m;
    const std::span<const double> units = terms_.units();
    set_variances(1e-100);
    std::copy_n(arguments_.begin(), m, centres_.begin());
    const double reach = std::max(length_, norm(terms_.nodes().y));
    for (size_t k = m; k < count_; ++k) centres_[k] = reach * units[k];
    evaluate({});
    double distances = 0, slopes = 0, of_regularizer = 0;
    for (size_t k = 0; k < count_; ++k) {
        const double slope = std::abs(at_[k].slope);
        if (slope == 0 || at_[k].curvature == kInfinity) continue;
        if (k < m) {
            distances += distance_to_target(k);
            slopes += slope;
        } else {
            of_regularizer = std::max(of_regularizer, reach / (slope * terms_.n * units[k]));
        }
    }
    return distances > 0 ? distances / slopes : of_regularizer > 0 ? of_regularizer : 1;
}

bool SmoothedTerms::is_too_narrow(size_t k) const {
    return slopes_[k] != 0 && variances_[k] < first_variances_[k] &&
           variances_[k] * std::abs(slopes_[k]) < 0.01 * least_width(k);
}

/// V falls tenfold in a round, until the corner has its `least_width`. A term with slope 0 has no width, so
/// its V moves towards 1e-6 of its first value.
double SmoothedTerms::next_variance(size_t k) const {
    const double variance = variances_[k], first = first_variances_[k];
    if (slopes_[k] == 0) return std::clamp(1e-6 * first, 0.1 * variance, 10 * variance);
    const double narrowest = least_width(k) / std::abs(slopes_[k]);
    return std::min(is_too_narrow(k) ? first : variance, std::max(0.1 * variance, narrowest));
}

bool SmoothedTerms::start_next_round() {
    const Buffer<double> settled =
        is_zero_temperature() ? Buffer<double>() : settle_variances(terms_, design_, at_).of_terms;
    for (size_t k = 0; k < count_; ++k) {
        if (variances_[k] == 0) continue;
        variances_[k] = is_zero_temperature() ? next_variance(k) : settled[k];
        multipliers_[k] = slopes_[k];
        if (is_zero_temperature() && variances_[k] < 1e-50 * first_variances_[k]) return false;
    }
    look_along(arguments_, 0);
    return true;
}

bool SmoothedTerms::are_gaps_within(double share) const {
    for (size_t k = 0; k < count_; ++k) {
        const double gap = variances_[k] * (std::abs(slopes_[k] - multipliers_[k]) - 8 * at_[k].noise);
        if (!(gap <= std::max(share * scale(k), 32 * kEpsilon * resolution(k)))) return false;
    }
    return true;
}

double SmoothedTerms::gap_energy() const {
    return sum_over(count_, [&](size_t k) { return variances_[k] * squared(slopes_[k] - multipliers_[k]); });
}

bool SmoothedTerms::has_narrow_corner() const {
    for (size_t k = 0; is_zero_temperature() && k < count_; ++k) {
        if (is_too_narrow(k)) return true;
    }
    return false;
}

}  // namespace cavity::glm
