#include "cavity/survey/formula.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "cavity/base/disjoint_sets.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::survey {

void Formula::add_clause(std::span<const Literal> literals) {
    clauses.items.insert(clauses.items.end(), literals.begin(), literals.end());
    clauses.close();
}

void Formula::add_dimacs_clause(std::span<const int32_t> numbers) {
    for (const int32_t number : numbers) {
        const size_t variable = std::abs(int64_t{number});
        if (variable == 0) {
            fail("clause {} has the literal 0; variables count from 1, and a minus sign negates",
                 clauses.size());
        }
        if (variable > kMaxVariables)
            fail<LimitError>("a formula has at most {} variables, but got {}", kMaxVariables, number);
        variable_count = std::max(variable_count, variable);
        clauses.items.push_back(from_dimacs(number));
    }
    clauses.close();
}

void Formula::check() const {
    if (variable_count > kMaxVariables || std::max(edge_count(), clauses.size()) > kMaxEdges) {
        fail<LimitError>("a formula has at most {} variables and {} literals, but this has {} and {}",
                         kMaxVariables, kMaxEdges, variable_count, edge_count());
    }
    require_memory(64.0 * (variable_count + edge_count()), "the formula");
    for (const Literal literal : clauses.items) {
        if (variable_of(literal) >= variable_count)
            fail("the formula has {} variables, but uses {}", variable_count, to_dimacs(literal));
    }
}

bool Formula::is_satisfied_by(std::span<const uint8_t> values) const {
    const auto holds = [&](Literal literal) {
        return (values[variable_of(literal)] != 0) != is_negated(literal);
    };
    if (values.size() != variable_count) return false;
    for (size_t c = 0; c < clauses.size(); ++c) {
        if (std::ranges::none_of(clauses[c], holds)) return false;
    }
    return true;
}

Formula Formula::normalised(std::vector<uint32_t>* sources) const {
    Formula result{variable_count};
    result.clauses.reserve(clauses.size(), edge_count());
    std::vector<uint32_t> last_clause(2 * variable_count, ~0U);
    for (uint32_t c = 0; c < clauses.size(); ++c) {
        bool is_tautology = false;
        for (size_t edge = clauses.starts[c]; edge < clauses.starts[c + 1]; ++edge) {
            const Literal literal = clauses.items[edge];
            is_tautology |= last_clause[literal ^ 1] == c;
            if (std::exchange(last_clause[literal], c) == c) continue;
            result.clauses.items.push_back(literal);
            if (sources) sources->push_back(edge);
        }
        if (!is_tautology) result.clauses.close();
        result.clauses.items.resize(result.clauses.starts.back());
        if (sources) sources->resize(result.edge_count());
    }
    return result;
}

std::vector<Formula> Formula::split_by_size() && {
    DisjointSets components(variable_count);
    for (size_t c = 0; c < clauses.size(); ++c) {
        for (const Literal literal : clauses[c])
            components.join(variable_of(clauses[c][0]), variable_of(literal));
    }
    std::vector<uint32_t> sizes(variable_count, 0);
    for (uint32_t v = 0; v < variable_count; ++v) ++sizes[components.find(v)];
    std::vector<Formula> parts;
    if (std::ranges::count(sizes, variable_count) == 1) {
        parts.push_back(std::move(*this));
        return parts;
    }
    for (size_t c = 0; c < clauses.size(); ++c) {
        const size_t rank = std::bit_width(sizes[components.find(variable_of(clauses[c][0]))]) / 3;
        if (rank >= parts.size()) parts.resize(rank + 1, {variable_count});
        parts[rank].add_clause(clauses[c]);
    }
    std::erase_if(parts, [](const Formula& part) { return part.edge_count() == 0; });
    *this = {};
    return parts;
}

Lists<uint32_t> Formula::occurrences() const {
    return Lists<uint32_t>::grouped(2 * variable_count, [&](const auto& add) {
        for (uint32_t c = 0; c < clauses.size(); ++c) {
            for (const Literal literal : clauses[c]) add(literal, c);
        }
    });
}

}  // namespace cavity::survey
