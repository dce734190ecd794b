#pragma once

// Most penalties are quadratic in pieces. Their inner integral is then a sum of truncated Gaussians. At zero
// temperature psi is itself quadratic in pieces, so the outer integral is such a sum too.

#include <array>

#include "cavity/glm/penalty.h"

namespace cavity::glm {

/// a x^2 / 2 + b x + c.
struct Quadratic {
    double a = 0, b = 0, c = 0;

    double operator()(double x) const { return (a * x / 2 + b) * x + c; }
    double slope(double x) const { return a * x + b; }
    Quadratic operator*(double factor) const { return {a * factor, b * factor, c * factor}; }
};

/// A piece with `low` equal to `high` is a point that has a weight of its own.
struct Piece {
    double low, high;
    Quadratic energy;
};

/// A function of x - origin, infinite outside its pieces.
struct Shape {
    size_t count;
    std::array<Piece, 3> pieces;
    double origin = 0;
};

class PiecewisePenalty : public Penalty {
  public:
    using ShapeOf = std::function<Shape(double y)>;

    PiecewisePenalty(Traits traits, ShapeOf shape_of) : Penalty(traits), shape_of_(std::move(shape_of)) {}

    void proximal(const ProximalCall& call) const override;
    std::vector<Tail> tails(std::span<const double> y, double direction) const override;

  protected:
    void inner(const InnerCall& call) const override;
    void average(const ChannelCall& call) const override;

  private:
    ShapeOf shape_of_;
};

/// l1 |x| + l2 x^2 / 2.
PenaltyPointer make_elastic_net(double l1, double l2);
/// weight (y - |z|)^2.
PenaltyPointer make_phase_loss(double weight);

}  // namespace cavity::glm
