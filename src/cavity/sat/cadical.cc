#include "cavity/sat/cadical.h"

#include <algorithm>
#include <cadical.hpp>
#include <climits>

namespace cavity::sat {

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

// CaDiCaL aborts the process on a call that breaks its contract. So options are set before any clause, and
// only the values of variables that it has met are read.
Cadical::Cadical(uint64_t seed) : solver_(std::make_unique<CaDiCaL::Solver>()) {
    // An option that this version lacks is ignored.
    solver_->set("quiet", 1);
    solver_->set("seed", static_cast<int>(seed % 2'000'000'000));
    solver_->set("factor", 0);  // "factor" adds variables, and then needs a call that version 1.5 lacks.
}

Cadical::~Cadical() = default;

void Cadical::add(int32_t literal) {
    solver_->add(literal);
}

std::optional<bool> Cadical::solve(uint64_t conflicts, Budget& budget) {
    BudgetTerminator terminator(budget);
    solver_->connect_terminator(&terminator);
    solver_->limit("conflicts", static_cast<int>(std::min<uint64_t>(conflicts, INT_MAX)));
    const int code = solver_->solve();
    solver_->disconnect_terminator();
    if (terminator.cancellation) std::rethrow_exception(terminator.cancellation);
    return code == 0 ? std::nullopt : std::optional(code == 10);
}

bool Cadical::is_true(int32_t variable) const {
    return variable <= solver_->vars() && solver_->val(variable) > 0;
}

}  // namespace cavity::sat
