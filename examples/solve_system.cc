// Finds the means and the variances of a Gaussian model with three variables.

#include <cmath>
#include <cstdio>
#include <vector>

#include "cavity/gaussian/solver.h"

int main() {
    namespace gaussian = cavity::gaussian;
    const std::vector<double> a = {4, -1, -1, -1, 3, -1, -1, -1, 3};
    const std::vector<double> b = {1, 0, 2};
    gaussian::SolveOptions options;
    options.variances = gaussian::Variances::exact;
    const gaussian::Solution found = gaussian::solve(gaussian::SymmetricMatrix::from_dense(3, a), b, options);
    for (size_t i = 0; i < 3; ++i) std::printf("mean %f, variance %f\n", found.x[i], found.variances[i]);

    // By Cramer's rule, x[0] is 16/24 and its variance is 8/24.
    const double error = std::hypot(found.x[0] - 2.0 / 3, found.variances[0] - 1.0 / 3);
    return found.converged() && error < 1e-9 ? 0 : 1;
}
