#include "cavity/regions/torus.h"

#include <algorithm>

namespace cavity::regions {

namespace {

/// The variable opposite `corner` in the square that has its neighbours `a` and `b`, or `kNoVariable`.
VariableId fourth_corner(const orders::InteractionGraph& graph, VariableId corner, VariableId a,
                         VariableId b) {
    for (const VariableId other : graph.neighbours[a]) {
        if (other != corner && std::ranges::count(graph.neighbours[b], other) != 0) return other;
    }
    return kNoVariable;
}

}  // namespace

std::optional<Torus> Torus::find(const orders::InteractionGraph& graph) {
    if (graph.size() == 0) return std::nullopt;
    for (VariableId variable = 0; variable < graph.size(); ++variable) {
        if (graph.neighbours[variable].size() != 4) return std::nullopt;
    }
    Torus torus;
    torus.compasses_.assign(graph.size(), {kNoVariable});
    torus.diagonals_.resize(graph.size());

    // East and west are the two that share no square.
    Compass& first = torus.compasses_[0];
    std::ranges::copy(graph.neighbours[0], first.begin());
    auto* const west = std::find_if(first.begin() + 1, first.end(), [&](VariableId other) {
        return fourth_corner(graph, 0, first[0], other) == kNoVariable;
    });
    if (west == first.end()) return std::nullopt;
    std::swap(*west, first[2]);

    std::vector<VariableId> reached{0};
    for (size_t next = 0; next < reached.size(); ++next) {
        const VariableId from = reached[next];
        const Compass known = torus.compasses_[from];
        for (size_t way = 0; way < 4; ++way) {
            const VariableId to = known[way];
            Compass carried;
            carried.fill(from);
            for (const size_t side : {way ^ 1, way ^ 3}) {
                carried[side] = fourth_corner(graph, from, to, known[side]);
                if (carried[side] == kNoVariable) return std::nullopt;
            }
            carried[way] = *std::ranges::find_if(graph.neighbours[to], [&](VariableId other) {
                return std::ranges::count(carried, other) == 0;
            });
            const int64_t diagonal = torus.diagonals_[from] + (way < 2 ? 1 : -1);
            if (torus.compasses_[to][0] == kNoVariable) {
                torus.compasses_[to] = carried;
                torus.diagonals_[to] = diagonal;
                reached.push_back(to);
            }
            if (torus.compasses_[to] != carried) return std::nullopt;
            torus.period_ = std::gcd(torus.period_, diagonal - torus.diagonals_[to]);
        }
    }
    if (reached.size() < graph.size() || torus.period_ == 0) return std::nullopt;
    return torus;
}

Lists<VariableId> Torus::clusters(size_t width) const {
    const auto step = static_cast<int64_t>(width / 2);
    const int64_t strips = (period_ + step - 1) / step;
    Lists<VariableId> clusters;
    for (VariableId start = 0; start < compasses_.size(); ++start) {
        // The strips start on diagonals that are spread evenly over the period.
        if ((diagonals_[start] % period_ + period_) * strips % period_ >= strips) continue;
        for (const size_t first_way : {0, 1}) {
            VariableId variable = start;
            for (size_t i = 0; i < width; ++i)
                clusters.items.push_back(std::exchange(variable, compasses_[variable][(first_way + i) % 2]));
            clusters.close();
        }
    }
    return clusters;
}

}  // namespace cavity::regions
