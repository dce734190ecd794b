#pragma once

#include "cavity/syndrome/blocks.h"
#include "cavity/syndrome/correlated.h"

namespace cavity::syndrome {

/// A matrix compiled for the default method, which chooses a stack of solvers by what it finds in the matrix.
class AutomaticGraph {
  public:
    AutomaticGraph(BinaryMatrix checks, std::vector<float> weights, std::vector<uint64_t> classes);

    struct Outline {
        size_t blocks = 1;
        bool has_two_bases = false, matches = false, relays = false;
        bool softens = false;  ///< Every shot of some block.
    };

    Outline outline(double effort) const;
    /// This graph must outlive the solver.
    std::unique_ptr<Solver> make_solver(const SyndromeOptions& options) const;

  private:
    /// Whether softening applies to it at all.
    bool can_soften(double effort) const;

    std::vector<float> weights_;
    // Exactly one of these three is set.
    std::optional<DirectGraph> matching_graph_;
    std::optional<BlockSplit> blocks_;
    std::optional<SearchGraph> search_graph_;

    std::vector<AutomaticGraph> block_graphs_;
    std::optional<SplitGraph> bases_;  ///< Beside `search_graph_`, if it has two bases.
};

}  // namespace cavity::syndrome
