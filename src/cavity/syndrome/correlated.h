#pragma once

#include "cavity/syndrome/basis_split.h"
#include "cavity/syndrome/direct.h"

namespace cavity::syndrome {

/// The two bases of a model, each ready to be solved.
struct SplitGraph {
    SplitGraph(BasisSplit found, std::span<const uint64_t> classes_of_variables);

    BasisSplit split;
    std::vector<DirectGraph> bases;
    std::array<std::vector<uint64_t>, 2> classes;  ///< Those of each basis's parts.
    size_t main_basis = 0;                         ///< The one with more parts that flip observables.
};

constexpr uint32_t kCorrelatedPasses = 3;

/// Solves the main basis, then the other with weights conditioned on that correction, and then the main basis
/// again. If its two corrections are in different classes, the shot's lead is 0. So it is if Relay-BP
/// leaves orphans. The rare shot whose parts
/// make no correction of the whole graph is solved on `whole`. The graphs and the weights must outlive the
/// solver.
std::unique_ptr<Solver> make_correlated_solver(const SplitGraph& graph, const SearchGraph& whole,
                                               std::span<const float> weights,
                                               const SyndromeOptions& options);

}  // namespace cavity::syndrome
