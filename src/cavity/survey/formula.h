#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cavity/base/lists.h"

namespace cavity::survey {

/// 2v says that variable v is true and 2v + 1 that it is false, so `literal ^ 1` negates. Variables count
/// from 0.
using Literal = uint32_t;

constexpr uint32_t variable_of(Literal literal) {
    return literal >> 1;
}
constexpr bool is_negated(Literal literal) {
    return (literal & 1) != 0;
}
constexpr Literal literal_of(uint32_t variable, bool value) {
    return 2 * variable + (value ? 0 : 1);
}
/// DIMACS counts variables from 1 and negates with a minus sign.
constexpr Literal from_dimacs(int32_t number) {
    return literal_of((number < 0 ? -number : number) - 1, number > 0);
}
constexpr int32_t to_dimacs(Literal literal) {
    const auto number = static_cast<int32_t>(variable_of(literal) + 1);
    return is_negated(literal) ? -number : number;
}

/// A conjunction of clauses, as it was written. An *edge* is a place in `clauses.items`.
struct Formula {
    size_t variable_count = 0;
    Lists<Literal> clauses;

    size_t edge_count() const { return clauses.items.size(); }
    void add_clause(std::span<const Literal> literals);
    /// Takes DIMACS numbers, and raises `variable_count` to cover them.
    void add_dimacs_clause(std::span<const int32_t> numbers);

    /// Throws `InputError` for a literal out of range or a size past the limits.
    void check() const;
    /// `values` has a 0 or a 1 for each variable.
    bool is_satisfied_by(std::span<const uint8_t> values) const;
    /// Returns a copy without tautologies and repeated literals. `sources` receives the edge that each new
    /// edge came from.
    Formula normalised(std::vector<uint32_t>* sources = nullptr) const;
    /// Splits the clauses, none of which may be empty, by the size of their connected component. Small
    /// components come first, and those within a factor of about 8 share a formula. Variables keep their
    /// numbers.
    std::vector<Formula> split_by_size() &&;
    /// For each literal, the clauses that hold it.
    Lists<uint32_t> occurrences() const;
};

}  // namespace cavity::survey
