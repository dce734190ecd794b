#pragma once

#include "cavity/glm/channel.h"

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

/// A loss or a regulariser. On both sides, `out.within` receives E psi''.
class Penalty {
  public:
    struct Traits {
        Side side;
        bool convex = true;
        double curvature = 0;      ///< The least second derivative far from the origin.
        double tolerance = 1e-10;  ///< For the outer quadrature: above the noise in `inner`.
    };

    explicit Penalty(Traits traits) : traits_(traits) {}
    virtual ~Penalty() = default;

    const Traits& traits() const { return traits_; }
    void evaluate(const ChannelCall& call) const;
    virtual bool seems_convex(std::span<const double> /*y*/) const { return traits_.convex; }

  protected:
    virtual void inner(const InnerCall& call) const = 0;
    /// The outer average, by quadrature unless a closed form overrides it.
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
