#include "cavity/survey/greedy.h"

#include <algorithm>

#include "cavity/survey/partial_colouring.h"

namespace cavity::survey {

Values colour_greedily(const ListColouring& problem) {
    const Graph& graph = problem.graph;
    Objections objections(problem);
    // A stack for each number of colours left. A vertex is pushed again whenever it loses one.
    std::vector<std::vector<uint32_t>> waiting(problem.colours + 1);
    Buffer<uint32_t> order = graph.by_falling_degree();
    std::ranges::reverse(order);
    for (const uint32_t v : order) waiting[objections.choices(v)].push_back(v);

    Values values(graph.vertex_count(), kUnset);
    for (size_t fewest = 0; fewest < waiting.size();) {
        if (waiting[fewest].empty()) {
            ++fewest;
            continue;
        }
        const uint32_t v = waiting[fewest].back();
        waiting[fewest].pop_back();
        if (values[v] != kUnset) continue;
        values[v] = objections.least_opposed(v);
        for (const uint32_t u : graph.neighbours(v)) {
            if (values[u] != kUnset || objections.add(u, values[v]) > 1) continue;
            waiting[objections.choices(u)].push_back(u);
            fewest = std::min(fewest, objections.choices(u));
        }
    }
    return values;
}

std::vector<uint32_t> find_clique(const Graph& graph) {
    int64_t work_left = 1'000'000 + 2 * graph.edges().size();
    std::vector<uint32_t> best, clique, candidates;
    std::vector<size_t> marks(graph.vertex_count(), 0);
    size_t mark = 0;
    for (const uint32_t first : graph.by_falling_degree()) {
        if (work_left < 0 || graph.degree(first) < best.size()) break;
        clique = {first};
        candidates.assign(graph.neighbours(first).begin(), graph.neighbours(first).end());
        while (!candidates.empty()) {
            const uint32_t next =
                std::ranges::max(candidates, {}, [&](uint32_t v) { return graph.degree(v); });
            clique.push_back(next);
            ++mark;
            for (const uint32_t v : graph.neighbours(next)) marks[v] = mark;
            work_left -= static_cast<int64_t>(graph.degree(next) + candidates.size());
            std::erase_if(candidates, [&](uint32_t v) { return marks[v] != mark; });
        }
        if (clique.size() > best.size()) best = clique;
    }
    return best;
}

}  // namespace cavity::survey
