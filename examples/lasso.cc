// Recovers a sparse signal of 100 entries from 50 measurements, by the Lasso.

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "cavity/glm/estimate.h"

int main() {
    constexpr size_t kRows = 50, kColumns = 100;
    std::mt19937 random(1);
    std::vector<double> entries(kRows * kColumns), y(kRows);
    for (double& entry : entries) entry = random() % 2 == 0 ? 0.1 : -0.1;
    for (size_t row = 0; row < kRows; ++row) {
        y[row] = 2 * entries[row * kColumns + 3] - entries[row * kColumns + 70];  // x[3] = 2 and x[70] = -1.
    }

    namespace glm = cavity::glm;
    const glm::DenseMatrix a(entries.data(), kRows, kColumns);  // A view of row-major entries.
    glm::EstimateOptions options;
    options.method = glm::Method::gamp;
    const glm::Estimate found =
        glm::estimate(a, y, glm::Loss("square"), glm::Regularizer("l1:0.01"), options);
    std::printf("x[3] = %.2f, x[70] = %.2f\n", found.x[3], found.x[70]);

    const double error = std::hypot(found.x[3] - 2, found.x[70] + 1);
    return found.status == glm::Status::converged && error < 0.05 ? 0 : 1;
}
