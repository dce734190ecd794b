#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::variational {

/// The messages of one table of logarithms to one of its variables.
///
/// The table is read as rows (earlier variables, the target, later variables), and the vectors of the other
/// variables are first expanded to one for the earlier and one for the later. So any arity has the loops
/// of 3.
class TableKernels {
  public:
    /// The vector that goes with a place in the scope.
    using Vectors = FunctionRef<const double*(size_t)>;

    /// out(x) = max of ln ψ + Σ in, over the other variables. This one also takes a noisy-OR.
    void send_maxima(const PotentialView& table, size_t target, Vectors in, double* out);
    /// out(x) = ln Σ exp(power × ln ψ + Σ in).
    void send_sums(const PotentialView& table, double power, size_t target, Vectors in, double* out);
    /// out(x) = Σ max(ln ψ, floor) Π in, where 0 × -infinity = 0.
    void send_means(const PotentialView& table, double floor, size_t target, Vectors in, double* out);

  private:
    template <typename Combine>
    void expand(std::span<const State> shape, size_t target, Vectors in, const double* unit, Combine combine);

    std::span<const double> before_, after_;
    std::vector<double> earlier_, later_;
    Buffer<double> terms_;
};

}  // namespace cavity::variational
