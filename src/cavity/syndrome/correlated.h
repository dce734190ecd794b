#pragma once

#include "cavity/syndrome/basis_split.h"
#include "cavity/syndrome/direct.h"

namespace cavity::syndrome {

/// The two bases of a model, each ready to be solved.
struct SplitGraph {
    /// `classes` are those of the whole graph's variables.
    SplitGraph(BasisSplit found, std::span<const uint64_t> classes);

    BasisSplit split;
    std::vector<DirectGraph> bases;
    /// The basis with more parts that flip observables, and the classes of its parts.
    size_t main_basis = 0;
    std::vector<uint64_t> main_classes;
};

/// Solves the main basis, then the other with weights conditioned on that correction, and then the main basis
/// again. If its two corrections are in different classes, the shot's lead is 0. The rare shot whose parts
/// make no correction of the whole graph is solved on `whole`. The graphs and the weights must outlive the
/// solver.
std::unique_ptr<Solver> make_correlated_solver(const SplitGraph& graph, const SearchGraph& whole,
                                               std::span<const float> weights,
                                               const SyndromeOptions& options);

}  // namespace cavity::syndrome
