#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "cavity/gaussian/options.h"

namespace cavity::gaussian {

class Factor;

/// A Gaussian whose precision matrix A has been eliminated. It shares the factor of the solver or the graph
/// that made it, and stays valid when they change or end. Threads may share one.
class Posterior {
  public:
    /// `log_peak` is the logarithm of the unnormalised density at the mean, or NaN if that is not known.
    Posterior(std::shared_ptr<const Factor> factor, Solution mean, double log_peak,
              const SolveOptions& options);

    size_t size() const { return mean_.x.size(); }
    /// Throws if refinement of the mean did not converge. So do `log_z` and `sample`.
    const Buffer<double>& mean() const;
    /// ln det A.
    double log_determinant() const;
    /// The logarithm of the integral of the unnormalised density. For a matrix that is exp(-x^T A x / 2 + b^T
    /// x). For a graph it is the product of the measurements' normal densities, so that Z is their
    /// likelihood.
    double log_z() const;

    /// Independent draws, one after another. Draw k depends only on `seed` and k.
    Buffer<double> sample(size_t count, uint64_t seed = 0) const;
    /// The entries of A^-1 in these rows and columns, row-major. It costs one solve for each index of the
    /// shorter list.
    Buffer<double> covariance(std::span<const uint32_t> rows, std::span<const uint32_t> columns) const;

  private:
    template <typename Work>
    void for_each_solve(size_t count, const char* unit, const Work& work) const;

    std::shared_ptr<const Factor> factor_;
    Solution mean_;
    double log_peak_;
    size_t threads_;
    ProgressCallback progress_;
};

}  // namespace cavity::gaussian
