#include "cavity/survey/list_colouring.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace cavity::survey {

bool ListColouring::is_symmetric() const {
    return std::ranges::all_of(barred, [](ColourSet set) { return set == 0; });
}

Core core_of(const ListColouring& problem, const Values& values) {
    const Graph& graph = problem.graph;
    Core core;
    std::vector<ColourSet> barred = problem.barred;
    // How many more of its neighbours must go before the vertex can.
    std::vector<int64_t> excess(graph.vertex_count(), 0);
    for (uint32_t v = 0; v < graph.vertex_count(); ++v) {
        if (values[v] != kUnset) continue;
        for (const uint32_t u : graph.neighbours(v)) {
            excess[v] += values[u] == kUnset;
            barred[v] |= values[u] == kUnset ? 0 : 1U << values[u];
        }
        excess[v] += 1 + std::popcount(barred[v]) - static_cast<int64_t>(problem.colours);
        if (excess[v] <= 0) core.peeled.push_back(v);
    }
    for (size_t next = 0; next < core.peeled.size(); ++next) {
        for (const uint32_t u : graph.neighbours(core.peeled[next])) {
            if (--excess[u] == 0) core.peeled.push_back(u);
        }
    }
    for (uint32_t v = 0; v < graph.vertex_count(); ++v) {
        if (excess[v] <= 0) continue;
        barred[core.vertices.size()] = barred[v];
        core.vertices.push_back(v);
    }
    barred.resize(core.vertices.size());
    core.problem = {graph.induced(core.vertices), problem.colours, std::move(barred)};
    return core;
}

void colour_peeled(const ListColouring& problem, std::span<const uint32_t> peeled, Values& values) {
    std::vector<uint8_t> taken;
    for (const uint32_t v : peeled | std::views::reverse) {
        taken.assign(problem.graph.degree(v) + kMaxSurveyColours + 1, 0);
        for (const uint32_t u : problem.graph.neighbours(v)) {
            if (values[u] < taken.size()) taken[values[u]] = 1;
        }
        values[v] = 0;
        while (taken[values[v]] != 0 || problem.is_barred(v, values[v])) ++values[v];
    }
}

Formula encode(const ListColouring& problem, std::span<const uint32_t> clique) {
    const size_t colours = problem.colours;
    const auto takes = [&](uint32_t vertex, size_t colour) {
        return literal_of(vertex * colours + colour, true);
    };
    Formula formula{problem.graph.vertex_count() * colours};
    for (uint32_t v = 0; v < problem.graph.vertex_count(); ++v) {
        for (size_t c = 0; c < colours; ++c) {
            if (problem.is_barred(v, c)) formula.add_clause(std::array{takes(v, c) ^ 1});
        }
        for (size_t c = 0; c < colours; ++c) formula.clauses.items.push_back(takes(v, c));
        formula.clauses.close();
    }
    for (const auto [u, v] : problem.graph.edges()) {
        for (size_t c = 0; c < colours; ++c) formula.add_clause(std::array{takes(u, c) ^ 1, takes(v, c) ^ 1});
    }
    for (size_t c = 0; c < std::min(clique.size(), colours); ++c)
        formula.add_clause(std::array{takes(clique[c], c)});
    return formula;
}

Values decode(const ListColouring& problem, const Values& truth) {
    Values values;
    for (auto row = truth.begin(); row != truth.end(); row += problem.colours)
        values.push_back(std::find(row, row + problem.colours, 1) - row);
    return values;
}

}  // namespace cavity::survey
