#pragma once

#include <vector>

#include "cavity/base/mutex.h"
#include "cavity/gaussian/linear_model.h"
#include "cavity/gaussian/options.h"

namespace cavity::gaussian {

class Plan;

/// `x` and `variances` hold one variable after another; `LinearModel::offsets` says where.
struct GraphSolution : Solution {
    /// Each variable's, row-major, one after another. Empty where `variances` is.
    Buffer<double> covariances;
};

/// A Gaussian factor graph that may grow between runs. Each run starts from the last one's messages or means.
class Graph : public LinearModel {
  public:
    /// `Method::gabp` passes messages between the factors and whole variables. The other methods solve the
    /// sum of the factors. Throws `NotPositiveDefinite` if the factors are found to leave a variable
    /// undetermined.
    GraphSolution solve(const SolveOptions& options = {});

  private:
    struct WarmStart {
        std::vector<double> messages;
        Buffer<double> means;
    };

    GraphSolution solve_from(WarmStart& warm, const SolveOptions& options) const;
    void add_exact_covariances(Plan& plan, GraphSolution& solution) const;
    /// With `wants_means` false it only adds BP's covariances.
    void propagate(const NormalEquations& equations, const FactorsOfVariables& factors_of,
                   const SolveOptions& options, bool wants_means, std::vector<double>& kept,
                   GraphSolution& solution) const;
    std::vector<size_t> covariance_starts() const;

    Guarded<WarmStart> warm_;
};

}  // namespace cavity::gaussian
