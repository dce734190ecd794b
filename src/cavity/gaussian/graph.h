#pragma once

#include <memory>

#include "cavity/base/mutex.h"
#include "cavity/gaussian/linear_model.h"
#include "cavity/gaussian/posterior.h"

namespace cavity::gaussian {

/// `x` and `variances` hold one variable after another; `LinearModel::offsets` says where.
struct GraphSolution : Solution {
    /// Each variable's covariance matrix, row-major, one after another. It is empty if `variances` is.
    Buffer<double> covariances;
};

/// A Gaussian factor graph that may change between runs. An iteration starts from the last run's messages or
/// means. Elimination keeps its factor until the graph changes, and its analysis until a variable or a factor
/// is added.
///
/// Both calls throw `NotPositiveDefinite` if the factors are found to leave a variable undetermined.
class Graph : public LinearModel {
  public:
    /// Finds the means, and the covariances if asked. `Method::gabp` passes messages on whole variables.
    GraphSolution solve(const SolveOptions& options = {});
    /// Gives the determinant, samples and covariances. It uses only `memory_limit`, `threads` and `progress`.
    Posterior posterior(const SolveOptions& options = {});

  private:
    struct Memory;
    /// A copy of a graph starts afresh.
    struct Kept {
        Kept() = default;
        Kept(const Kept&) {}
        Kept& operator=(const Kept&) { return memory.reset(), *this; }  // NOLINT(*-self-assignment)

        std::shared_ptr<Memory> memory;
    };

    Memory& up_to_date(Kept& kept, size_t threads) const;

    Guarded<Kept> kept_;
};

}  // namespace cavity::gaussian
