#pragma once

// What the undamped iteration does as N grows, for independent entries of variance 1/N, M = alpha N rows, and
// a start that is independent of A. With rho = E x*^2, r = x.x*/N and q = x.x/N, the pair (z, omega) is
// Gaussian with variances rho and q and covariance r, and
//
//     r^ = alpha E[g (z - omega r/q)] / (rho - r^2/q)      q^ = alpha E g^2      Lambdak = alpha E Gammak
//     B = r^ x* + sqrt(q^) xi           r = E x* x         q = E x^2             Vk = E vk.

#include "cavity/glm/estimate.h"

namespace cavity::glm {

enum class Signal { gaussian, pm1 };
constexpr auto names_of(Signal) {
    return std::array{"gaussian", "pm1"};
}

/// y is z + noise, its magnitude or its sign. By default it is what the loss expects.
enum class Link { automatic, linear, magnitude, sign };
constexpr auto names_of(Link) {
    return std::array{"auto", "linear", "magnitude", "sign"};
}

struct EvolutionOptions {
    Method method = Method::gasp;
    Temperature temperature;
    Signal signal = Signal::gaussian;
    double density = 1;
    Link link = Link::automatic;
    double noise = 0;
    double overlap = 0.1, q = 1, v0 = 1, v1 = 1;
    bool release = false;
    size_t max_iter = 3000;
    double tol = 1e-7;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("method", method, "gasp or gamp; rsp has the state evolution of gasp");
        visit("beta", temperature.beta, "Inverse temperature");
        visit("s", temperature.s, "The Parisi parameter");
        visit("signal", signal, "The law of the signal's nonzero entries, which have variance 1");
        visit("density", density, "The share of the signal's entries that are not zero");
        visit("link", link, "How y comes from z + noise");
        visit("noise", noise, "Standard deviation of the Gaussian noise on z");
        visit("overlap", overlap, "r at the start");
        visit("q", q, "q at the start");
        visit("v0", v0, "V0 at the start, except in GAMP");
        visit("v1", v1, "V1 at the start");
        visit("release", release, "Drop the regulariser once the iteration has settled, and go on");
        visit("max_iter", max_iter, "Most iterations");
        visit("tol", tol, "Settled when the relative changes are below this; 0 runs every iteration");
    }
    void check() const;
};

/// Each vector has an entry for each iteration. `error` is the mean squared error, rho - 2 r + q.
struct Evolution {
    Status status = Status::unfinished;
    std::vector<double> overlap, q, v0, v1, error;
};

/// Predicts the course of the iteration on a large problem with `alpha` observations per unknown.
Evolution state_evolution(double alpha, const Loss& loss, const Regularizer& regularizer,
                          const EvolutionOptions& options = {});

/// The alpha, between `low` and `high` and to within `resolution`, above which the error falls to zero.
double recovery_threshold(const Loss& loss, const Regularizer& regularizer, const EvolutionOptions& options,
                          double low, double high, double resolution);

}  // namespace cavity::glm
