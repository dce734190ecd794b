#pragma once

// Estimates x from y and A under the energy H(x) = sum_mu l(y_mu, [A x]_mu) + sum_i J(x_i), by generalised
// approximate survey propagation (Lucibello, Saglietti and Lu, 2019). With a `Loss` and a `Regularizer` as
// the channels, and k = 0, 1:
//
//     Vk = A^2 vk                omega = A x - g (V1 + s V0)
//     (g, Gamma0, Gamma1) = loss(y, omega, V0, V1)
//     Lambdak = A^2' Gammak      B = A' g + x (Lambda1 - s Lambda0)
//     (x, v0, v1) = regulariser(B, Lambda0, Lambda1)
//
// GAMP is the same iteration from v0 = 0. Relaxed survey propagation keeps a message for each entry of A, and
// leaves that entry out of each sum in place of the reaction terms.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "cavity/base/progress.h"
#include "cavity/base/status.h"
#include "cavity/glm/channel.h"
#include "cavity/glm/matrix.h"

namespace cavity::glm {

enum class Method { gasp, rsp, gamp };
constexpr auto names_of(Method) {
    return std::array{"gasp", "rsp", "gamp"};
}

enum class Variances { automatic, scalar, per_element };
constexpr auto names_of(Variances) {
    return std::array{"auto", "scalar", "per-element"};
}

/// The options that `phase_retrieval` shares with `estimate`.
struct RunOptions {
    Variances variances = Variances::automatic;
    size_t max_iter = 3000;
    double tol = 1e-6;
    uint64_t seed = 0;
    size_t threads = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("variances", variances,
              "From the norms of rows and columns, or from each entry (auto: only if sparse)");
        visit("max_iter", max_iter, "Most iterations");
        visit("tol", tol, "The accuracy wanted of x, as a share of its norm; 0 runs every iteration");
        visit("seed", seed, "Seed of the random start that a non-convex loss gets");
        visit("threads", threads, "Threads to use; 0 is all");
    }
    void check() const;
};

struct EstimateOptions {
    Method method = Method::gasp;
    Temperature temperature;
    std::optional<double> damping;
    std::optional<double> v0, v1;
    RunOptions run;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("method", method,
              "Survey propagation, its form with a message per entry, or plain message passing");
        visit("beta", temperature.beta,
              "Inverse temperature: inf minimises (max-sum), 1 averages (sum-product)");
        visit("s", temperature.s, "The Parisi parameter; at beta = inf, the limit m of s beta");
        visit("damping", damping, "Weight of the old message, from 0 to below 1 (default: raised as needed)");
        visit("v0", v0, "Starting variance between states (default: from the sizes of A and y)");
        visit("v1", v1, "Starting variance within a state (default: from the sizes of A and y)");
        run.describe(visit);
    }
    void check() const;
};

using cavity::Status;

/// The course of a run. Each vector has an entry for each iteration.
struct History {
    /// The undamped change of x, relative to its norm. It is infinite where the iteration blew up.
    std::vector<double> change;
    std::vector<double> damping;
    std::vector<double> v0, v1;  ///< Means over the variables.

    void add(double new_change, double new_damping, double mean_v0, double mean_v1) {
        change.push_back(new_change);
        damping.push_back(new_damping);
        v0.push_back(mean_v0);
        v1.push_back(mean_v1);
    }
};

/// The result of a run, which is always finite. Without convergence it is the best iterate, or the last if
/// `tol` is 0.
struct Estimate {
    Status status = Status::unfinished;
    std::vector<double> x, v0, v1;
    History history;
    Temperature temperature;
    /// Phase retrieval gives the norm of y - |A x| as a share of that of y, and the standard deviation of the
    /// noise that explains it, which is 0 for an exact fit.
    std::optional<double> misfit, noise;

    size_t iterations() const { return history.change.size(); }
};

/// Estimates x from y. Without `start`, x starts at zero or, for a non-convex loss, at random. The minimum of
/// a convex energy is `converged` only with a certificate of its accuracy.
Estimate estimate(const Matrix& matrix, std::span<const double> y, const Loss& loss,
                  const Regularizer& regularizer, const EstimateOptions& options = {},
                  std::span<const double> start = {});

/// Finds x, up to its sign, from y = |A x| with or without noise.
Estimate phase_retrieval(const Matrix& matrix, std::span<const double> y, const RunOptions& options = {});

}  // namespace cavity::glm
