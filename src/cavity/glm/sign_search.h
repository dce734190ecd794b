#pragma once

// Phase retrieval as a search for the lost signs s. Least squares on z = s y leaves the squared residual
// z^T Q z, with Q = I - A A^+. A tabu search flips one sign at a time, in O(M).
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

    /// The best z so far for one y.
    struct Best {
        std::vector<double> z;
        double residual = kInfinity;
    };

    /// One search can serve any y on the matrix of these nodes.
    explicit SignSearch(const Nodes& nodes);

    /// Walks from the signs of A x, and then from random ones. Updates `best`, and returns the fit to it.
    std::vector<double> improve(const Nodes& nodes, std::span<const double> x, uint64_t seed, Best& best);

  private:
    std::vector<double> fit(const Nodes& nodes, std::span<const double> values);
    void walk(std::vector<double> z, double goal, RandomStream& random, Best& best) const;

    const size_t m_;
    NormalFactor factor_;
    Buffer<double> couplings_;  ///< Q.
};

}  // namespace cavity::glm
