#include "cavity/survey/randomness.h"

#include <algorithm>
#include <bit>

namespace cavity::survey {

namespace {

/// Every so many variables are looked at, which makes a few hundred.
size_t sampling_stride(size_t count) {
    return std::max<size_t>(std::bit_floor(count / 256), 1);
}

/// Poisson degrees have a variance equal to their mean.
bool has_even_degrees(std::span<const uint32_t> degrees) {
    double sum = 0, squares = 0;
    for (const double degree : degrees) {
        sum += degree;
        squares += degree * degree;
    }
    return squares - sum * sum / std::max<size_t>(degrees.size(), 1) <= 3 * sum;
}

/// Each list has the variables near one variable, once for each path. A repeat closes a short loop.
bool has_few_loops(std::vector<std::vector<uint32_t>>& surroundings, size_t variable_count) {
    double repeats = 0, expected = 0;
    for (std::vector<uint32_t>& near : surroundings) {
        std::ranges::sort(near);
        repeats += std::ranges::unique(near).size();
        expected += 0.5 * near.size() * near.size() / variable_count;
    }
    return repeats <= 2 * expected + 0.1 * surroundings.size() && expected <= 30.0 * surroundings.size();
}

}  // namespace

bool looks_random(const Formula& formula) {
    constexpr size_t kLongestClause = 32;
    std::vector<uint32_t> degrees(formula.variable_count, 0);
    const size_t stride = sampling_stride(formula.variable_count);
    std::vector<std::vector<uint32_t>> surroundings(formula.variable_count / stride + 1);
    size_t short_clauses = 0;
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        const std::span<const Literal> clause = formula.clauses[c];
        if (clause.size() > kLongestClause) return false;
        short_clauses += clause.size() <= 2;
        for (const Literal literal : clause) {
            const uint32_t v = variable_of(literal);
            ++degrees[v];
            if ((v & (stride - 1)) != 0) continue;
            for (const Literal other : clause) {
                if (other != literal) surroundings[v / stride].push_back(variable_of(other));
            }
        }
    }
    return 2 * short_clauses < formula.clauses.size() && has_even_degrees(degrees) &&
           has_few_loops(surroundings, formula.variable_count);
}

bool looks_random(const Graph& graph) {
    constexpr size_t kHighestDegree = 100;
    std::vector<uint32_t> degrees(graph.vertex_count());
    for (size_t v = 0; v < degrees.size(); ++v) degrees[v] = graph.degree(v);
    if (degrees.empty() || std::ranges::max(degrees) > kHighestDegree || !has_even_degrees(degrees))
        return false;
    std::vector<std::vector<uint32_t>> surroundings;
    for (uint32_t v = 0; v < graph.vertex_count(); v += sampling_stride(graph.vertex_count())) {
        std::vector<uint32_t>& near = surroundings.emplace_back();
        for (const uint32_t u : graph.neighbours(v)) {
            for (const uint32_t w : graph.neighbours(u)) near.push_back(w == v ? u : w);
        }
    }
    return has_few_loops(surroundings, graph.vertex_count());
}

}  // namespace cavity::survey
