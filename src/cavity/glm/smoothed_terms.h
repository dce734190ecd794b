#pragma once

// The method of multipliers (Rockafellar, 1976). For a round, a term f that may have corners or forbidden
// values is replaced by a smooth function of its argument z,
//
//     min_u f(u) + (u - z - V p')^2 / 2V,
//
// whose slope p is a subgradient of f at that u, and becomes the next round's multiplier p'. The gap between
// u and z is V (p - p'), and a corner is smoothed over the width V p. Any V converges; a smaller one takes
// fewer rounds, and harder ones. A smooth term has V = 0.
//
// At a finite temperature the channels of a convex energy are still proximal maps, of functions that depend
// on V. So there V follows GAMP's equations from round to round, and the end is GAMP's fixed point.

#include "cavity/glm/terms.h"

namespace cavity::glm {

class SmoothedTerms {
  public:
    /// Starts at x. The first V comes from `v1` at a finite temperature.
    SmoothedTerms(const Terms& terms, Design& design, std::span<const double> x, std::span<const double> v1);

    void move_to(std::span<const double> x);
    /// Evaluates the terms at K x + t `image`, and stays at x.
    void look_along(std::span<const double> image, double t);
    /// Updates the multipliers and V. Returns false if some V has fallen 1e50-fold with its gap still open,
    /// as when no x is feasible.
    bool start_next_round();

    std::span<const Proximal> at() const { return at_; }
    std::span<const double> slopes() const { return slopes_; }
    /// The second derivatives of the smoothed terms.
    std::span<const double> bends() const { return bends_; }
    /// The length of x or, where that is near zero, a length taken from y.
    double length() const { return length_; }
    /// The distance from term k's argument to its usual minimum (y for a loss, 0 for a regulariser), plus the
    /// width of its corner.
    double distance_to_target(size_t k) const;
    /// The magnitude that sets the rounding error of term k's argument.
    double size(size_t k) const;

    /// Whether each gap is at most `share` of its argument's `scale`, or within rounding error.
    bool are_gaps_within(double share) const;
    /// The sum of gap^2 / V over the terms, in units of energy.
    double gap_energy() const;
    /// Whether some corner is narrower than rounding can resolve, so that its term could not leave it.
    bool has_narrow_corner() const;

  private:
    bool is_zero_temperature() const { return terms_.nodes().temperature.is_zero(); }
    void place(std::span<const double> x);
    void evaluate(Temperature temperature);
    void set_variances(double compliance);
    double first_compliance();
    double resolution(size_t k) const;
    double scale(size_t k) const;
    double least_width(size_t k) const;
    bool is_too_narrow(size_t k) const;
    double next_variance(size_t k) const;

    const Terms& terms_;
    Design& design_;
    const size_t count_;
    double length_ = 1;
    double spread_ = 1;                      ///< The norm of y about its mean, together with that of y - A x.
    Buffer<double> arguments_, magnitudes_;  ///< K x, and the sizes that set its rounding.
    Buffer<double> variances_, first_variances_, multipliers_, centres_, slopes_, bends_;
    std::vector<Proximal> at_;
};

}  // namespace cavity::glm
