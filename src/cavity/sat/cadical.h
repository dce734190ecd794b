#pragma once

#include <memory>
#include <span>

#include "cavity/base/budget.h"

namespace CaDiCaL {
class Solver;
}

namespace cavity::sat {

/// CaDiCaL, silent and interruptible. It keeps what it has learnt from one `solve` to the next.
/// Literals are DIMACS numbers: variables count from 1, and a minus sign negates.
class Cadical {
  public:
    /// An estimate of the solver's memory.
    static double bytes(double variables, double literals) { return 250 * variables + 60 * literals; }

    explicit Cadical(uint64_t seed);
    ~Cadical();

    /// Adds a literal to the open clause, or closes that with 0.
    void add(int32_t literal);
    /// Whether the clauses can all hold. It gives up after so many more conflicts, or when the budget ends.
    std::optional<bool> solve(uint64_t conflicts, Budget& budget);
    /// Reads the solution that was just found. A variable in no clause is false.
    bool is_true(int32_t variable) const;

  private:
    std::unique_ptr<CaDiCaL::Solver> solver_;
};

}  // namespace cavity::sat
