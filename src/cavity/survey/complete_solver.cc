#include "cavity/survey/complete_solver.h"

#include <algorithm>
#include <cadical.hpp>
#include <climits>

namespace cavity::survey {

namespace {

/// Stops CaDiCaL when the budget ends. A cancellation is held until it has returned, since it is not written
/// to be unwound.
struct BudgetTerminator final : CaDiCaL::Terminator {
    explicit BudgetTerminator(Budget& watched) : budget(watched) {}

    bool terminate() override {
        try {
            return cancellation || !budget.spend(0);
        } catch (...) {
            cancellation = std::current_exception();
            return true;
        }
    }

    Budget& budget;
    std::exception_ptr cancellation;
};

}  // namespace

// CaDiCaL aborts the process on a call that breaks its contract. So options are set before any clause, every
// literal is in range (`Formula::check`), and only the values of variables that it has met are read.
CompleteSolver::CompleteSolver(const Formula& formula, uint64_t seed, Budget& budget)
    : solver_(std::make_unique<CaDiCaL::Solver>()), budget_(budget), variable_count_(formula.variable_count) {
    // An option that this version lacks is ignored.
    solver_->set("quiet", 1);
    solver_->set("seed", static_cast<int>(seed % 2'000'000'000));
    solver_->set("factor", 0);  // It adds variables, and then wants ours declared by a call that 1.5 lacks.
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        if (c % 4096 == 0 && !budget.spend(0)) return;
        for (const Literal literal : formula.clauses[c]) solver_->add(to_dimacs(literal));
        solver_->add(0);
    }
    is_loaded_ = true;
}

CompleteSolver::~CompleteSolver() = default;

Status CompleteSolver::solve(uint64_t conflicts, Values& values) {
    if (!is_loaded_) return Status::unknown;
    BudgetTerminator terminator(budget_);
    solver_->connect_terminator(&terminator);
    solver_->limit("conflicts", static_cast<int>(std::min<uint64_t>(conflicts, INT_MAX)));
    const int code = solver_->solve();
    solver_->disconnect_terminator();
    if (terminator.cancellation) std::rethrow_exception(terminator.cancellation);
    if (code != 10) return code == 20 ? Status::impossible : Status::unknown;

    values.assign(variable_count_, 0);
    const int met = std::min<size_t>(solver_->vars(), variable_count_);
    for (int number = 1; number <= met; ++number) values[number - 1] = solver_->val(number) > 0 ? 1 : 0;
    return Status::solved;
}

}  // namespace cavity::survey
