#include "cavity/gaussian/plan.h"

#include <fmt/format.h>

#include <cmath>

namespace cavity::gaussian {

namespace {

// Nanoseconds, on the scale of `Elimination`'s forecasts.
constexpr double kStepPerRow = 2.5, kStepPerEdge = 1.0;
constexpr double kTrifle = 1e6;

/// The order is sought when the iterations to come cost this many times as much. If the factor then proves
/// too dear, the search has added no more than the inverse of this to the time.
constexpr double kOrderingStake = 3;

void require_definite_pairs(const SymmetricMatrix& a) {
    a.for_each_edge([&](size_t e, size_t i, size_t j) {
        const double value = a.lower().values[e];
        if (value / a.diagonal()[i] * (value / a.diagonal()[j]) <= 1 + 1e-14) return;
        throw NotPositiveDefinite(
            fmt::format(
                "the matrix is not positive definite: the entry {} in row {}, column {} (counted from 1) "
                "is too large for the diagonal entries {} and {}",
                value, i + 1, j + 1, a.diagonal()[i], a.diagonal()[j]),
            i);
    });
}

}  // namespace

Plan::Plan(SymmetricMatrix matrix, SolveOptions settings)
    : a(std::move(matrix)), options(std::move(settings)) {
    options.check();
    if (!a.is_dominant()) require_definite_pairs(a);
    if (std::abs(a.constant_curvature()) < kLeastCurvature) fail_as_singular({});
    forest_ = Factor::of_forest(a);
}

const SweepPreconditioner& Plan::preconditioner() {
    return preconditioner_.get([&] { return SweepPreconditioner(a); });
}

const Precisions& Plan::precisions(ProgressReporter& reporter) {
    const Precisions& precisions =
        precisions_.get([&] { return Precisions(a, SolveOptions::kDefaultMaxIter, reporter); });
    if (precisions.outcome != Precisions::Outcome::indefinite) return precisions;
    throw NotPositiveDefinite("the matrix is not positive definite: BP finds a variance that is not positive",
                              {});
}

const Elimination& Plan::elimination(ProgressReporter& reporter) {
    return elimination_.get([&] { return Elimination(a, reporter); });
}

const Factor& Plan::factor(ProgressReporter& reporter) {
    if (forest_) return *forest_;
    return factor_.get([&] {
        elimination(reporter).require_room(options.memory_limit.value_or(ByteCount{}).bytes,
                                           options.variances == Variances::exact);
        return factorise(a, elimination(reporter), reporter);
    });
}

const Buffer<double>& Plan::exact_variances(ProgressReporter& reporter) {
    return variances_.get([&] { return factor(reporter).variances(reporter); });
}

bool Plan::has_room_to_eliminate(ProgressReporter& reporter) {
    return elimination(reporter).fits(automatic_memory(options.memory_limit));
}

bool Plan::orders_within(double nanoseconds) {
    if (Elimination::least_ordering_cost(a) > nanoseconds) return false;
    // No separator of so few rows can matter.
    if (static_cast<double>(a.size()) * a.size() < nanoseconds) return true;
    return ordering_cost_.get([&] { return Elimination::ordering_cost(a); }) <= nanoseconds;
}

bool Plan::elimination_pays(double steps_done, double steps_left, double solves, ProgressReporter& reporter) {
    const double step = kStepPerRow * a.size() + kStepPerEdge * a.edge_count();
    const double iterating = step * (steps_left + (solves - 1) * (steps_done + steps_left));
    if (!orders_within(iterating / kOrderingStake)) return false;
    return elimination(reporter).factoring_cost() + solves * elimination(reporter).solving_cost() <
               iterating &&
           has_room_to_eliminate(reporter);
}

bool Plan::elimination_is_trifling(ProgressReporter& reporter) {
    return orders_within(kTrifle) && elimination(reporter).factoring_cost() < 2 * kTrifle &&
           has_room_to_eliminate(reporter);
}

}  // namespace cavity::gaussian
