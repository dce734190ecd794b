#include "cavity/sampling/zero_propagation.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"

namespace cavity::sampling {

namespace {

constexpr std::string_view kWritingClauses = "writing the hard zeros as clauses";

std::vector<sat::Literal> number_literals(std::span<const State> cardinalities) {
    std::vector<sat::Literal> firsts{0};
    for (const State states : cardinalities) firsts.push_back(firsts.back() + (states == 2 ? 2 : 2 * states));
    return firsts;
}

}  // namespace

ZeroPropagation::ZeroPropagation(const tables::ScaledTables& tables, double most_bytes, Budget& budget)
    : first_literals_(number_literals(tables.model.cardinalities)),
      meanings_(first_literals_.back(), {kNoVariable, kOpen}),
      clauses_(first_literals_.back() / 2),
      states_(tables.model.cardinalities.size()),
      most_bytes_(most_bytes) {
    for (VariableId variable = 0; variable < states_.size(); ++variable) {
        const State states = tables.model.cardinalities[variable];
        for (State state = 0; state < states; ++state)
            meanings_[literal_of(variable, state)] = {variable, state};
        if (states > 2) add_one_state_of(variable, states, budget);
    }
    for (size_t table = 0; table < tables.model.tables.size(); ++table) add_zeros_of(tables, table, budget);
    restart();
}

void ZeroPropagation::add_clause(std::span<const sat::Literal> clause, Budget& budget) {
    literals_ += clause.size();
    if (bytes() > most_bytes_) fail<LimitError>("the clauses of the hard zeros pass the memory limit");
    budget.require(Costs::kLiteral * clause.size(), kWritingClauses);
    clauses_.add_clause(clause);
}

void ZeroPropagation::add_one_state_of(VariableId variable, State states, Budget& budget) {
    std::vector<sat::Literal> some_state;
    for (State state = 0; state < states; ++state) {
        const sat::Literal literal = literal_of(variable, state);
        for (const sat::Literal other : some_state)
            add_clause(std::array{sat::negation(literal), sat::negation(other)}, budget);
        some_state.push_back(literal);
    }
    add_clause(some_state, budget);
}

// Each zero grows into a box of zeros along every axis that allows it, and the clause leaves those axes out.
// So an OR of k inputs gives its k + 1 short clauses, and not 2^k long ones that would propagate nothing.
void ZeroPropagation::add_zeros_of(const tables::ScaledTables& tables, size_t table, Budget& budget) {
    const std::span values(tables.values(table), tables.entries(table));
    std::vector<bool> is_covered(values.size());
    std::vector<size_t> box;
    std::vector<sat::Literal> clause;
    for (size_t entry = 0; entry < values.size(); ++entry) {
        if (values[entry] > kLogZero || is_covered[entry]) continue;
        box.assign(1, entry);
        clause.clear();
        size_t stride = values.size();
        for (const VariableId variable : tables.model.scopes[table]) {
            const State states = tables.model.cardinalities[variable];
            stride /= states;
            const State own = entry / stride % states;
            const size_t size = box.size();
            for (size_t i = 0; i < size * states && values[box.back()] == kLogZero; ++i) {
                if (i / size != own) box.push_back(box[i % size] + i / size * stride - own * stride);
            }
            budget.require(Costs::kTableEntry * box.size(), kWritingClauses);
            if (values[box.back()] == kLogZero) continue;
            box.resize(size);
            clause.push_back(sat::negation(literal_of(variable, own)));
        }
        for (const size_t covered : box) is_covered[covered] = true;
        add_clause(clause, budget);
    }
}

void ZeroPropagation::read_trail(size_t from) {
    if (from == 0) std::ranges::fill(states_, kOpen);
    for (const sat::Literal literal : clauses_.trail().subspan(from)) {
        if (const auto [variable, state] = meanings_[literal]; state != kOpen) states_[variable] = state;
    }
}

bool ZeroPropagation::choose(VariableId variable, State state) {
    const size_t known = clauses_.trail().size();
    const bool holds = clauses_.decide(literal_of(variable, state));
    read_trail(holds ? known : 0);
    return holds;
}

void ZeroPropagation::restart() {
    clauses_.restart();
    read_trail(0);
}

uint64_t ZeroPropagation::dead_ends_of(VariableId variable) const {
    uint64_t count = 0;
    for (sat::Literal literal = first_literals_[variable]; literal < first_literals_[variable + 1];
         literal += 2)
        count += clauses_.conflicts_of(literal / 2);
    return count;
}

}  // namespace cavity::sampling
