#include "cavity/regions/strips.h"

#include <algorithm>

#include "cavity/base/philox.h"

namespace cavity::regions {

namespace {

constexpr uint32_t kUnreached = ~uint32_t{0};

/// Writes the distances from `start`, where they are all `kUnreached`. Returns its component, nearest first.
std::vector<VariableId> measure_from(const orders::InteractionGraph& graph, VariableId start,
                                     std::vector<uint32_t>& distances) {
    std::vector<VariableId> reached{start};
    distances[start] = 0;
    for (size_t next = 0; next < reached.size(); ++next) {
        for (const VariableId neighbour : graph.neighbours[reached[next]]) {
            if (distances[neighbour] != kUnreached) continue;
            distances[neighbour] = distances[reached[next]] + 1;
            reached.push_back(neighbour);
        }
    }
    return reached;
}

}  // namespace

Strips::Strips(const orders::InteractionGraph& graph)
    : components_(graph.size()), across_(graph.size(), kUnreached), along_(graph.size()) {
    std::vector<uint32_t> distances(graph.size(), kUnreached);
    std::vector<uint64_t> points;
    RandomStream random(0, 0);
    for (VariableId first = 0; first < graph.size(); ++first) {
        if (across_[first] != kUnreached) continue;
        const std::vector<VariableId> component = measure_from(graph, first, distances);
        const auto farthest_from = [&](VariableId start) {
            for (const VariableId variable : component) distances[variable] = kUnreached;
            return measure_from(graph, start, distances).back();
        };
        measure_from(graph, component.back(), across_);
        // The best second corner tells most variables apart.
        size_t most_points = 0;
        for (size_t trial = 1; trial < kSearches / 2 && most_points < component.size(); ++trial) {
            farthest_from(farthest_from(component[random.below(component.size())]));
            points.clear();
            for (const VariableId v : component) points.push_back(uint64_t{across_[v]} << 32 | distances[v]);
            std::ranges::sort(points);
            const size_t distinct = points.size() - std::ranges::unique(points).size();
            if (distinct <= most_points) continue;
            most_points = distinct;
            for (const VariableId variable : component) along_[variable] = distances[variable];
        }
        for (const VariableId variable : component) components_[variable] = first;
    }
}

Lists<VariableId> Strips::clusters(size_t width) const {
    const uint32_t step = width / 2;
    std::vector<std::pair<std::array<uint32_t, 3>, VariableId>> members;
    for (VariableId variable = 0; variable < across_.size(); ++variable) {
        const uint32_t across = across_[variable];
        for (uint32_t strip = across < width ? 0 : (across - width) / step + 1; strip <= across / step;
             ++strip) {
            for (const uint32_t along : {along_[variable], along_[variable] + 1})
                members.push_back({{components_[variable], strip, along}, variable});
        }
    }
    std::ranges::sort(members);
    Lists<VariableId> clusters;
    for (size_t i = 0; i < members.size(); ++i) {
        clusters.items.push_back(members[i].second);
        if (i + 1 == members.size() || members[i + 1].first != members[i].first) clusters.close();
    }
    return clusters;
}

}  // namespace cavity::regions
