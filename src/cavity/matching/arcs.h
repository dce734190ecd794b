#pragma once

#include <span>

#include "cavity/base/buffer.h"
#include "cavity/matching/matching_graph.h"
#include "cavity/parity/lanes.h"

namespace cavity::matching {

/// A distance, a radius or a time, in units of 1/8192 nat. A path has fewer than 2^30 arcs of at most 2^28
/// units, so its length is below `kBeyondAnyPath`.
using Length = int64_t;
constexpr Length kUnitsPerNat = 8192;
constexpr uint32_t kLongestArc = 1 << 28;
constexpr Length kBeyondAnyPath = Length{1} << 58;

/// Raises a finite weight to the next multiple of 1/4096 nat, and caps it at 32,768 nats.
///
/// Lengths are even, so two regions that grow towards each other meet at a whole time. They are positive, so
/// the paths of a lightest matching share no edge.
uint32_t length_of(float weight);

/// Padding and forbidden edges are loops, which lead back to their own node and so need no test in a search.
struct Arc {
    uint32_t head;
    uint32_t length;
};

/// The arcs of a graph under one matcher's weights.
class Arcs {
  public:
    Arcs(const MatchingGraph& graph, std::span<const float> weights);

    /// Replaces some weights, at most one for each column, until `restore` is called.
    void change(std::span<const parity::PriorChange> changes);
    void restore();

    const Arc& operator[](uint32_t arc) const { return arcs_[arc]; }

  private:
    struct Replaced {
        std::array<uint32_t, 2> places;
        std::array<Arc, 2> arcs;
    };

    void set_weight(MatchingGraph::Edge edge, float weight);

    const MatchingGraph& graph_;
    Buffer<Arc> arcs_;
    Buffer<Replaced> replaced_;
};

}  // namespace cavity::matching
