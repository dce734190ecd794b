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

bool has_ragged_rows(const SymmetricMatrix& a) {
    constexpr size_t kLearnableRows = 2000, kLongRow = 8;
    if (a.size() < kLearnableRows || a.edge_count() > kLongRow * a.size()) return false;
    const Buffer<uint32_t>& starts = a.lower().starts;
    size_t changes = 0, adjacent = 0;
    const size_t first = (a.size() - kLearnableRows) / 2 + 1;
    for (size_t i = first; i + 1 < first + kLearnableRows; ++i) {
        changes += starts[i + 1] - starts[i] != starts[i] - starts[i - 1] ? 1 : 0;
        adjacent += a.lower().has_adjacent(i) ? 1 : 0;
    }
    return 2 * changes > kLearnableRows && 2 * adjacent < kLearnableRows;
}

/// Fills `m`, or returns false on a pivot that is not clearly positive. Without `sends`, the pivots are A's
/// diagonal. Each pivot waits for a division in the row before, and all else is done during that wait.
bool sweep_pivots(const SymmetricMatrix& a, bool sends, SweepPreconditioner& m) {
    const uint32_t *starts = a.lower().starts.data(), *columns = a.lower().columns.data();
    const double* values = a.lower().values.data();
    const double share = sends && a.is_dominant() && a.is_attractive() ? kCompensation : 0;
    const double own_share = sends ? 1 - share : 0;
    struct Column {
        double inverse_pivot, shared_sum;
    };
    Buffer<Column> earlier(a.size(), {0, 0});
    if (share > 0) {
        for (size_t e = 0; e < a.edge_count(); ++e) earlier[columns[e]].shared_sum += share * values[e];
    }
    uint32_t count = m.distant.starts[0] = 0;
    double inverse = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        const bool has_adjacent = m.rows.empty() && a.lower().has_adjacent(i);
        const uint32_t begin = starts[i], end = starts[i + 1] - has_adjacent;
        const auto sent = [&](uint32_t e, double inverse_pivot) {
            return values[e] * inverse_pivot * (own_share * values[e] + earlier[columns[e]].shared_sum);
        };
        double pivot = a.diagonal()[i];
        for (uint32_t e = begin; e < end; ++e) pivot -= sent(e, earlier[columns[e]].inverse_pivot);
        if (has_adjacent) pivot -= sent(end, inverse);
        if (sends && !(pivot > 1e-8 * a.diagonal()[i])) return false;
        earlier[i].inverse_pivot = inverse = 1 / pivot;
        const double scale = m.scales[i] = std::sqrt(inverse);
        m.excess[i] = a.diagonal()[i] * inverse - 2;
        m.adjacent[i] = has_adjacent ? values[end] * scale * m.scales[i - 1] : 0;
        for (uint32_t e = begin; e < end; ++e, ++count) {
            if (!m.rows.empty()) m.rows[count] = i;
            m.distant.columns[count] = columns[e];
            m.distant.values[count] = values[e] * scale * m.scales[columns[e]];
        }
        m.distant.starts[i + 1] = count;
    }
    m.adjacent.back() = 0;
    return true;
}

}  // namespace

SweepPreconditioner::SweepPreconditioner(const SymmetricMatrix& a)
    : scales(a.size()),
      excess(a.size()),
      adjacent(a.size() + 1),
      distant{Buffer<uint32_t>(a.size() + 1), Buffer<uint32_t>(a.edge_count()),
              Buffer<double>(a.edge_count())},
      rows(has_ragged_rows(a) ? a.edge_count() : 0) {
    if (!sweep_pivots(a, true, *this)) sweep_pivots(a, false, *this);  // Symmetric Gauss-Seidel.
}

ConjugateGradients::ConjugateGradients(const SweepPreconditioner& preconditioner) : m_(preconditioner) {
    // One block gets huge pages sooner. The gaps keep the vectors from falling on the same cache sets.
    const size_t size = m_.scales.size(), stride = round_up(size, 512) + 88;
    memory_.resize(5 * stride);
    size_t place = 0;
    for (std::span<double>* vector : {&d_, &r_, &p_, &t_, &u_}) *vector = {&memory_[stride * place++], size};
}

void ConjugateGradients::restart(std::span<const double> r) {
    for (const std::span<double> vector : {d_, p_, t_}) std::ranges::fill(vector, 0);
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

double ConjugateGradients::sweep_entries_backward() {
    const uint32_t *rows = m_.rows.data(), *columns = m_.distant.columns.data();
    const double *values = m_.distant.values.data(), momentum = momentum_;
    double *p = p_.data(), *t = t_.data();
    for (size_t i = 0; i < r_.size(); ++i) t[i] = p[i] = r_[i] + momentum * p[i];
    for (size_t e = m_.rows.size(); e-- > 0;) t[columns[e]] -= values[e] * t[rows[e]];
    double curvature = 0;
    for (size_t i = 0; i < r_.size(); ++i) {
        u_[i] = p[i] + m_.excess[i] * t[i];
        curvature += t[i] * (p[i] + u_[i]);
    }
    return curvature;
}

double ConjugateGradients::sweep_entries_forward(double length) {
    const uint32_t *rows = m_.rows.data(), *columns = m_.distant.columns.data();
    const double* values = m_.distant.values.data();
    double* u = u_.data();
    for (size_t e = 0; e < m_.rows.size(); ++e) u[rows[e]] -= values[e] * u[columns[e]];
    double square = 0;
    for (size_t i = 0; i < r_.size(); ++i) {
        const double rest = r_[i] -= length * (t_[i] + u[i]);
        square += rest * rest;
        d_[i] += length * t_[i];
    }
    return square;
}

double ConjugateGradients::step() {
    [[maybe_unused]] const FlushSubnormals flushed;
    const double curvature = m_.rows.empty() ? sweep_backward() : sweep_entries_backward();
    if (!(curvature > 0 && std::isfinite(curvature))) {
        double size = 0;
        for (size_t i = 0; i < t_.size(); ++i) size += (m_.excess[i] + 2) * t_[i] * t_[i];
        if (!(curvature < -1e-10 * size)) return NAN;
        throw NotPositiveDefinite("the matrix is not positive definite: it has a negative eigenvalue", {});
    }
    const double length = square_ / curvature;
    const double square = m_.rows.empty() ? sweep_forward(length) : sweep_entries_forward(length);
    momentum_ = square / square_;
    square_ = square;
    return std::isfinite(square) ? std::sqrt(square / first_square_) : NAN;
}

void ConjugateGradients::write_correction(std::span<double> d) const {
    for (size_t i = 0; i < d.size(); ++i) d[i] = unit_ * d_[i] * m_.scales[i];
}

}  // namespace cavity::gaussian
