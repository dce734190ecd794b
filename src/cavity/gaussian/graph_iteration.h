#pragma once

// The iterations on a factor graph. They work on J^T J, so their means count as converged only where that is
// conditioned well enough for its rounding errors not to matter.

#include "cavity/gaussian/graph.h"
#include "cavity/gaussian/iterative.h"

namespace cavity::gaussian {

struct NormalEquations {
    const LinearModel& model;
    std::shared_ptr<const SymmetricMatrix> a;
    std::shared_ptr<const Analysis> analysis;
};

/// Conjugate gradients, from `start`. Under `Method::automatic` they may give way to elimination.
IteratedSolution solve_by_gradients(const NormalEquations& equations, std::span<const double> start,
                                    const SolveOptions& options);

/// BP between the factors and whole variables, from the `kept` messages, which it updates. It gives the means
/// under `Method::gabp`, and BP's covariances if they are asked for.
void propagate(const NormalEquations& equations, const SolveOptions& options, std::vector<double>& kept,
               GraphSolution& solution);

}  // namespace cavity::gaussian
