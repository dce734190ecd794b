#pragma once

#include "cavity/base/philox.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"

namespace cavity::survey {

inline Formula formula_of(const std::vector<std::vector<int32_t>>& clauses) {
    Formula formula;
    for (const std::vector<int32_t>& clause : clauses) formula.add_dimacs_clause(clause);
    return formula;
}

/// Clauses of `shortest` to `longest` literals, with repeats and tautologies as they fall.
inline Formula ragged_formula(size_t variables, size_t clauses, size_t shortest, size_t longest,
                              uint64_t seed) {
    RandomStream random(seed, 0);
    Formula formula{variables};
    for (size_t c = 0; c < clauses; ++c) {
        std::vector<Literal> clause(shortest + random.below(longest - shortest + 1));
        for (Literal& literal : clause) literal = random.below(2 * variables);
        formula.add_clause(clause);
    }
    return formula;
}

/// One pigeon more than there are holes.
inline Formula pigeonhole_formula(int holes) {
    Formula formula;
    for (int pigeon = 0; pigeon <= holes; ++pigeon) {
        std::vector<int32_t> somewhere;
        for (int hole = 1; hole <= holes; ++hole) {
            somewhere.push_back(pigeon * holes + hole);
            for (int other = 0; other < pigeon; ++other)
                formula.add_dimacs_clause(std::array{-(pigeon * holes + hole), -(other * holes + hole)});
        }
        formula.add_dimacs_clause(somewhere);
    }
    return formula;
}

/// Its only colourings with three colours are one and its permutations.
inline Graph triangular_lattice(uint32_t side) {
    std::vector<Edge> edges;
    for (uint32_t v = 0; v < side * side; ++v) {
        const bool right = v % side + 1 < side, down = v + side < side * side;
        if (right) edges.push_back({v, v + 1});
        if (down) edges.push_back({v, v + side});
        if (right && down) edges.push_back({v, v + side + 1});
    }
    return Graph(size_t{side} * side, edges);
}

}  // namespace cavity::survey
