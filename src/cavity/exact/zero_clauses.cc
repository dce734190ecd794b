#include "cavity/exact/zero_clauses.h"

#include <algorithm>
#include <utility>

#include "cavity/base/costs.h"
#include "cavity/base/lists.h"

namespace cavity::exact {

namespace {

constexpr double kFirstConflicts = 64;

}  // namespace

ZeroClauses::ZeroClauses(const FactorGraph& model, const graph::Domains& domains,
                         std::span<const FactorId> factors, double most_bytes, uint64_t seed, Budget& budget)
    : model_(model),
      domains_(domains),
      most_bytes_(most_bytes),
      budget_(budget),
      solver_(seed),
      bases_(model.variable_count(), kUnnumbered),
      is_loaded_(std::ranges::all_of(factors, [&](FactorId factor) { return add(factor); })) {
    for (VariableId variable = 0; is_loaded_ && variable < bases_.size(); ++variable) {
        if (bases_[variable] == kUnnumbered) continue;
        for (State place = 1; place + 1 < domains.count(variable); ++place) {
            for (const int32_t literal : {at_least(variable, place), -at_least(variable, place + 1), 0})
                solver_.add(literal);
        }
    }
}

bool ZeroClauses::add(FactorId factor) {
    const auto scope = model_.scope(factor);
    const PotentialView potential = model_.potential(factor);
    const Scale scale = potential.lossless_scale();
    Lists<State> states;
    std::vector<State> counts, places(scope.size(), 0), assignment(scope.size());
    for (const VariableId variable : scope) {
        for (State state = 0; state < model_.cardinality(variable); ++state) {
            if (domains_.possible(variable)[state] != 0) states.items.push_back(state);
        }
        states.close();
        counts.push_back(domains_.count(variable));
    }
    const size_t last = scope.size() - 1;
    const auto is_zero = [&](State place) {
        assignment[last] = states[last][place];
        return potential.at(assignment, scale) == zero_of(scale);
    };
    do {
        for (size_t slot = 0; slot < last; ++slot) assignment[slot] = states[slot][places[slot]];
        for (State begin = 0, end = 0; begin < counts[last]; begin = ++end) {
            while (end < counts[last] && is_zero(end)) ++end;
            if (end == begin) continue;
            for (size_t slot = 0; slot < last; ++slot)
                add_outside(scope[slot], places[slot], places[slot] + 1);
            add_outside(scope[last], begin, end);
            solver_.add(0);
        }
        budget_.tick(Costs::kEntryRead * counts[last]);
        if (!is_within_limits()) return false;
    } while (next_assignment(std::span(places).first(last), std::span(counts).first(last)));
    return true;
}

int32_t ZeroClauses::at_least(VariableId variable, State place) {
    if (bases_[variable] == kUnnumbered) {
        bases_[variable] = propositions_;
        propositions_ += domains_.count(variable) - 1;
    }
    ++literals_;
    budget_.tick(Costs::kLiteral);
    return bases_[variable] + place;
}

void ZeroClauses::add_outside(VariableId variable, State begin, State end) {
    if (begin > 0) solver_.add(-at_least(variable, begin));
    if (end < domains_.count(variable)) solver_.add(at_least(variable, end));
}

bool ZeroClauses::is_within_limits() {
    return budget_.tick(0) && sat::Cadical::bytes(propositions_, literals_) <= most_bytes_ &&
           propositions_ < 1 << 30;
}

std::optional<bool> ZeroClauses::solve(double most_conflicts) {
    const double work_each = Costs::kConflict + literals_;
    for (double conflicts = kFirstConflicts;
         is_loaded_ && conflicts <= most_conflicts && !budget_.exhausted(); conflicts *= 2) {
        if (!budget_.timed()) conflicts = std::min(conflicts, 1 + budget_.work_left() / work_each);
        if (const auto holds = solver_.solve(static_cast<uint64_t>(conflicts), budget_)) return holds;
        budget_.spend(conflicts * work_each);
    }
    return std::nullopt;
}

void ZeroClauses::read_solution(std::span<State> assignment) const {
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        const auto possible = domains_.possible(variable);
        const bool is_free = bases_[variable] == kUnnumbered;
        if (is_free && possible[assignment[variable]] != 0) continue;
        for (State state = 0, place = 0; state < possible.size(); ++state) {
            if (possible[state] == 0) continue;
            if (place > 0 && (is_free || !solver_.is_true(bases_[variable] + place))) break;
            assignment[variable] = state;
            ++place;
        }
    }
}

}  // namespace cavity::exact
