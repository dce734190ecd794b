#pragma once

#include "cavity/gaussian/elimination/analysis.h"
#include "cavity/gaussian/elimination/factor.h"
#include "cavity/gaussian/linear_model.h"
#include "cavity/gaussian/options.h"

namespace cavity::gaussian {

/// What depends only on a model's variables and scopes.
struct GraphStructure {
    GraphStructure(const LinearModel& model, size_t threads);

    size_t variable_count, factor_count;
    /// If the graph has no cycle, its variables from the leaves inwards.
    std::optional<Buffer<uint32_t>> forest_order;
    Lazy<std::shared_ptr<const FrontTree>> forest_tree;
    std::shared_ptr<const Analysis> analysis;  ///< Used only if the graph has cycles.
};

/// Eliminates a model, by QR on its factors. A graph with cycles first tries Cholesky's method on J^T J,
/// which is several times as quick there, and keeps the result if a check against the factors shows it good
/// enough.
///
/// The model must stay unchanged. Whatever finds a variable undetermined throws `NotPositiveDefinite`.
class GraphElimination {
  public:
    /// Limits on a factor's *distortion*, the largest relative error of any variance computed from it. The
    /// means tolerate more, since refinement corrects them.
    static constexpr double kDistortionForMeans = 1e-4, kDistortionForVariances = 1e-8;

    struct Mean {
        Solution solution;
        double log_peak;  ///< ln of the product of the measurements' densities at the mean.
    };

    explicit GraphElimination(std::shared_ptr<const GraphStructure> structure)
        : structure_(std::move(structure)) {}

    /// J^T J.
    const std::shared_ptr<const SymmetricMatrix>& matrix(const LinearModel& model);
    const std::shared_ptr<const Factor>& factor(const LinearModel& model, double distortion,
                                                const SolveOptions& options);
    const Mean& mean(const LinearModel& model, double distortion, const SolveOptions& options);

  private:
    bool try_cholesky(const LinearModel& model, double distortion, const SolveOptions& options,
                      ProgressReporter& reporter);
    void require_determined(const LinearModel& model, const Factor& factor) const;

    std::shared_ptr<const GraphStructure> structure_;
    std::shared_ptr<const SymmetricMatrix> matrix_;
    Buffer<double> diagonal_;
    std::shared_ptr<const Factor> factor_;
    double distortion_ = 0;  ///< The distortion of `factor_`.
    std::optional<Mean> mean_;
};

}  // namespace cavity::gaussian
