#include "cavity/survey/graph.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::survey {

Graph::Graph(size_t vertex_count, std::vector<Edge> edges) : edges_(std::move(edges)) {
    if (vertex_count > kMaxVariables || edges_.size() > kMaxEdges / 2) {
        fail<LimitError>("a graph has at most {} vertices and {} edges, but this has {} and {}",
                         kMaxVariables, kMaxEdges / 2, vertex_count, edges_.size());
    }
    require_memory(64.0 * (vertex_count + edges_.size()), "the graph");
    for (const auto [u, v] : edges_) {
        if (std::max(u, v) >= vertex_count)
            fail("the graph has {} vertices, counted from 0, but an edge joins {} and {}", vertex_count, u,
                 v);
        if (u == v) fail("vertex {} is joined to itself, so the graph cannot be coloured", u);
    }
    list_neighbours(vertex_count);
    if (!has_repeated_edges()) return;
    drop_repeated_edges();
    list_neighbours(vertex_count);
}

void Graph::list_neighbours(size_t vertex_count) {
    neighbours_ = Lists<uint32_t>::grouped(vertex_count, [&](const auto& add) {
        for (const auto [u, v] : edges_) {
            add(u, v);
            add(v, u);
        }
    });
}

bool Graph::has_repeated_edges() const {
    std::vector<uint32_t> seen_from(vertex_count(), ~0U);
    for (uint32_t u = 0; u < vertex_count(); ++u) {
        for (const uint32_t v : neighbours(u)) {
            if (std::exchange(seen_from[v], u) == u) return true;
        }
    }
    return false;
}

void Graph::drop_repeated_edges() {
    const auto by_lower_end = Lists<uint32_t>::grouped(vertex_count(), [&](const auto& add) {
        for (uint32_t e = 0; e < edges_.size(); ++e) add(std::ranges::min(edges_[e]), e);
    });
    std::vector<uint32_t> seen_from(vertex_count(), ~0U);
    for (uint32_t u = 0; u < vertex_count(); ++u) {
        for (const uint32_t e : by_lower_end[u]) {
            if (std::exchange(seen_from[std::ranges::max(edges_[e])], u) == u) edges_[e] = {};
        }
    }
    std::erase(edges_, Edge{});
}

Buffer<uint32_t> Graph::by_falling_degree() const {
    const size_t count = vertex_count();
    const auto emit = [&](const auto& add) {
        for (uint32_t v = 0; v < count; ++v) add(count - 1 - degree(v), v);
    };
    return Lists<uint32_t>::grouped(count, emit).items;
}

size_t Graph::count_conflicts(std::span<const uint32_t> colours) const {
    return std::ranges::count_if(edges_, [&](Edge edge) { return colours[edge[0]] == colours[edge[1]]; });
}

Graph Graph::induced(std::span<const uint32_t> vertices) const {
    std::vector<uint32_t> place(vertex_count(), ~0U);
    for (uint32_t i = 0; i < vertices.size(); ++i) place[vertices[i]] = i;
    Graph result;
    for (const auto [u, v] : edges_) {
        if (place[u] != ~0U && place[v] != ~0U) result.edges_.push_back({place[u], place[v]});
    }
    result.list_neighbours(vertices.size());
    return result;
}

}  // namespace cavity::survey
