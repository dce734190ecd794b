#pragma once

// The free entropies of one observation and of one variable, with s replicas and Dxi a standard Gaussian:
//
//     Z_out(h) = Int Dxi exp(-beta l(y, h + sqrt(V1) xi))
//     Z_in(b)  = Int dx exp(-Lambda1 x^2/2 + b x - beta J(x))
//     phi_out  = ln(Int Dxi Z_out(omega + sqrt(V0) xi)^s) / s
//     phi_in   = ln(Int Dxi Z_in(B + sqrt(Lambda0) xi)^s) / s
//
// With psi = ln Z, and E and Var under the weight Dxi Z^s,
//
//     g = E psi'     Gamma0 = Var psi'     Gamma1 = -E psi''
//     x = E psi'     v0 = Var psi'         v1 = E psi''.
//
// At beta = infinity the inner integral becomes a maximum, all is in units of beta, and s stands for s beta.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "cavity/glm/fields.h"

namespace cavity::glm {

struct Temperature {
    double beta = kInfinity;
    double s = 1;

    bool is_zero() const { return beta == kInfinity; }
    /// The factor on the loss and the regulariser.
    double weight() const { return is_zero() ? 1 : beta; }
    void check() const;
};

/// One evaluation of a channel on `count` elements.
struct ChannelCall {
    Temperature temperature;
    size_t count = 0;
    const double* y = nullptr;  ///< The observations; only a loss reads them.
    ConstFields in;
    Fields out;
    double* phi = nullptr;  ///< Filled unless null.
    /// Where the optimiser of a non-convex function jumps, psi'' holds a delta function. If no variance
    /// between states smooths it, psi'' is taken as a central difference of this half-width.
    double box = 0;
};

class Penalty;

/// The loss l(y, z) that ties an observation y to its entry z of A x.
class Loss {
  public:
    enum class Domain { reals, magnitudes, labels };
    /// Sets values[k] = l(y[k], z[k]), which may be infinite. Calls may be concurrent.
    using Function =
        std::function<void(std::span<const double> y, std::span<const double> z, std::span<double> values)>;

    /// Takes a name with its parameters, such as "square", "huber:0.5" or "huber:delta=0.5,weight=2".
    explicit Loss(std::string_view specification);
    explicit Loss(Function function);

    /// Maps (omega, V0, V1) to (g, Gamma0, Gamma1).
    void evaluate(const ChannelCall& call) const;
    const Penalty& penalty() const { return *penalty_; }
    void check_observations(std::span<const double> y) const;
    Domain domain() const { return domain_; }
    bool is_function() const { return is_function_; }
    /// Whether it is known to be convex. This is false for one given as a `Function`.
    bool is_convex() const;
    /// Whether z = 0 has zero loss under either label.
    bool is_met_by_zero() const { return is_met_by_zero_; }
    /// Whether the loss keeps rewarding a larger margin y z, however large that is already.
    bool rewards_any_margin(Temperature temperature) const {
        return domain_ == Domain::labels && !(is_hard_ && temperature.is_zero());
    }

  private:
    std::shared_ptr<const Penalty> penalty_;
    Domain domain_ = Domain::reals;
    bool is_function_ = false, is_hard_ = false, is_met_by_zero_ = false;
};

/// The regulariser J(x) on each entry of x.
class Regularizer {
  public:
    /// Sets values[k] = J(x[k]), which may be infinite. Calls may be concurrent.
    using Function = std::function<void(std::span<const double> x, std::span<double> values)>;

    /// Takes a name with its parameters, such as "pm1", "l1:0.1" or "elastic-net:l1=0.1,l2=0.5".
    explicit Regularizer(std::string_view specification);
    explicit Regularizer(Function function);

    /// Maps (B, Lambda0, Lambda1) to (x, v0, v1).
    void evaluate(const ChannelCall& call) const;
    /// phi_in exists where Lambda1 - s Lambda0 + curvature > 0.
    double curvature(Temperature temperature) const;
    const Penalty& penalty() const { return *penalty_; }
    /// Whether it is known to be convex. This is false for one given as a `Function`.
    bool is_convex() const;

  private:
    std::shared_ptr<const Penalty> penalty_;
};

}  // namespace cavity::glm
