#pragma once

// Exact minimum-weight decoding for checks whose columns have at most two ones.
//
// A lightest correction pairs the events with each other or with the boundary, along shortest paths. Edmonds'
// algorithm finds the pairs, with its dual variables drawn as regions on the sparse graph, as in Higgott and
// Gidney's sparse blossom (arXiv:2303.15933). Regions never overlap, and only those that touch are matched,
// so the matching is lightest as soon as it is complete.
//
// Here most events are paired with a neighbour in one pass, and the rest grow their trees one at a time. That
// keeps the queue short and the memory local, and a finished tree stops without searching its nodes again.

#include <memory>
#include <span>

#include "cavity/base/function_ref.h"
#include "cavity/matching/matching_graph.h"
#include "cavity/parity/lanes.h"

namespace cavity::matching {

/// One thread's solver. The graph and the weights outlive it. Several matchers with different weights may
/// share a graph.
///
/// Weights are in nats, and not negative. An infinite weight forbids its column. Any other is raised by at
/// most 1/4096 nat to a multiple of that, and capped at 32,768 nats.
class Matcher {
  public:
    Matcher(const MatchingGraph& graph, std::span<const float> weights);
    Matcher(Matcher&&) noexcept;
    Matcher& operator=(Matcher&&) noexcept;
    ~Matcher();

    /// Finds a lightest correction, as distinct columns in any order, or returns false if there is none. The
    /// result does not depend on earlier calls.
    ///
    /// `syndrome` ascends. `changes` replace some weights for this call only, at most one for each column, at
    /// a cost in proportion to their number. `poll` is called once in a few thousand steps; if it throws, the
    /// matcher is spent.
    bool solve(std::span<const uint32_t> syndrome, std::span<const parity::PriorChange> changes,
               Support& correction, FunctionRef<void()> poll);

  private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

}  // namespace cavity::matching
