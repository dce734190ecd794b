// Solves a formula of three clauses.

#include <array>
#include <cstdio>

#include "cavity/survey/solve.h"

int main() {
    namespace survey = cavity::survey;
    survey::Formula formula;
    formula.add_dimacs_clause(std::array{1, 2});  // x1 or x2
    formula.add_dimacs_clause(std::array{-1, 2});
    formula.add_dimacs_clause(std::array{-1, -2});
    const survey::Solution found = survey::solve_sat(formula);
    if (found.status != survey::Status::solved) return 1;
    std::printf("x1 = %u, x2 = %u\n", found.values[0], found.values[1]);

    return found.values == survey::Values{0, 1} ? 0 : 1;
}
