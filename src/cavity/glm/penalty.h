#pragma once

#include <vector>

#include "cavity/glm/channel.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

enum class Side { output, input };

/// The inner free entropy psi at `count` points: h with V1 on the output side, b with Lambda1 on the input
/// side.
struct InnerCall {
    Temperature temperature;
    size_t count;
    const double* y;
    const double* field;
    const double* within;
    double* psi;  ///< May be null.
    double* slope;
    double* bend;  ///< psi''. May be null.

    void set(size_t k, double value, double first, double second) const {
        if (psi) psi[k] = value;
        slope[k] = first;
        if (bend) bend[k] = second;
    }
};

/// The u that minimises f(u) + (u - centre)^2 / 2V, for a convex f. At a finite temperature, f is the
/// function for which that u is the channel's mean.
struct Proximal {
    double point = 0;
    double slope = 0;      ///< (centre - point) / V, without the rounding of that difference.
    double curvature = 0;  ///< f'' at the point; infinite at a corner.
    double noise = 0;      ///< The error of a slope that has no closed form.

    /// The derivative of the slope in the centre.
    double bend(double variance) const {
        return variance == 0 || curvature == 0 ? curvature : 1 / (variance + 1 / curvature);
    }
};

/// One evaluation of a proximal map on `count` elements.
struct ProximalCall {
    Temperature temperature;
    size_t count;
    const double* y;  ///< Zeros for a regulariser.
    const double* centre;
    const double* variance;  ///< May be zero if the function is smooth.
    const double* size;      ///< A typical size of u, read only for a user's function.
    Proximal* out;
};

/// What a convex function does as its argument grows without end.
enum class Tail { rises, flat, falls };

/// A loss or a regulariser. On both sides, `out.within` receives E psi''.
class Penalty {
  public:
    struct Traits {
        Side side;
        bool convex = true;
        double curvature = 0;      ///< The least second derivative far from the origin.
        double tolerance = 1e-10;  ///< The outer quadrature's tolerance. It must exceed the noise in `inner`.
        bool smooth = false;       ///< Known to have no corner and no forbidden value.
    };

    explicit Penalty(Traits traits) : traits_(traits) {}
    virtual ~Penalty() = default;

    const Traits& traits() const { return traits_; }
    void evaluate(const ChannelCall& call) const;

    /// A user's function is probed around each y, out to 256 times `size` or more.
    virtual bool seems_convex(std::span<const double> /*y*/, double /*size*/) const { return traits_.convex; }
    /// Whether `proximal` takes V = 0, and then gives the derivatives at the centre.
    virtual bool is_smooth(Temperature temperature) const { return traits_.smooth && temperature.is_zero(); }
    /// This and `tails` need a convex function.
    virtual void proximal(const ProximalCall& call) const;
    /// The penalty's tail for each y, towards the infinity that has the sign of `direction`.
    virtual std::vector<Tail> tails(std::span<const double> y, double direction) const = 0;

  protected:
    virtual void inner(const InnerCall& call) const = 0;
    /// Computes the outer average by quadrature. A penalty with a closed form overrides this.
    virtual void average(const ChannelCall& call) const;

  private:
    void evaluate_at_mean(const ChannelCall& call) const;

    Traits traits_;
};

using PenaltyPointer = std::shared_ptr<const Penalty>;

/// curvature (x - y)^2 / 2, with y = 0 on the input side.
PenaltyPointer make_quadratic(Side side, double curvature);
/// Any function. `y` is all zero on the input side.
PenaltyPointer make_function_penalty(Side side, Loss::Function function);
/// weight ln(1 + exp(-y z)).
PenaltyPointer make_logistic(double weight);
/// -ln Phi(y z / noise).
PenaltyPointer make_probit(double noise);

}  // namespace cavity::glm
