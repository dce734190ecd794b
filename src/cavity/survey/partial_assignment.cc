#include "cavity/survey/partial_assignment.h"

#include <algorithm>

namespace cavity::survey {

Remainder remainder_of(const Formula& formula, const Values& values, std::vector<uint32_t>* sources) {
    enum State : uint8_t { kFalse = 0, kFree = 1, kTrue = 2 };
    std::vector<uint8_t> states(2 * formula.variable_count, kFree);
    for (uint32_t v = 0; v < formula.variable_count; ++v) {
        if (values[v] == kUnset) continue;
        states[literal_of(v, values[v] != 0)] = kTrue;
        states[literal_of(v, values[v] == 0)] = kFalse;
    }

    // Whether a literal or a clause stays cannot be predicted, so each is written and then counted or not.
    Remainder result;
    auto& [starts, items] = result.formula.clauses;
    starts.resize(formula.clauses.size() + 2);
    items.resize(formula.edge_count());
    if (sources) sources->resize(formula.edge_count());
    size_t clause_count = 0, edge_count = 0;
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        size_t end = edge_count;
        unsigned seen = 0;
        for (size_t edge = formula.clauses.starts[c]; edge < formula.clauses.starts[c + 1]; ++edge) {
            const Literal literal = formula.clauses.items[edge];
            const unsigned state = states[literal];
            items[end] = literal;
            if (sources) (*sources)[end] = edge;
            end += state & kFree;
            seen |= state;
        }
        const size_t stays = 1 - seen / kTrue;
        starts[clause_count + 1] = end;
        clause_count += stays;
        edge_count += stays * (end - edge_count);
    }
    starts.resize(clause_count + 1);
    items.resize(edge_count);
    if (sources) sources->resize(edge_count);

    std::vector<uint32_t> names(formula.variable_count, kUnset);
    for (const Literal literal : items) names[variable_of(literal)] = 0;
    for (uint32_t v = 0; v < formula.variable_count; ++v) {
        if (names[v] == kUnset) continue;
        names[v] = result.variables.size();
        result.variables.push_back(v);
    }
    for (Literal& literal : items) literal = literal_of(names[variable_of(literal)], !is_negated(literal));
    result.formula.variable_count = result.variables.size();
    return result;
}

PartialAssignment::PartialAssignment(const Formula& formula)
    : formula_(formula),
      occurrences_(formula.occurrences()),
      values_(formula.variable_count, kUnset),
      not_false_(formula.clauses.size()) {
    for (size_t c = 0; c < not_false_.size(); ++c) not_false_[c] = formula.clauses[c].size();
}

bool PartialAssignment::propagate_units() {
    for (uint32_t c = 0; c < not_false_.size(); ++c) {
        if (not_false_[c] <= 1) short_clauses_.push_back(c);
    }
    return enforce_short_clauses();
}

bool PartialAssignment::assign(uint32_t variable, uint32_t value) {
    trail_.clear();
    set(literal_of(variable, value != 0));
    if (enforce_short_clauses()) return true;
    for (const uint32_t undone : trail_) release(undone);
    trail_.clear();
    return false;
}

void PartialAssignment::release(uint32_t variable) {
    for (const uint32_t c : occurrences_[literal_of(variable, values_[variable] == 0)]) ++not_false_[c];
    values_[variable] = kUnset;
}

void PartialAssignment::set(Literal literal) {
    values_[variable_of(literal)] = is_negated(literal) ? 0 : 1;
    trail_.push_back(variable_of(literal));
    for (const uint32_t c : occurrences_[literal ^ 1]) {
        if (--not_false_[c] <= 1) short_clauses_.push_back(c);
    }
}

bool PartialAssignment::enforce_short_clauses() {
    while (!short_clauses_.empty()) {
        const uint32_t clause = short_clauses_.back();
        short_clauses_.pop_back();
        if (not_false_[clause] == 0) {
            short_clauses_.clear();
            return false;
        }
        for (const Literal literal : formula_.clauses[clause]) {
            if (values_[variable_of(literal)] == kUnset) set(literal);
        }
    }
    return true;
}

}  // namespace cavity::survey
