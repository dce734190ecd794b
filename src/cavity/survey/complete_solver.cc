#include "cavity/survey/complete_solver.h"

namespace cavity::survey {

CompleteSolver::CompleteSolver(const Formula& formula, uint64_t seed, Budget& budget)
    : solver_(seed), budget_(budget), variable_count_(formula.variable_count) {
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        if (c % 4096 == 0 && !budget.spend(0)) return;
        for (const Literal literal : formula.clauses[c]) solver_.add(to_dimacs(literal));
        solver_.add(0);
    }
    is_loaded_ = true;
}

Status CompleteSolver::solve(uint64_t conflicts, Values& values) {
    const std::optional<bool> holds = is_loaded_ ? solver_.solve(conflicts, budget_) : std::nullopt;
    if (!holds) return Status::unknown;
    if (!*holds) return Status::impossible;
    values.resize(variable_count_);
    for (uint32_t v = 0; v < variable_count_; ++v)
        values[v] = solver_.is_true(to_dimacs(literal_of(v, true))) ? 1 : 0;
    return Status::solved;
}

}  // namespace cavity::survey
