// The peers of `cavity solve`: Eigen's conjugate gradients, CHOLMOD, and the classical iterations.

#include <cholmod.h>

#include <Eigen/IterativeLinearSolvers>
#include <algorithm>

#include "_gaussian_call.h"

namespace {

using Rows = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;
constexpr int kBothTriangles = Eigen::Lower | Eigen::Upper;  // Eigen's manual names this as the fastest.

Eigen::Map<const Rows> matrix_of(const GaussianCall& call) {
    return {call.size, call.size, call.starts[call.size], call.starts, call.columns, call.values};
}

template <typename Preconditioner>
void run_cg(GaussianCall& call) {
    time_call(call, [&] {
        Eigen::ConjugateGradient<Rows, kBothTriangles, Preconditioner> cg;
        cg.setTolerance(call.tol).setMaxIterations(call.max_iter).compute(matrix_of(call));
        Vector::Map(call.x, call.size) = cg.solve(Vector::Map(call.b, call.size));
        call.iterations = cg.iterations();
    });
}

}  // namespace

GAUSSIAN_EXPORT eigen_cg_diagonal(GaussianCall& call) {
    run_cg<Eigen::DiagonalPreconditioner<double>>(call);
}

GAUSSIAN_EXPORT eigen_cg_cholesky(GaussianCall& call) {
    run_cg<Eigen::IncompleteCholesky<double, Eigen::Lower, Eigen::NaturalOrdering<int>>>(call);
}

GAUSSIAN_EXPORT eigen_cg_ordered_cholesky(GaussianCall& call) {
    run_cg<Eigen::IncompleteCholesky<double>>(call);
}

/// `max_iter` products.
GAUSSIAN_EXPORT eigen_products(GaussianCall& call) {
    auto x = Vector::Map(call.x, call.size);
    time_call(call, [&] {
        for (int k = 0; k < call.max_iter; ++k)
            x.noalias() = matrix_of(call) * Vector::Map(call.b, call.size);
    });
}

GAUSSIAN_EXPORT cholmod(GaussianCall& call) {
    const size_t size = call.size;
    cholmod_sparse a{.nrow = size,
                     .ncol = size,
                     .nzmax = static_cast<size_t>(call.starts[size]),
                     .p = const_cast<int32_t*>(call.starts),
                     .i = const_cast<int32_t*>(call.columns),
                     .x = const_cast<double*>(call.values),
                     .stype = 1,
                     .itype = CHOLMOD_INT,
                     .xtype = CHOLMOD_REAL,
                     .dtype = CHOLMOD_DOUBLE,
                     .sorted = 1,
                     .packed = 1};
    cholmod_dense b{size, 1, size, size, const_cast<double*>(call.b), nullptr, CHOLMOD_REAL, CHOLMOD_DOUBLE};
    cholmod_common common;
    cholmod_start(&common);
    cholmod_factor* factor = nullptr;
    cholmod_dense* x = nullptr;
    time_call(call, [&] {
        factor = cholmod_analyze(&a, &common);
        cholmod_factorize(&a, factor, &common);
        x = cholmod_solve(CHOLMOD_A, factor, &b, &common);
    });
    if (x) std::copy_n(static_cast<const double*>(x->x), size, call.x);
    cholmod_free_dense(&x, &common);
    cholmod_free_factor(&factor, &common);
    cholmod_finish(&common);
}

/// SOR with the weight `parameter`: 1 is Gauss-Seidel, and 0 stands for Jacobi. The residual that a sweep
/// meets on its way tells when to compute the true one.
GAUSSIAN_EXPORT relaxation(GaussianCall& call) {
    time_call(call, [&] {
        const auto a = matrix_of(call);
        const auto b = Vector::Map(call.b, call.size);
        const bool is_jacobi = call.parameter == 0;
        Vector weights(call.size), x = Vector::Zero(call.size), next = x;
        for (int i = 0; i < call.size; ++i) weights[i] = (is_jacobi ? 1 : call.parameter) / a.coeff(i, i);
        const double goal = call.tol * b.norm();
        for (call.iterations = 1; call.iterations < call.max_iter; ++call.iterations) {
            double* out = is_jacobi ? next.data() : x.data();
            double square = 0;
            for (int i = 0; i < call.size; ++i) {
                double r = b[i];
                for (int k = call.starts[i]; k < call.starts[i + 1]; ++k)
                    r -= call.values[k] * x[call.columns[k]];
                out[i] = x[i] + weights[i] * r;
                square += r * r;
            }
            if (is_jacobi) x.swap(next);
            if (!(square < 1e100) || (square <= 4 * goal * goal && (b - a * x).norm() <= goal)) break;
        }
        Vector::Map(call.x, call.size) = x;
    });
}
