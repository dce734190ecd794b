#pragma once

// Phase retrieval as a search for the lost signs s. Least squares on s y leaves the squared residual s^T Q s,
// with Q = Y (I - A A^+) Y and Y = diag(y). A tabu search flips one sign at a time, in O(M).
//
// On a small problem message passing can fail from every start, and this search mostly does not.

#include "cavity/base/philox.h"
#include "cavity/glm/iteration.h"
#include "cavity/glm/normal_factor.h"

namespace cavity::glm {

class SignSearch {
  public:
    /// Q then takes 2 MiB, and about as long to make as a run of message passing.
    static constexpr size_t kMostRows = 512;

    explicit SignSearch(const Nodes& nodes);

    /// Walks from the signs of A x, and then from random ones. Returns the fit to the best signs seen so far.
    std::vector<double> improve(std::span<const double> x, uint64_t seed);

  private:
    std::vector<double> fit(std::span<const double> values);
    void walk(std::vector<double> signs, double goal, RandomStream& random);

    const Nodes& nodes_;
    const size_t m_;
    NormalFactor factor_;
    Buffer<double> couplings_;  ///< Q.
    std::vector<double> best_signs_;
    double least_residual_ = kInfinity;
};

}  // namespace cavity::glm
