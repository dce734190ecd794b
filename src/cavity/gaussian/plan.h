#pragma once

#include <optional>

#include "cavity/gaussian/conjugate_gradients.h"
#include "cavity/gaussian/elimination/analysis.h"
#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/gabp.h"

namespace cavity::gaussian {

/// All that depends on A alone. Each part is made by the first thread to ask for it, and never changes.
class Plan {
  public:
    /// `pattern` may be shared with other matrices whose entries it covers.
    Plan(std::shared_ptr<const SymmetricMatrix> matrix, SolveOptions settings, size_t solves,
         std::shared_ptr<const Analysis> pattern);

    bool is_forest() const { return forest_ != nullptr; }
    const SweepPreconditioner& preconditioner() const;
    const Precisions& precisions(ProgressReporter& reporter) const;
    /// Throws `LimitError` if it does not fit.
    const std::shared_ptr<const Factor>& factor(ProgressReporter& reporter) const;
    const Buffer<double>& exact_variances(ProgressReporter& reporter) const;

    /// The bound of amplification.h, or nothing unless conjugate gradients find it before elimination would.
    std::optional<double> iterated_amplification(ProgressReporter& reporter) const;
    /// That bound, by elimination if need be. It is infinite if elimination does not fit in memory.
    double amplification(ProgressReporter& reporter) const;

    /// Whether `Method::automatic` may eliminate.
    bool has_room_to_eliminate(ProgressReporter& reporter) const;
    /// Whether elimination is forecast to be faster, over all the expected solves, than conjugate gradients
    /// that have done `steps_done` on one and have `steps_left`.
    bool elimination_pays(double steps_done, double steps_left, ProgressReporter& reporter) const;
    /// Whether elimination is so cheap that it is the best proof that A is definite and x right. It is false
    /// for a clearly dominant matrix, which needs no proof.
    bool elimination_is_trifling(ProgressReporter& reporter) const;

    const SymmetricMatrix& a;
    const SolveOptions options;
    const size_t expected_solves;
    const std::shared_ptr<const Analysis> analysis;

  private:
    bool elimination_beats(double steps, ProgressReporter& reporter) const;

    std::shared_ptr<const SymmetricMatrix> matrix_;
    std::shared_ptr<const Factor> forest_;
    Lazy<std::shared_ptr<const Factor>> factor_;
    Lazy<SweepPreconditioner> preconditioner_;
    Lazy<Precisions> precisions_;
    Lazy<std::optional<double>> iterated_amplification_;
    Lazy<double> amplification_;
    Lazy<bool> has_room_;
    Lazy<Buffer<double>> variances_;
};

}  // namespace cavity::gaussian
