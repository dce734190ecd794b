#pragma once

#include "cavity/sat/cadical.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/solution.h"

namespace cavity::survey {

/// CaDiCaL on a checked formula. It keeps what it has learnt from one `solve` to the next.
class CompleteSolver {
  public:
    /// Loading stops when the budget ends, and `solve` then answers nothing.
    CompleteSolver(const Formula& formula, uint64_t seed, Budget& budget);

    /// Gives up after so many more conflicts. A solution is left in `values`.
    Status solve(uint64_t conflicts, Values& values);

  private:
    sat::Cadical solver_;
    Budget& budget_;
    size_t variable_count_;
    bool is_loaded_ = false;
};

}  // namespace cavity::survey
