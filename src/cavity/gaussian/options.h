#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/base/options.h"
#include "cavity/base/progress.h"
#include "cavity/base/status.h"
#include "cavity/schedule/schedule.h"

namespace cavity::gaussian {

enum class Method {
    automatic,
    gabp,    ///< Gaussian belief propagation.
    cg,      ///< Conjugate gradients, preconditioned by one sweep of BP.
    direct,  ///< Elimination: a sparse Cholesky or QR factorisation.
    tree,    ///< Two exact passes, where the graph has no cycle.
};
constexpr auto names_of(Method) {
    return std::array{"auto", "gabp", "cg", "direct", "tree"};
}

/// Which variances to compute. BP's are exact only on a tree.
enum class Variances { exact, bp };
constexpr auto names_of(Variances) {
    return std::array{"exact", "bp"};
}

struct SolveOptions {
    static constexpr size_t kDefaultMaxIter = 100'000;

    Method method = Method::automatic;
    std::optional<Variances> variances;
    double tol = 1e-8;
    std::optional<size_t> max_iter;
    Schedule schedule = Schedule::flooding;
    double damping = 0;
    std::optional<ByteCount> memory_limit;
    size_t threads = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("method", method, "How to solve; auto is right on every positive definite matrix");
        visit("variances", variances, "Also give the diagonal of the inverse: exact, or BP's approximation");
        visit("tol", tol, "The relative residual to reach; 0, with a limit on iterations, runs them all");
        visit("max_iter", max_iter, "Most iterations of gabp or cg (default: 100,000)");
        visit("schedule", schedule, "The order of gabp's updates");
        visit("damping", damping, "Weight of gabp's old mean message, from 0 to below 1");
        visit("memory_limit", memory_limit,
              "Most memory for elimination, such as 4G (default: half of all for auto, else all)");
        visit("threads", threads, "Threads for elimination and for several right-hand sides; 0 is all");
    }
    void check() const;

    size_t iteration_limit() const { return max_iter.value_or(kDefaultMaxIter); }
    bool runs_every_iteration() const { return tol == 0 && max_iter; }
};

/// The bytes that elimination may take when it was chosen automatically.
inline size_t automatic_memory(std::optional<ByteCount> limit) {
    return limit ? limit->bytes : usable_memory() / 2;
}

using cavity::Status;

/// With several right-hand sides, everything but `x` describes the one that fared worst.
struct Solution {
    Method method = Method::automatic;  ///< The method that gave `x`.
    Status status = Status::unfinished;
    std::string reason;         ///< Why it has not converged.
    double residual = 1;        ///< |b - A x| / |b|, recomputed from A.
    double backward_error = 1;  ///< |b - A x| over the norm of |A| |x| + |b|.
    Buffer<double> x;
    Buffer<double> variances;  ///< Empty unless asked for, or if BP's have no fixed point.
    bool variances_exact = false;
    /// The iteration's running estimate of `residual`, after each step. It includes the steps of conjugate
    /// gradients that `automatic` took before it turned to elimination.
    std::vector<double> history;

    bool converged() const { return status == Status::converged; }
    size_t iterations() const { return history.size(); }
};

}  // namespace cavity::gaussian
