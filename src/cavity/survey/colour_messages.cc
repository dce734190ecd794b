#include "cavity/survey/colour_messages.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::survey {

template <typename Real>
ColourMessages<Real>::ColourMessages(const Graph& graph, size_t colours, std::span<const ColourSet> barred,
                                     std::span<const Real> surveys, Rule rule) {
    arrays_.colours = colours;
    arrays_.rule = rule;
    plan_blocks(graph);

    const size_t lane_count = round_up(graph.vertex_count(), kLayoutLanes);
    // A spare lane is a fixed vertex with no edges, which adds nothing to Σ.
    arrays_.allowed.assign(lane_count, 1);
    arrays_.fixed.assign(lane_count, 1);
    for (uint32_t v = 0; v < graph.vertex_count(); ++v) {
        arrays_.allowed[lanes_[v]] = ~uint32_t{barred[v]};
        release(v);
    }
    arrays_.frozen.assign(lane_count * colours, 0);
    arrays_.open.assign(lane_count * colours, 0);

    std::vector<uint32_t> next_slot(graph.vertex_count());
    for (size_t v = 0; v < graph.vertex_count(); ++v)
        next_slot[v] = arrays_.first_row[lanes_[v] / kLayoutLanes] * kLayoutLanes + lanes_[v] % kLayoutLanes;
    slots_.reserve(2 * graph.edges().size());
    for (const Edge edge : graph.edges()) {
        for (const uint32_t v : edge)
            slots_.push_back(std::exchange(next_slot[v], next_slot[v] + kLayoutLanes));
    }
    arrays_.messages.assign(arrays_.pieces() * arrays_.slot_count() * kPiece, 0);
    for (size_t i = 0; i < slots_.size(); ++i) {
        arrays_.sources[slots_[i]] = slots_[i ^ 1];
        for (size_t c = 0; c < colours; ++c)
            arrays_.messages[message_place(slots_[i], c)] = surveys[i * colours + c];
    }
}

template <typename Real>
void ColourMessages<Real>::plan_blocks(const Graph& graph) {
    const size_t count = graph.vertex_count();
    const Buffer<uint32_t> order = graph.by_falling_degree();
    lanes_.resize(count);
    size_t rows = 0;
    for (uint32_t lane = 0; lane < count; ++lane) {
        const uint32_t vertex = order[lane];
        lanes_[vertex] = lane;
        if (lane % kLayoutLanes == 0) arrays_.first_row.push_back(rows += graph.degree(vertex));
    }
    const size_t slots = rows * kLayoutLanes;
    if (slots > kMaxEdges) fail<LimitError>("the surveys need {} slots; the limit is {}", slots, kMaxEdges);
    require_memory(2.0 * slots * arrays_.pieces() * kPiece * sizeof(Real), "the surveys");
    arrays_.sources.assign(slots, slots);
    const size_t most_rows = count == 0 ? 0 : arrays_.first_row[1];
    arrays_.scratch.resize(most_rows * kLayoutLanes * arrays_.pieces() * kPiece);
}

template <typename Real>
Change ColourMessages<Real>::sweep(Real damping) {
    Change change = sweep_colours(arrays_, damping);
    change.mean /= std::max<size_t>(slots_.size() * arrays_.colours, 1);
    return change;
}

template <typename Real>
double ColourMessages<Real>::complexity() {
    return measure_colours(arrays_);
}

template <typename Real>
Buffer<Real> ColourMessages<Real>::surveys() const {
    Buffer<Real> result(slots_.size() * arrays_.colours);
    for (size_t i = 0; i < slots_.size(); ++i) {
        for (size_t c = 0; c < arrays_.colours; ++c)
            result[i * arrays_.colours + c] = arrays_.messages[message_place(slots_[i], c)];
    }
    return result;
}

template class ColourMessages<float>;
template class ColourMessages<double>;

}  // namespace cavity::survey
