#pragma once

// For p(x) proportional to exp(-x^T A x / 2 + b^T x), the means solve A x = b and the variances are the
// diagonal of the inverse of A.

#include <memory>
#include <span>

#include "cavity/gaussian/posterior.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

class Plan;

/// Solves A x = b for many b. It keeps what does not depend on b: the factor, the preconditioner or BP's
/// precisions, and the variances. Threads may share one. Whatever finds that A is not positive definite
/// throws `NotPositiveDefinite`.
class Solver {
  public:
    /// `Method::automatic` weighs the cost of a factor against this many solves.
    Solver(SymmetricMatrix a, const SolveOptions& options = {}, size_t expected_solves = 100);
    Solver(Solver&&) noexcept;
    Solver& operator=(Solver&&) noexcept;
    ~Solver();

    /// `b` holds `count` right-hand sides, one after another, and so does x. `start` is empty, or a guess at
    /// x.
    Solution solve(std::span<const double> b, std::span<const double> start = {}, size_t count = 1) const;

    /// Gives the determinant, samples and covariances. It factorises A, whatever the method.
    Posterior posterior(std::span<const double> b) const;

    /// A solver with the same options for another matrix. If this one has found an order of elimination, and
    /// the new matrix has no entry outside this one's pattern, the two share it.
    Solver with_values(SymmetricMatrix a) const;

    /// The method chosen. It stays `automatic` if so few solves are expected that each chooses for itself.
    Method method() const { return method_; }
    const SymmetricMatrix& matrix() const;

  private:
    explicit Solver(std::unique_ptr<const Plan> plan);

    Method choose_method(ProgressReporter& reporter) const;
    Solution solve_one(std::span<const double> b, std::span<const double> start, Method method,
                       ProgressReporter& reporter) const;
    void add_variances(Solution& solution, ProgressReporter& reporter) const;

    std::unique_ptr<const Plan> plan_;
    Method method_;
};

/// Solves A x = b once. `b` holds `count` right-hand sides, one after another.
Solution solve(SymmetricMatrix a, std::span<const double> b, const SolveOptions& options = {},
               std::span<const double> start = {}, size_t count = 1);

}  // namespace cavity::gaussian
