#pragma once

#include <optional>

#include "cavity/base/mutex.h"
#include "cavity/gaussian/conjugate_gradients.h"
#include "cavity/gaussian/elimination.h"
#include "cavity/gaussian/gabp.h"

namespace cavity::gaussian {

/// All that depends on A alone. Each part is made by the first thread to ask for it, and never changes.
class Plan {
  public:
    Plan(SymmetricMatrix matrix, SolveOptions settings);

    bool is_forest() const { return forest_.has_value(); }
    const SweepPreconditioner& preconditioner();
    const Precisions& precisions(ProgressReporter& reporter);
    const Elimination& elimination(ProgressReporter& reporter);
    /// Throws `LimitError` if it does not fit.
    const Factor& factor(ProgressReporter& reporter);
    const Buffer<double>& exact_variances(ProgressReporter& reporter);

    /// Whether `Method::automatic` may eliminate.
    bool has_room_to_eliminate(ProgressReporter& reporter);
    /// Whether elimination is forecast to be faster, over `solves` right-hand sides, than conjugate gradients
    /// that have done `steps_done` on one and have `steps_left`. The order is sought only when much is at
    /// stake.
    bool elimination_pays(double steps_done, double steps_left, double solves, ProgressReporter& reporter);
    /// Whether elimination costs so little that it is worth having as proof that A is positive definite.
    bool elimination_is_trifling(ProgressReporter& reporter);

    const SymmetricMatrix a;
    const SolveOptions options;

  private:
    bool orders_within(double nanoseconds);

    std::optional<Factor> forest_;
    Lazy<Factor> factor_;
    Lazy<SweepPreconditioner> preconditioner_;
    Lazy<Precisions> precisions_;
    Lazy<double> ordering_cost_;
    Lazy<Elimination> elimination_;
    Lazy<Buffer<double>> variances_;
};

}  // namespace cavity::gaussian
