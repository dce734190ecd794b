#pragma once

#include <memory>

#include "cavity/base/budget.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/solution.h"

namespace CaDiCaL {
class Solver;
}

namespace cavity::survey {

/// CaDiCaL, silent and interruptible. It keeps what it has learnt from one `solve` to the next.
class CompleteSolver {
  public:
    /// An estimate of the memory that it takes.
    static double bytes(double variables, double edges) { return 250 * variables + 60 * edges; }

    /// Loading stops when the budget ends, and `solve` then answers nothing.
    CompleteSolver(const Formula& formula, uint64_t seed, Budget& budget);
    ~CompleteSolver();

    /// Gives up after so many more conflicts. A solution is left in `values`.
    Status solve(uint64_t conflicts, Values& values);

  private:
    std::unique_ptr<CaDiCaL::Solver> solver_;
    Budget& budget_;
    size_t variable_count_;
    bool is_loaded_ = false;
};

}  // namespace cavity::survey
