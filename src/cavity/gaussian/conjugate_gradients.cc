#include "cavity/gaussian/conjugate_gradients.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/float_environment.h"

namespace cavity::gaussian {

namespace {

/// BP leaves out the edges that eliminating a node would add between its neighbours. On a dominant,
/// attractive matrix, taking them off the diagonal keeps the pivots positive and makes the preconditioner
/// right on smooth vectors, the slowest ones (Gustafsson's modification). Taking all of them off would make
/// it nearly singular.
constexpr double kCompensation = 0.98;

/// 1 / P_i, or nothing if a pivot is not clearly positive.
Buffer<double> sweep_inverse_pivots(const SymmetricMatrix& a) {
    const LowerTriangle& lower = a.lower();
    const double share = a.is_dominant() && a.is_attractive() ? kCompensation : 0;
    Buffer<double> inverses(a.size(), 0.0), column_sums(a.size(), 0.0);
    if (share > 0)
        a.for_each_edge([&](size_t e, size_t, size_t j) { column_sums[j] += share * lower.values[e]; });
    for (size_t i = 0; i < a.size(); ++i) {
        double pivot = a.diagonal()[i];
        for (uint32_t e = lower.starts[i]; e < lower.starts[i + 1]; ++e) {
            const uint32_t j = lower.columns[e];
            pivot -= lower.values[e] * inverses[j] * ((1 - share) * lower.values[e] + column_sums[j]);
        }
        if (!(pivot > 1e-8 * a.diagonal()[i])) return {};
        inverses[i] = 1 / pivot;
    }
    return inverses;
}

}  // namespace

SweepPreconditioner::SweepPreconditioner(const SymmetricMatrix& a)
    : scales(sweep_inverse_pivots(a)),
      excess(a.size()),
      adjacent(a.size() + 1),
      distant{Buffer<uint32_t>(a.size() + 1), Buffer<uint32_t>(a.edge_count()),
              Buffer<double>(a.edge_count())} {
    for (double& scale : scales) scale = std::sqrt(scale);
    if (scales.empty()) scales = a.unit_scales();  // Symmetric Gauss-Seidel.
    const LowerTriangle& lower = a.lower();
    uint32_t count = distant.starts[0] = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        excess[i] = a.diagonal()[i] * scales[i] * scales[i] - 2;
        adjacent[i] = 0;
        for (uint32_t e = lower.starts[i], end = lower.starts[i + 1]; e < end; ++e) {
            const uint32_t j = lower.columns[e];
            const double value = lower.values[e] * scales[i] * scales[j];
            if (j + 1 == i) {
                adjacent[i] = value;
            } else {
                distant.columns[count] = j;
                distant.values[count++] = value;
            }
        }
        distant.starts[i + 1] = count;
    }
    adjacent.back() = 0;
}

void ConjugateGradients::restart(std::span<const double> r) {
    for (Buffer<double>* vector : {&d_, &p_, &t_}) vector->assign(r.size(), 0.0);
    r_.resize(r.size());
    u_.resize(r.size());
    unit_ = scale_to_unit(r, m_.scales, r_);
    const LowerTriangle& distant = m_.distant;
    double square = 0, last = 0;
    for (size_t i = 0; i < r.size(); ++i) {
        double sum = r_[i];
        for (uint32_t e = distant.starts[i]; e < distant.starts[i + 1]; ++e)
            sum -= distant.values[e] * r_[distant.columns[e]];
        r_[i] = last = sum - m_.adjacent[i] * last;
        square += last * last;
    }
    first_square_ = square_ = square;
    momentum_ = 0;
}

/// Updates p, and finds t, which is zero on entry. Returns the curvature.
double ConjugateGradients::sweep_backward() {
    const uint32_t *starts = m_.distant.starts.data(), *columns = m_.distant.columns.data();
    const double *values = m_.distant.values.data(), *adjacent = m_.adjacent.data(),
                 *excess = m_.excess.data();
    const double *r = r_.data(), momentum = momentum_;
    double *p = p_.data(), *t = t_.data();
    double curvature = 0, last = 0;
    size_t e = starts[r_.size()];
    for (size_t i = r_.size(); i-- > 0;) {
        const double direction = p[i] = r[i] + momentum * p[i];
        t[i] = last = (direction + t[i]) - adjacent[i + 1] * last;
        curvature += last * (direction + direction + excess[i] * last);
        for (const size_t begin = starts[i]; e > begin; --e) t[columns[e - 1]] -= values[e - 1] * last;
    }
    return curvature;
}

/// Moves d and r by `length`, and clears t. Returns r^T r.
double ConjugateGradients::sweep_forward(double length) {
    const uint32_t *starts = m_.distant.starts.data(), *columns = m_.distant.columns.data();
    const double *values = m_.distant.values.data(), *adjacent = m_.adjacent.data(),
                 *excess = m_.excess.data();
    const double* p = p_.data();
    double *d = d_.data(), *r = r_.data(), *t = t_.data(), *u = u_.data();
    double square = 0, last = 0;
    for (size_t i = 0, e = 0, size = r_.size(); i < size; ++i) {
        const double move = t[i];
        double sum = p[i] + excess[i] * move;
        for (const size_t end = starts[i + 1]; e < end; ++e) sum -= values[e] * u[columns[e]];
        u[i] = last = sum - adjacent[i] * last;
        const double rest = r[i] -= length * (move + last);
        square += rest * rest;
        d[i] += length * move;
        t[i] = 0;
    }
    return square;
}

double ConjugateGradients::step() {
    [[maybe_unused]] const FlushSubnormals flushed;
    const double curvature = sweep_backward();
    if (!(curvature > 0 && std::isfinite(curvature))) {
        double size = 0;
        for (size_t i = 0; i < t_.size(); ++i) size += (m_.excess[i] + 2) * t_[i] * t_[i];
        if (!(curvature < -1e-10 * size)) return NAN;
        throw NotPositiveDefinite("the matrix is not positive definite: it has a negative eigenvalue", {});
    }
    const double square = sweep_forward(square_ / curvature);
    momentum_ = square / square_;
    square_ = square;
    return std::isfinite(square) ? std::sqrt(square / first_square_) : NAN;
}

void ConjugateGradients::write_correction(std::span<double> d) const {
    for (size_t i = 0; i < d.size(); ++i) d[i] = unit_ * d_[i] * m_.scales[i];
}

}  // namespace cavity::gaussian
