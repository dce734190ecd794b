#pragma once

#include <mutex>
#include <optional>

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
    template <typename Part, typename Make>
    const Part& once(std::optional<Part>& part, const Make& make) {
        const std::scoped_lock lock(mutex_);
        if (!part) part.emplace(make());
        return *part;
    }

    std::recursive_mutex mutex_;
    std::optional<Factor> forest_, factor_;
    std::optional<SweepPreconditioner> preconditioner_;
    std::optional<Precisions> precisions_;
    std::optional<double> ordering_cost_;
    std::optional<Elimination> elimination_;
    std::optional<Buffer<double>> variances_;
};

}  // namespace cavity::gaussian
