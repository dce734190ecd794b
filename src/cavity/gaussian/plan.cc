#include "cavity/gaussian/plan.h"

#include <fmt/format.h>

#include <cmath>

#include "cavity/base/costs.h"
#include "cavity/gaussian/amplification.h"
#include "cavity/gaussian/elimination/forecast.h"

namespace cavity::gaussian {

namespace {

/// The order is sought when the iterations to come cost this many times as much. If the factor then proves
/// too dear, the search has added no more than the inverse of this to the time.
constexpr double kOrderingStake = 3;

double step_cost(const SymmetricMatrix& a) {
    return Costs::kIteratedRow * a.size() + Costs::kIteratedEdge * a.edge_count();
}

void require_definite_pairs(const SymmetricMatrix& a) {
    const Buffer<double> scales = a.unit_scales();
    a.for_each_edge([&](size_t e, size_t i, size_t j) {
        const double value = a.lower().values[e];
        if (std::abs(value) * scales[i] * scales[j] <= 1 + 1e-14) return;
        throw NotPositiveDefinite(
            fmt::format(
                "the matrix is not positive definite: the entry {} in row {}, column {} (counted from 1) "
                "is too large for the diagonal entries {} and {}",
                value, i + 1, j + 1, a.diagonal()[i], a.diagonal()[j]),
            i);
    });
}

}  // namespace

Plan::Plan(std::shared_ptr<const SymmetricMatrix> matrix, SolveOptions settings, size_t solves,
           std::shared_ptr<const Analysis> pattern)
    : a(*matrix),
      options(std::move(settings)),
      expected_solves(std::max<size_t>(solves, 1)),
      analysis(std::move(pattern)),
      matrix_(std::move(matrix)) {
    options.check();
    if (!a.is_dominant()) require_definite_pairs(a);
    if (std::abs(a.constant_curvature()) < kLeastCurvature) fail_as_singular({});
    forest_ = factorise_forest(a);
}

const SweepPreconditioner& Plan::preconditioner() const {
    return preconditioner_.get([&] { return SweepPreconditioner(a); });
}

const Precisions& Plan::precisions(ProgressReporter& reporter) const {
    const Precisions& precisions =
        precisions_.get([&] { return Precisions(a, SolveOptions::kDefaultMaxIter, reporter); });
    if (!precisions.is_indefinite()) return precisions;
    throw NotPositiveDefinite("the matrix is not positive definite: BP finds a variance that is not positive",
                              {});
}

const std::shared_ptr<const Factor>& Plan::factor(ProgressReporter& reporter) const {
    if (forest_) return forest_;
    return factor_.get([&] {
        const std::shared_ptr<const FrontTree> tree = analysis->tree(a, reporter);
        const size_t threads =
            MemoryForecast(*tree, Decomposition::cholesky, a.edge_count(),
                           options.variances == Variances::exact)
                .require_room(options.memory_limit.value_or(ByteCount{}).bytes, options.threads);
        return std::make_shared<const FrontFactor>(tree, a, threads, reporter);
    });
}

const Buffer<double>& Plan::exact_variances(ProgressReporter& reporter) const {
    return variances_.get([&] { return factor(reporter)->variances(reporter); });
}

std::optional<double> Plan::iterated_amplification(ProgressReporter& reporter) const {
    if (const std::optional<double> known = amplification_by_dominance(a)) return known;
    return iterated_amplification_.get([&] {
        return amplification_by_iteration(preconditioner(), [&](double steps_done, double steps_left) {
            reporter.report({"iterations on the error bound", steps_done, 0});
            return !forest_ && !elimination_beats(steps_left, reporter);
        });
    });
}

double Plan::amplification(ProgressReporter& reporter) const {
    if (const std::optional<double> iterated = iterated_amplification(reporter)) return *iterated;
    return amplification_.get([&] {
        return forest_ || has_room_to_eliminate(reporter) ? amplification_by_elimination(a, *factor(reporter))
                                                          : HUGE_VAL;
    });
}

bool Plan::has_room_to_eliminate(ProgressReporter& reporter) const {
    return has_room_.get([&] {
        const MemoryForecast forecast(*analysis->tree(a, reporter), Decomposition::cholesky, a.edge_count(),
                                      false);
        return forecast.bytes() <= automatic_memory(options.memory_limit);
    });
}

/// The order is sought only when much is at stake.
bool Plan::elimination_beats(double steps, ProgressReporter& reporter) const {
    const double iterating = steps * step_cost(a);
    if (!analysis->takes_under(iterating / kOrderingStake, a)) return false;
    const FrontTree& tree = *analysis->tree(a, reporter);
    return tree.factoring_cost + expected_solves * tree.solving_cost() < iterating &&
           has_room_to_eliminate(reporter);
}

bool Plan::elimination_pays(double steps_done, double steps_left, ProgressReporter& reporter) const {
    // The probe for the error bound takes about as long as a solve, or half as long if A is attractive.
    const bool needs_probe = !amplification_by_dominance(a) && !iterated_amplification_.if_made();
    const double later_solves = expected_solves - 1 + (needs_probe ? (a.is_attractive() ? 0.5 : 1) : 0);
    return elimination_beats(steps_left + later_solves * (steps_done + steps_left), reporter);
}

bool Plan::elimination_is_trifling(ProgressReporter& reporter) const {
    constexpr double kFewestStepsWithAProbe = 60;
    return !amplification_by_dominance(a) && analysis->takes_under(Costs::kNegligible, a) &&
           analysis->tree(a, reporter)->factoring_cost <
               std::max(2 * Costs::kNegligible, kFewestStepsWithAProbe * step_cost(a)) &&
           has_room_to_eliminate(reporter);
}

}  // namespace cavity::gaussian
