#include "cavity/glm/newton_system.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/limits.h"
#include "cavity/glm/dense_view.h"

namespace cavity::glm {

namespace {

/// Scales to unit length, and returns the length before.
double normalise(Buffer<double>& vector) {
    const double length = norm(vector), scale = length > 0 ? 1 / length : 0;
    for (double& entry : vector) entry *= scale;
    return length;
}

/// How many of LSQR's vectors to keep: all that it can need if they fit in 128 MiB, and else 16 MiB of them.
size_t basis_size(size_t m, size_t n) {
    const size_t all = std::min(n, m + 1);
    return all * n <= size_t{1} << 24 ? all : (size_t{1} << 21) / n;
}

}  // namespace

NewtonSystem::NewtonSystem(const Terms& terms, Design& design) : terms_(terms), design_(design) {
    if (is_small(terms.matrix())) factor_.emplace(terms.matrix());
}

bool NewtonSystem::solve(std::span<const double> weights, std::span<const double> slopes, double accuracy,
                         Buffer<double>& step) {
    const Matrix& matrix = terms_.matrix();
    if (!factor_) {
        const bool may_factorise =
            matrix.kind() != Matrix::Kind::products_only && terms_.n <= NormalFactor::kMostColumns;
        const double steps_in_a_factor =
            NormalFactor::cost(matrix) / (matrix.product_cost() + 10.0 * terms_.size());
        const size_t most_steps = 4 * terms_.n + 100;
        const Outcome outcome =
            iterate(weights, slopes, accuracy,
                    may_factorise ? std::min<size_t>(steps_in_a_factor, most_steps) : most_steps, step);
        if (outcome != Outcome::unfinished || !may_factorise) return outcome == Outcome::exact;
        basis_ = {};
        factor_.emplace(matrix);
    }
    step = terms_.multiply_transposed(slopes);
    factor_->solve(weights, step, [&] { terms_.nodes().poll(); });
    for (double& entry : step) entry = -entry;
    return true;
}

/// Returns the inverse norms of the weighted columns, almost wholly centred. The means give one large
/// singular value, which costs LSQR only one step, but they would dominate the norms.
Buffer<double> NewtonSystem::scale_columns(std::span<const double> weights) {
    const size_t m = terms_.m, n = terms_.n;
    FieldArrays zeros(design_.columns()), rows(design_.rows()), sums(design_.columns());
    const auto put_weights = [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row)
            rows.within[row] = row < m ? weights[row] : total(weights.first(m)) / n;
    };
    design_.sweep(zeros.at(), rows.at(), put_weights, sums.at());
    Buffer<double> scales(n);
    for (size_t i = 0; i < n; ++i) {
        const double square = std::max(sums.within[i], 0.0) + weights[m + i];
        scales[i] = square > 0 ? 1 / std::sqrt(square) : 0;
    }
    return scales;
}

/// Without this, rounding makes the iteration find the same directions again, and on an ill-conditioned
/// system take many times N steps. A second pass is needed where the first removed most of the vector.
void NewtonSystem::orthogonalise(Buffer<double>& vector) const {
    const size_t n = vector.size(), kept = basis_.size() / n;
    Buffer<double> overlaps(kept), projection(n);
    for (size_t pass = 0; pass < 2 && kept > 0; ++pass) {
        DenseView(basis_.data(), kept, n)
            .sweep<double>({.threads = terms_.nodes().threads}, {vector.data()}, {overlaps.data()},
                           [](size_t, size_t) {}, {projection.data()});
        for (size_t i = 0; i < n; ++i) vector[i] -= projection[i];
        if (norm(overlaps) < norm(vector)) break;
    }
}

/// Minimises |B s - b| for B = sqrt(weights) K scales and b = -slopes / sqrt(weights), in the paper's
/// notation.
NewtonSystem::Outcome NewtonSystem::iterate(std::span<const double> weights, std::span<const double> slopes,
                                            double accuracy, size_t most_steps, Buffer<double>& step) {
    const size_t m = terms_.m, n = terms_.n, most_kept = std::min(basis_size(m, n), most_steps);
    require_memory(sizeof(double) * most_kept * n, "the basis of LSQR");
    basis_.clear();
    basis_.reserve(most_kept * n);
    const Buffer<double> scales = scale_columns(weights);
    Buffer<double> roots(m + n), u(m + n), v(n, 0.0), w(n, 0.0), in(n), rows(m), sums(n);
    for (size_t k = 0; k < m + n; ++k) {
        roots[k] = std::sqrt(weights[k]);
        u[k] = roots[k] > 0 ? slopes[k] / roots[k] : 0;
    }
    double alpha = 1, beta = 0;
    // In one sweep of A: beta u = B v - alpha u, and alpha v = B^T u - beta v.
    const auto bidiagonalise = [&] {
        const auto update_rows = [&](size_t begin, size_t end) {
            terms_.nodes().poll();
            for (size_t row = begin; row < end; ++row) {
                u[row] = roots[row] * rows[row] - alpha * u[row];
                rows[row] = roots[row] * u[row];
            }
        };
        for (size_t i = 0; i < n; ++i) {
            in[i] = scales[i] * v[i];
            u[m + i] = roots[m + i] * in[i] - alpha * u[m + i];
        }
        terms_.matrix().sweep({.threads = terms_.nodes().threads}, {in.data()}, {rows.data()}, update_rows,
                              {sums.data()});
        beta = normalise(u);
        for (size_t i = 0; i < n; ++i)
            v[i] = beta > 0 ? scales[i] * (sums[i] / beta + roots[m + i] * u[m + i]) - beta * v[i] : 0;
        orthogonalise(v);
        alpha = normalise(v);
        if (basis_.size() < most_kept * n) basis_.insert(basis_.end(), v.begin(), v.end());
    };
    const auto rounding = [&] { return kEpsilon * (30 + 3 * std::sqrt(n)) * matrix_norm_; };

    step.assign(n, 0.0);
    bidiagonalise();
    if (alpha <= 3 * rounding()) return Outcome::exact;
    const double first_residual = beta, first_gradient = alpha * beta;
    double phi_bar = beta, rho_bar = alpha, theta_over_rho = 0;
    for (size_t k = 0; k < most_steps; ++k) {
        for (size_t i = 0; i < n; ++i) w[i] = v[i] - theta_over_rho * w[i];
        bidiagonalise();
        matrix_norm_ = std::max({matrix_norm_, alpha, beta});
        const double rho = std::hypot(rho_bar, beta), cosine = rho_bar / rho, sine = beta / rho;
        for (size_t i = 0; i < n; ++i) step[i] += cosine * phi_bar / rho * scales[i] * w[i];
        theta_over_rho = sine * alpha / rho;
        rho_bar = -cosine * alpha;
        phi_bar *= sine;  // The residual is now phi_bar, and the gradient phi_bar rho_bar.
        if (std::abs(rho_bar) <= rounding() || phi_bar <= 1e-12 * first_residual) return Outcome::exact;
        if (phi_bar * std::abs(rho_bar) <= accuracy * first_gradient) return Outcome::accurate;
    }
    return Outcome::unfinished;
}

}  // namespace cavity::glm
