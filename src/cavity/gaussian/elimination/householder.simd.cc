// A reflection takes a column x to (a, 0, ..., 0), where a = -sign(x_0) |x|. With v = x - a e_0 it is
//
//     M <- M + v (x^T M - a M_0) / (a v_0),
//
// and one pass over the rows gives both x^T M and |x|^2. The reflections of a panel of columns then reach the
// later columns together, as two matrix products.

#include <algorithm>
#include <cmath>

#include "cavity/base/buffer.h"
#include "cavity/gaussian/elimination/dense.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/gaussian/elimination/householder.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::gaussian::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

using Tag = hn::CappedTag<double, kRowSlack>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());
constexpr size_t kPanel = 2 * kRowSlack;

/// A column whose squared norm is below this counts as zero. The matrix's columns are scaled to about 1.
constexpr double kLeastSquare = 1e-280;

HWY_INLINE void swap_rows(double* one, double* other, size_t count) {
    for (size_t j = 0; j < count; j += kLanes) {
        const Vector kept = hn::LoadU(Tag(), one + j);
        hn::StoreU(hn::LoadU(Tag(), other + j), Tag(), one + j);
        hn::StoreU(kept, Tag(), other + j);
    }
}

/// The reflections I + v v^T weight of one panel, with a column of `vectors` for each v.
struct Reflections {
    double* vectors = nullptr;  ///< `kPanel` columns wide, or null if no columns follow the panel.
    double weights[kPanel];
};

/// Brings the first `kWidth` columns of `m` into echelon form, and returns their rank. It swaps whole rows.
template <size_t kWidth>
HWY_INLINE size_t reduce_panel(const Block& m, Reflections& made) {
    constexpr size_t kVectors = kWidth / kLanes;
    const Tag d;
    size_t rank = 0;
    for (size_t k = 0; k < std::min(kWidth, m.columns) && rank < m.rows; ++k) {
        Vector sums[kVectors];
        for (Vector& sum : sums) sum = hn::Zero(d);
        double square = 0, largest = 0;
        size_t pivot = rank;
        for (size_t i = rank; i < m.rows; ++i) {
            const double* row = m.row(i);
            const double x = row[k];
            if (x == 0) continue;
            square += x * x;
            if (std::abs(x) > largest) largest = std::abs(x), pivot = i;
            for (size_t v = 0; v < kVectors; ++v)
                sums[v] = hn::MulAdd(hn::Set(d, x), hn::LoadU(d, row + v * kLanes), sums[v]);
        }
        if (!(square > kLeastSquare)) {
            for (size_t i = rank; i < m.rows && largest > 0; ++i) m.row(i)[k] = 0;
            continue;
        }
        double* top = m.row(rank);
        const double first = m.row(pivot)[k], a = -std::copysign(std::sqrt(square), first);
        const double weight = 1 / (a * first - square);
        if (pivot != rank) swap_rows(top, m.row(pivot), m.columns);
        if (made.vectors) {
            if (pivot != rank) swap_rows(made.vectors + rank * kPanel, made.vectors + pivot * kPanel, kPanel);
            for (size_t i = rank; i < m.rows; ++i) made.vectors[i * kPanel + rank] = m.row(i)[k];
            made.vectors[rank * kPanel + rank] -= a;
            made.weights[rank] = weight;
        }
        for (size_t v = 0; v < kVectors; ++v) {
            const Vector old = hn::LoadU(d, top + v * kLanes);
            const Vector change = hn::Mul(hn::NegMulAdd(hn::Set(d, a), old, sums[v]), hn::Set(d, weight));
            hn::StoreU(hn::MulAdd(hn::Set(d, first - a), change, old), d, top + v * kLanes);
            // A factor of -1 makes column k exactly zero in the other rows.
            sums[v] = hn::IfThenElse(hn::Eq(hn::Iota(d, v * kLanes), hn::Set(d, k)), hn::Set(d, -1), change);
        }
        for (size_t i = ++rank; i < m.rows; ++i) {
            double* row = m.row(i);
            const double x = row[k];
            if (x == 0) continue;
            for (size_t v = 0; v < kVectors; ++v)
                hn::StoreU(hn::MulAdd(hn::Set(d, x), sums[v], hn::LoadU(d, row + v * kLanes)), d,
                           row + v * kLanes);
        }
    }
    return rank;
}

/// M <- M - V Y, where row j of Y is -weight_j v_j^T (M - the earlier terms of V Y).
void reflect(const Reflections& made, size_t count, Block m, double* scratch, const Crew& crew) {
    const ConstBlock v(made.vectors, m.rows, count, kPanel);
    const Block overlaps(scratch, count, count, kPanel);
    const Block y(scratch + kPanel * kPanel, count, m.columns, round_up(m.columns, kRowSlack));
    subtract_product(overlaps, v.transposed(), v, {.from_zero = true}, crew);
    subtract_product(y, v.transposed(), m, {.from_zero = true}, crew);
    for (size_t j = 0; j < count; ++j) overlaps(j, j) = made.weights[j];
    solve_lower(overlaps, y, crew);
    subtract_product(m, v, y, {}, crew);
}

HWY_NOINLINE size_t triangularise_by_panels(Block matrix, const Crew& crew) {
    Buffer<double> memory(kPanel * (matrix.rows + kPanel + matrix.columns + 2 * kRowSlack));
    double* scratch = memory.data() + kPanel * matrix.rows;
    size_t rank = 0, reached = 0;  // The rows from `reached` on are zero in all the columns so far.
    for (size_t k = 0; k < matrix.columns && rank < matrix.rows; k += kPanel) {
        const size_t left = matrix.columns - k, width = std::min(kPanel, left);
        for (size_t i = reached; i < matrix.rows; ++i) {
            double* row = matrix.row(i) + k;
            if (std::any_of(row, row + width, [](double x) { return x != 0; }))
                swap_rows(row, matrix.row(reached++) + k, left);
        }
        const Block active = matrix.part(rank, k, reached - rank, left);
        Reflections made{left > kPanel ? memory.data() : nullptr};
        std::fill_n(memory.data(), active.rows * kPanel, 0.0);
        const size_t count =
            width > kRowSlack ? reduce_panel<kPanel>(active, made) : reduce_panel<kRowSlack>(active, made);
        if (made.vectors && count > 0) reflect(made, count, active.from(0, kPanel), scratch, crew);
        rank += count;
    }
    return rank;
}

}  // namespace

size_t run_triangularise(Block matrix, const Crew& crew) {
    if (matrix.columns > kPanel) return triangularise_by_panels(matrix, crew);
    Reflections none;
    return matrix.columns > kRowSlack ? reduce_panel<kPanel>(matrix, none)
                                      : reduce_panel<kRowSlack>(matrix, none);
}

}  // namespace cavity::gaussian::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::gaussian {

HWY_EXPORT(run_triangularise);

size_t triangularise(Block matrix, const Crew& crew) {
    return HWY_DYNAMIC_DISPATCH(run_triangularise)(matrix, crew);
}

}  // namespace cavity::gaussian
#endif
