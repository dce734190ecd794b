#include "cavity/survey/generators.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/philox.h"

namespace cavity::survey {

namespace {

/// Apart from the solvers' streams, so that one seed may serve both.
constexpr uint64_t kGeneratorStream = uint64_t{1} << 63;

void require_room(size_t nodes, double edges, const char* what) {
    if (nodes > kMaxVariables || edges > kMaxEdges) {
        fail<LimitError>("{} would have {} variables and {:.0f} edges; the limits are {} and {}", what, nodes,
                         edges, kMaxVariables, kMaxEdges);
    }
    require_memory(32 * (nodes + edges), what);
}

/// `count` different pairs, each with its lower end first, in ascending order.
std::vector<Edge> distinct_pairs(size_t vertices, size_t count, RandomStream& random) {
    std::vector<Edge> pairs;
    pairs.reserve(count);
    while (pairs.size() < count) {
        while (pairs.size() < count) {
            const uint32_t u = random.below(vertices), v = random.below(vertices);
            if (u != v) pairs.push_back({std::min(u, v), std::max(u, v)});
        }
        std::ranges::sort(pairs);
        pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    }
    return pairs;
}

}  // namespace

Formula random_formula(size_t variables, double alpha, size_t k, uint64_t seed) {
    if (!(alpha >= 0)) fail("alpha, the clauses a variable, must not be negative, but got {}", alpha);
    if (k == 0 || k > variables) fail("k must be from 1 to the {} variables, but got {}", variables, k);
    const double clause_count = std::round(alpha * variables);
    require_room(variables, clause_count * k, "the formula");

    RandomStream random(seed, kGeneratorStream);
    Formula formula{variables};
    formula.clauses.reserve(clause_count, clause_count * k);
    std::vector<uint32_t> last_clause(variables, ~0U);
    for (uint32_t c = 0; c < clause_count; ++c) {
        while (formula.clauses.open().size() < k) {
            const Literal literal = random.below(2 * variables);
            if (std::exchange(last_clause[variable_of(literal)], c) != c)
                formula.clauses.items.push_back(literal);
        }
        formula.clauses.close();
    }
    return formula;
}

Graph random_graph(size_t vertices, double mean_degree, uint64_t seed) {
    if (vertices == 0) fail("a random graph needs at least 1 vertex");
    if (!(mean_degree >= 0 && mean_degree <= vertices - 1))
        fail("the mean degree must be from 0 to {}, but got {}", vertices - 1, mean_degree);
    require_room(vertices, mean_degree * vertices, "the graph");
    const size_t count = std::llround(mean_degree * vertices / 2), pair_count = vertices * (vertices - 1) / 2;

    RandomStream random(seed, kGeneratorStream);
    if (2 * count <= pair_count) return Graph(vertices, distinct_pairs(vertices, count, random));
    // A dense graph is drawn by the edges that it lacks.
    const std::vector<Edge> absent = distinct_pairs(vertices, pair_count - count, random);
    std::vector<Edge> edges;
    for (uint32_t u = 0; u < vertices; ++u) {
        for (uint32_t v = u + 1; v < vertices; ++v) {
            if (!std::ranges::binary_search(absent, Edge{u, v})) edges.push_back({u, v});
        }
    }
    return Graph(vertices, std::move(edges));
}

}  // namespace cavity::survey
