#include "cavity/gaussian/conjugate_gradients.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cavity/base/float_environment.h"

namespace cavity::gaussian {

namespace {

/// The messages that lower each pivot.
///
/// BP leaves out the edges that eliminating a node would add between its neighbours. On a dominant,
/// attractive matrix, taking them off the diagonal keeps the pivots positive and makes the preconditioner
/// right on smooth vectors, the slowest ones (Gustafsson's modification). Taking all of them off would make
/// it nearly singular. It helps only where the rows run along a mesh, so edges that span much of the matrix,
/// as in a random graph or at a hub, take no part.
class PivotMessages {
  public:
    explicit PivotMessages(const SymmetricMatrix& a)
        : values_(a.lower().values.data()),
          reach_(a.is_dominant() && a.is_attractive() ? a.size() / 8 : 0),
          shared_sums_(a.size(), 0.0) {
        if (reach_ > 0)
            a.for_each_edge([&](size_t e, size_t i, size_t j) {
                shared_sums_[j] += kCompensation * is_near(i, j) * values_[e];
            });
    }

    /// The message along the edge `e`, from the column j to the row i.
    double sent(size_t e, size_t i, size_t j, double inverse_pivot) const {
        const double value = values_[e];
        return value * inverse_pivot * (value + is_near(i, j) * (shared_sums_[j] - kCompensation * value));
    }

  private:
    static constexpr double kCompensation = 0.98;

    /// Returns 1 or 0 as a multiplier, since a branch would be mispredicted.
    double is_near(size_t i, size_t j) const { return static_cast<int>(i - j <= reach_); }

    const double* values_;
    size_t reach_;
    Buffer<double> shared_sums_;
};

bool is_clearly_positive(double pivot, double diagonal) {
    return pivot > 1e-8 * diagonal;
}

/// Fills `m`, or returns false on a pivot that is not clearly positive. Without `sends`, the pivots are A's
/// diagonal. Each pivot waits for a division in the row before, and all else is done during that wait.
bool sweep_pivots(const SymmetricMatrix& a, bool sends, SweepPreconditioner& m) {
    const uint32_t *starts = a.lower().starts.data(), *columns = a.lower().columns.data();
    const double* values = a.lower().values.data();
    const PivotMessages messages(a);
    Buffer<double> inverses(a.size());
    uint32_t count = m.distant.starts[0] = 0;
    double inverse = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        const bool has_adjacent = a.lower().has_adjacent(i);
        const uint32_t begin = starts[i], end = starts[i + 1] - has_adjacent;
        double pivot = a.diagonal()[i];
        if (sends) {
            for (uint32_t e = begin; e < end; ++e)
                pivot -= messages.sent(e, i, columns[e], inverses[columns[e]]);
            if (has_adjacent) pivot -= messages.sent(end, i, i - 1, inverse);
            if (!is_clearly_positive(pivot, a.diagonal()[i])) return false;
        }
        inverses[i] = inverse = 1 / pivot;
        const double scale = m.scales[i] = std::sqrt(inverse);
        m.excess[i] = a.diagonal()[i] * inverse - 2;
        m.adjacent[i] = has_adjacent ? values[end] * scale * m.scales[i - 1] : 0;
        for (uint32_t e = begin; e < end; ++e, ++count) {
            m.distant.columns[count] = columns[e];
            m.distant.values[count] = values[e] * scale * m.scales[columns[e]];
        }
        m.distant.starts[i + 1] = count;
    }
    m.adjacent.back() = 0;
    return true;
}

/// `sweep_pivots` for a ragged matrix.
bool sweep_pivots_by_entries(const SymmetricMatrix& a, bool sends, SweepPreconditioner& m) {
    const double* values = a.lower().values.data();
    const PivotMessages messages(a);
    Buffer<double>& pivots = m.excess = a.diagonal();
    if (sends)
        a.for_each_edge(
            [&](size_t e, size_t i, size_t j) { pivots[i] -= messages.sent(e, i, j, 1 / pivots[j]); });
    for (size_t i = 0; i < a.size(); ++i) {
        if (sends && !is_clearly_positive(pivots[i], a.diagonal()[i])) return false;
        const double inverse = 1 / pivots[i];
        m.scales[i] = std::sqrt(inverse);
        m.excess[i] = a.diagonal()[i] * inverse - 2;
    }
    a.for_each_edge(
        [&](size_t e, size_t i, size_t j) { m.distant.values[e] = values[e] * m.scales[i] * m.scales[j]; });
    return true;
}

}  // namespace

SweepPreconditioner::SweepPreconditioner(const SymmetricMatrix& matrix)
    : a(matrix), scales(a.size()), excess(a.size()) {
    distant.values.resize(a.edge_count());
    if (!a.is_ragged()) {
        adjacent.resize(a.size() + 1);
        distant.starts.resize(a.size() + 1);
        distant.columns.resize(a.edge_count());
    }
    const auto sweep = a.is_ragged() ? sweep_pivots_by_entries : sweep_pivots;
    if (!sweep(a, true, *this)) sweep(a, false, *this);  // Fall back to symmetric Gauss-Seidel.
}

ConjugateGradients::ConjugateGradients(const SweepPreconditioner& preconditioner) : m_(preconditioner) {
    // One allocation is likelier to get huge pages. The padding puts the vectors on different cache sets.
    const size_t size = m_.scales.size(), stride = round_up(size, 512) + 88;
    memory_.resize(5 * stride);
    size_t place = 0;
    for (std::span<double>* vector : {&d_, &r_, &p_, &t_, &u_}) *vector = {&memory_[stride * place++], size};
}

void ConjugateGradients::restart(std::span<const double> r) {
    for (const std::span<double> vector : {d_, p_, t_}) std::ranges::fill(vector, 0);
    unit_ = scale_to_unit(r, m_.scales, r_);
    const LowerTriangle& distant = m_.distant;
    if (m_.a.is_ragged()) {
        substitute_entries(r_.data());
    } else {
        double last = 0;
        for (size_t i = 0; i < r.size(); ++i) {
            double sum = r_[i];
            for (uint32_t e = distant.starts[i]; e < distant.starts[i + 1]; ++e)
                sum -= distant.values[e] * r_[distant.columns[e]];
            r_[i] = last = sum - m_.adjacent[i] * last;
        }
    }
    first_square_ = square_ = std::transform_reduce(r_.begin(), r_.end(), r_.begin(), 0.0);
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

/// Multiplies by the inverse of I + L.
void ConjugateGradients::substitute_entries(double* vector) const {
    m_.a.for_each_edge([=, values = m_.distant.values.data()](size_t e, size_t i, size_t j) {
        vector[i] -= values[e] * vector[j];
    });
}

double ConjugateGradients::sweep_entries_backward() {
    const uint32_t *rows = m_.a.ragged_rows().data(), *columns = m_.a.lower().columns.data();
    const double *values = m_.distant.values.data(), momentum = momentum_;
    double *p = p_.data(), *t = t_.data();
    for (size_t i = 0; i < r_.size(); ++i) t[i] = p[i] = r_[i] + momentum * p[i];
    for (size_t e = m_.a.edge_count(); e-- > 0;) t[columns[e]] -= values[e] * t[rows[e]];
    double curvature = 0;
    for (size_t i = 0; i < r_.size(); ++i) {
        u_[i] = p[i] + m_.excess[i] * t[i];
        curvature += t[i] * (p[i] + u_[i]);
    }
    return curvature;
}

double ConjugateGradients::sweep_entries_forward(double length) {
    substitute_entries(u_.data());
    double square = 0;
    for (size_t i = 0; i < r_.size(); ++i) {
        const double rest = r_[i] -= length * (t_[i] + u_[i]);
        square += rest * rest;
        d_[i] += length * t_[i];
    }
    return square;
}

double ConjugateGradients::step() {
    [[maybe_unused]] const FlushSubnormals flushed;
    const double curvature = m_.a.is_ragged() ? sweep_entries_backward() : sweep_backward();
    if (!(curvature > 0 && std::isfinite(curvature))) {
        double size = 0;
        for (size_t i = 0; i < t_.size(); ++i) size += (m_.excess[i] + 2) * t_[i] * t_[i];
        if (!(curvature < -1e-10 * size)) return NAN;
        throw NotPositiveDefinite("the matrix is not positive definite: it has a negative eigenvalue", {});
    }
    const double length = square_ / curvature;
    const double square = m_.a.is_ragged() ? sweep_entries_forward(length) : sweep_forward(length);
    momentum_ = square / square_;
    square_ = square;
    return std::isfinite(square) ? std::sqrt(square / first_square_) : NAN;
}

void ConjugateGradients::write_correction(std::span<double> d) const {
    for (size_t i = 0; i < d.size(); ++i) d[i] = unit_ * d_[i] * m_.scales[i];
}

}  // namespace cavity::gaussian
