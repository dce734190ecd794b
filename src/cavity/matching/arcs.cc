#include "cavity/matching/arcs.h"

#include <algorithm>
#include <limits>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::matching {

uint32_t length_of(float weight) {
    constexpr float kStepsPerNat = kUnitsPerNat / 2.0F, kMostSteps = kLongestArc / 2.0F;
    const float steps = std::max(0.0F, std::min(kMostSteps, weight * kStepsPerNat));
    return std::min<uint32_t>(2 * static_cast<int32_t>(steps) + 2, kLongestArc);
}

Arcs::Arcs(const MatchingGraph& graph, std::span<const float> weights) : graph_(graph) {
    if (weights.size() != graph.column_count())
        fail("expected a weight for each of {} columns, but got {}", graph.column_count(), weights.size());
    require_memory(1.0 * sizeof(Arc) * graph.arc_count(), "the matcher");
    arcs_.resize(graph.arc_count());
    for (uint32_t check = 0; check < graph.check_count(); ++check) {
        for (uint32_t arc = graph.first_arc(check); arc < graph.end_arc(check); ++arc)
            arcs_[arc] = {check, kLongestArc};
    }
    for (uint32_t column = 0; column < weights.size(); ++column)
        set_weight(graph.edge(column), weights[column]);
}

[[gnu::flatten]] void Arcs::change(std::span<const parity::PriorChange> changes) {
    replaced_.resize(changes.size());
    for (size_t i = 0; i < changes.size(); ++i) {
        const MatchingGraph::Edge edge = graph_.edge(changes[i].variable);
        replaced_[i] = {edge.arcs, {arcs_[edge.arcs[0]], arcs_[edge.arcs[1]]}};
        set_weight(edge, changes[i].llr);
    }
}

void Arcs::restore() {
    for (const auto& [places, arcs] : replaced_) {
        arcs_[places[0]] = arcs[0];
        arcs_[places[1]] = arcs[1];
    }
}

void Arcs::set_weight(MatchingGraph::Edge edge, float weight) {
    const auto [ends, arcs] = edge;
    const bool is_allowed = weight < std::numeric_limits<float>::infinity();
    const uint32_t length = length_of(weight);
    arcs_[arcs[0]] = {is_allowed ? ends[1] : ends[0], length};
    arcs_[arcs[1]] = {is_allowed ? ends[0] : ends[1], length};
}

}  // namespace cavity::matching
