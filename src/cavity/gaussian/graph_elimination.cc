#include "cavity/gaussian/graph_elimination.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/gaussian/amplification.h"
#include "cavity/gaussian/elimination/forecast.h"
#include "cavity/gaussian/normal_equations.h"
#include "cavity/gaussian/precise_residual.h"
#include "cavity/gaussian/refinement.h"
#include "cavity/schedule/tree_order.h"

namespace cavity::gaussian {

namespace {

/// Calls `visit(factor, row, (J x)[row])` for each row of each factor.
void for_each_product(const LinearModel& model, std::span<const double> x, const auto& visit) {
    std::vector<double> own;
    for (size_t f = 0; f < model.factor_count(); ++f) {
        const WhitenedFactor factor = model.factor(f);
        own.clear();
        model.for_each_column(factor, [&](size_t, size_t row) { own.push_back(x[row]); });
        for (size_t i = 0; i < factor.rows; ++i) {
            const double* row = factor.jacobian + i * factor.columns;
            visit(factor, row, std::transform_reduce(own.begin(), own.end(), row, 0.0));
        }
    }
}

/// The size of R^-T J^T J R^-1 - I, from its product with a random vector.
double measure_distortion(const LinearModel& model, const Factor& factor) {
    const Buffer<double> probe = random_probe(factor.size());
    Buffer<double> z = probe, x(factor.size()), image(factor.size(), 0.0);
    factor.colour(z, x);
    for_each_product(model, x, [&](const WhitenedFactor& each, const double* entries, double product) {
        model.for_each_column(each, [&](size_t j, size_t row) { image[row] += entries[j] * product; });
    });
    factor.whiten(image, z);
    double square = 0;
    for (size_t k = 0; k < z.size(); ++k) square += (z[k] - probe[k]) * (z[k] - probe[k]);
    return std::sqrt(square);
}

size_t threads_with_room(const FrontTree& tree, Decomposition decomposition, size_t inputs,
                         const SolveOptions& options) {
    return MemoryForecast(tree, decomposition, inputs, options.variances.has_value())
        .require_room(options.memory_limit.value_or(ByteCount{}).bytes, options.threads);
}

}  // namespace

GraphStructure::GraphStructure(const LinearModel& model, size_t threads)
    : variable_count(model.variable_count()),
      factor_count(model.factor_count()),
      analysis(std::make_shared<Analysis>(threads)) {
    const std::optional<schedule::TreeOrder> passes =
        schedule::order_forest(variable_count, factor_count, [&](size_t f) { return model.scope(f); });
    if (!passes) return;
    Buffer<uint32_t>& order = forest_order.emplace();
    order.reserve(variable_count);
    for (const auto [factor, parent] : passes->steps) {
        for (const uint32_t variable : model.scope(factor)) {
            if (variable != parent) order.push_back(variable);
        }
    }
    order.insert(order.end(), passes->roots.begin(), passes->roots.end());
}

const std::shared_ptr<const SymmetricMatrix>& GraphElimination::matrix(const LinearModel& model) {
    if (!matrix_) matrix_ = std::make_shared<const SymmetricMatrix>(precision_matrix(model));
    return matrix_;
}

bool GraphElimination::try_cholesky(const LinearModel& model, double distortion, const SolveOptions& options,
                                    ProgressReporter& reporter) try {
    const SymmetricMatrix& a = *matrix(model);
    const std::shared_ptr<const FrontTree> tree = structure_->analysis->tree(a, reporter);
    const size_t threads = threads_with_room(*tree, Decomposition::cholesky, a.edge_count(), options);
    auto factor = std::make_shared<const FrontFactor>(tree, a, threads, reporter);
    distortion_ = measure_distortion(model, *factor);
    if (distortion_ <= distortion) factor_ = std::move(factor);
    return factor_ != nullptr;
} catch (const NotPositiveDefinite&) {
    return false;
}

const std::shared_ptr<const Factor>& GraphElimination::factor(const LinearModel& model, double distortion,
                                                              const SolveOptions& options) {
    if (factor_ && distortion_ <= distortion) return factor_;
    ProgressReporter reporter(options.progress);
    const bool has_tried_cholesky = std::exchange(factor_, nullptr) != nullptr;
    if (diagonal_.empty()) diagonal_ = squared_column_norms(model);
    const auto& forest_order = structure_->forest_order;
    if (!forest_order && !has_tried_cholesky && try_cholesky(model, distortion, options, reporter))
        return factor_;

    const auto make_forest_tree = [&] {
        const BlockGraph graph = graph_of_variables(model);
        return std::make_shared<const FrontTree>(graph, Fill(graph, *forest_order));
    };
    const std::shared_ptr<const FrontTree> tree = forest_order
                                                      ? structure_->forest_tree.get(make_forest_tree)
                                                      : structure_->analysis->tree(*matrix(model), reporter);
    const size_t threads = threads_with_room(*tree, Decomposition::qr, model.factor_count(), options);
    auto factor = std::make_shared<const FrontFactor>(tree, model, diagonal_, threads, reporter);
    require_determined(model, *factor);
    distortion_ = 0;
    return factor_ = std::move(factor);
}

/// A tiny pivot may come from a weak prior, or be the rounding error of a zero. So this finds the weakest
/// direction d, and tests whether any row of J d exceeds its rounding. That does not depend on the rows'
/// weights.
void GraphElimination::require_determined(const LinearModel& model, const Factor& factor) const {
    constexpr double kSuspectPivot = 1e-10, kRoundingOfARow = 1e-12;
    if (std::ranges::equal(factor.pivots(), diagonal_,
                           [](double pivot, double entry) { return pivot > kSuspectPivot * entry; }))
        return;
    Buffer<double> probe = random_probe(factor.size()), roots = diagonal_;
    for (size_t i = 0; i < probe.size(); ++i) probe[i] *= roots[i] = std::sqrt(roots[i]);
    const Buffer<double> weakest = factor.solve(probe);
    size_t peak = 0;
    const auto size_at = [&](size_t i) { return std::abs(weakest[i]) * roots[i]; };
    for (size_t i = 1; i < weakest.size(); ++i) peak = size_at(i) > size_at(peak) ? i : peak;
    bool is_seen = false;
    for_each_product(model, weakest, [&](const WhitenedFactor& each, const double* entries, double product) {
        double row_size = 0;
        model.for_each_column(each,
                              [&](size_t j, size_t row) { row_size += std::abs(entries[j]) / roots[row]; });
        is_seen |= std::abs(product) > kRoundingOfARow * row_size * size_at(peak);
    });
    if (!is_seen) model.fail_as_undetermined(peak);
}

const GraphElimination::Mean& GraphElimination::mean(const LinearModel& model, double distortion,
                                                     const SolveOptions& options) {
    const Factor& root = *factor(model, distortion, options);
    if (mean_) return *mean_;
    // A correction leaves an error smaller than itself by the factor's distortion, where that was measured.
    constexpr double kShareLeft = 1e-13, kNegligibleEnergy = 1e-12;
    const RefinementGoal goal{distortion_ > 0 ? kShareLeft / std::max(distortion_, 1e-7) : kShareLeft,
                              kNegligibleEnergy};
    ProgressReporter reporter(options.progress);
    const Buffer<double> b = misfit_at(model, {}).gradient;
    Solution solution{.method = Method::direct, .x = root.solve(b)};
    const double norm_of_b = stable_norm(b);
    const double norm_of_jacobian = b.empty() ? 0 : std::sqrt(std::ranges::max(diagonal_));
    double square = 0;
    const auto gradient_at = [&](PreciseVector x) {
        Misfit misfit = misfit_at(model, x);
        if (!std::isfinite(misfit.square)) fail("the solution is too large for double precision");
        square = misfit.square;
        const double norm = stable_norm(misfit.gradient);
        solution.residual = norm > 0 ? norm / norm_of_b : 0;
        solution.backward_error = norm > 0 ? norm / (norm_of_jacobian * std::sqrt(misfit.magnitude)) : 0;
        return std::move(misfit.gradient);
    };
    const Refinement refinement = refine(root, diagonal_, gradient_at, goal, solution.x, reporter);
    if (refinement.is_accurate) {
        solution.status = Status::converged;
    } else {
        solution.reason = "the factors are too nearly dependent for double precision";
    }
    double log_peak = (refinement.energy - square) / 2;
    for (const WhitenedBatch& batch : model.batches()) log_peak -= batch.log_volume / 2;
    return mean_.emplace(std::move(solution), log_peak);
}

}  // namespace cavity::gaussian
