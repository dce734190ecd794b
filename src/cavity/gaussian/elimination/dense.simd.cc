#include "cavity/gaussian/elimination/dense.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/buffer.h"
#include "cavity/base/float_environment.h"
#include "cavity/base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/gaussian/elimination/dense.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::gaussian::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

using Tag = hn::CappedTag<double, kRowSlack>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());

// A tile of C fills three quarters of the registers: 32 with AVX-512, and 16 with AVX2.
constexpr size_t kTileRows = kLanes == 8 ? 8 : 4, kTileVectors = 3, kTileColumns = kTileVectors * kLanes;
// A tile's rows of A then stay in the first-level cache, and a block of B in the second.
constexpr size_t kBlockDepth = 192, kBlockColumns = 192;
/// Triangles of up to this many rows are solved in registers.
constexpr size_t kLeafRows = 4;

HWY_INLINE void store_first(Vector value, size_t count, double* to) {
    if (count >= kLanes) return hn::StoreU(value, Tag(), to);
    hn::BlendedStore(value, hn::FirstN(Tag(), count), Tag(), to);
}

/// C -= A B, for a C of `kRows` rows and `kVectors` vectors, the last of which may be cut short.
template <size_t kRows, size_t kVectors>
HWY_INLINE void subtract_tile(const Block& c, const ConstBlock& a, const ConstBlock& b, bool from_zero) {
    const Tag d;
    Vector sums[kRows][kVectors];
#pragma GCC unroll 24
    for (size_t n = 0; n < kRows * kVectors; ++n) sums[n / kVectors][n % kVectors] = hn::Zero(d);
    const double *left = a.data, *right = b.data;
    for (size_t k = 0; k < a.columns; ++k, left += a.step, right += b.stride) {
        Vector terms[kVectors];
#pragma GCC unroll 3
        for (size_t v = 0; v < kVectors; ++v) terms[v] = hn::LoadU(d, right + v * kLanes);
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < ptrdiff_t{kRows}; ++i) {
            const Vector weight = hn::Set(d, left[i * a.stride]);
#pragma GCC unroll 3
            for (size_t v = 0; v < kVectors; ++v) sums[i][v] = hn::NegMulAdd(weight, terms[v], sums[i][v]);
        }
    }
    // All loads come before the stores, since a short row's vector overlaps the next row.
    if (!from_zero) {
#pragma GCC unroll 24
        for (size_t n = 0; n < kRows * kVectors; ++n) {
            Vector& sum = sums[n / kVectors][n % kVectors];
            sum = hn::Add(sum, hn::LoadU(d, c.row(n / kVectors) + n % kVectors * kLanes));
        }
    }
#pragma GCC unroll 24
    for (size_t n = 0; n < kRows * kVectors; ++n) {
        const size_t i = n / kVectors, v = n % kVectors;
        store_first(sums[i][v], v + 1 < kVectors ? kLanes : c.columns - v * kLanes, c.row(i) + v * kLanes);
    }
}

/// `subtract_tile` for `kRows` whole rows of C. Successive tiles of B lie `tile_step` numbers apart.
template <size_t kRows>
HWY_NOINLINE void subtract_strip(Block c, ConstBlock a, ConstBlock b, size_t tile_step, bool from_zero) {
    for (; c.columns > kTileColumns; c = c.from(0, kTileColumns), b.data += tile_step)
        subtract_tile<kRows, kTileVectors>(c.part(0, 0, kRows, kTileColumns), a, b, from_zero);
    if (c.columns > 2 * kLanes) return subtract_tile<kRows, 3>(c, a, b, from_zero);
    if (c.columns > kLanes) return subtract_tile<kRows, 2>(c, a, b, from_zero);
    subtract_tile<kRows, 1>(c, a, b, from_zero);
}

/// Does as many of C's first rows as one strip can, and returns how many.
template <size_t kRows = kTileRows>
HWY_INLINE size_t subtract_first_rows(Block c, ConstBlock a, ConstBlock b, size_t tile_step, bool from_zero) {
    if constexpr (kRows > 1) {
        if (c.rows < kRows) return subtract_first_rows<kRows / 2>(c, a, b, tile_step, from_zero);
    }
    subtract_strip<kRows>(c, a, b, tile_step, from_zero);
    return kRows;
}

/// C -= A B for at most `kBlockColumns` of C from `first` on, and `kBlockDepth` rows of B. It packs the
/// operands, so that the kernel reads them in order.
void subtract_packed(Block c, ConstBlock a, ConstBlock b, size_t first, ProductShape shape) {
    const Tag d;
    thread_local Buffer<double> memory(kBlockDepth * (kBlockColumns + kTileRows));
    const size_t width = std::min(kBlockColumns, c.columns - first), depth = b.rows;
    const size_t tile_step = depth * kTileColumns;
    double *packed_a = memory.data(), *packed_b = packed_a + kBlockDepth * kTileRows;
    for (size_t k = 0; k < depth; ++k) {
        for (size_t j = 0; j < width; j += kLanes) {
            double* to = packed_b + j / kTileColumns * tile_step + k * kTileColumns + j % kTileColumns;
            hn::Store(hn::LoadU(d, b.row(k) + first + j), d, to);
        }
    }
    const size_t rows = shape.upper_only ? std::min(c.rows, first + width) : c.rows;
    for (size_t i = 0; i < rows;) {
        ConstBlock left = a.from(i, 0);
        if (a.stride == 1 && rows - i >= kTileRows) {
            for (size_t k = 0; k < depth; ++k)
                hwy::CopyBytes<8 * kTileRows>(&a(i, k), packed_a + k * kTileRows);
            left = {packed_a, kTileRows, depth, 1, kTileRows};
        }
        const size_t tiles_skipped = shape.upper_only && i > first ? (i - first) / kTileColumns : 0;
        const size_t skipped = tiles_skipped * kTileColumns;
        i += subtract_first_rows(c.part(i, first + skipped, rows - i, width - skipped), left,
                                 {packed_b + tiles_skipped * tile_step, depth, width, kTileColumns},
                                 tile_step, shape.from_zero);
    }
}

HWY_NOINLINE void subtract_in_blocks(Block c, ConstBlock a, ConstBlock b, ProductShape shape,
                                     const Crew& crew) {
    constexpr size_t kWorkWorthSharing = 1 << 20;
    const bool is_large = c.rows * c.columns * b.rows >= kWorkWorthSharing;
    const size_t blocks = (c.columns + kBlockColumns - 1) / kBlockColumns;
    const size_t depth = (b.rows - 1) / ((b.rows - 1) / kBlockDepth + 1) + 1;
    parallel_for(is_large ? crew.threads : 1, blocks, 1, [&](size_t block, size_t) HWY_ATTR {
        [[maybe_unused]] const FlushSubnormals flushed;
        // The last columns of a triangle are the longest, so they go first.
        const size_t first = (blocks - 1 - block) * kBlockColumns;
        for (size_t k = 0; k < b.rows; k += depth) {
            if (is_large) crew.poll();
            const size_t count = std::min(depth, b.rows - k);
            subtract_packed(c, a.part(0, k, a.rows, count), b.part(k, 0, count, b.columns), first,
                            {shape.upper_only, shape.from_zero && k == 0});
        }
    });
}

}  // namespace

void run_subtract_product(Block c, ConstBlock a, ConstBlock b, ProductShape shape, const Crew& crew) {
    constexpr size_t kNumbersInFirstCache = 3000;
    if (c.columns == 0) return;
    if (c.rows > kTileRows && b.rows * b.columns > kNumbersInFirstCache)
        return subtract_in_blocks(c, a, b, shape, crew);
    for (size_t i = 0; i < c.rows;) {
        const size_t skipped = shape.upper_only ? i : 0;
        i += subtract_first_rows(c.from(i, skipped), a.from(i, 0), b.from(0, skipped), kTileColumns,
                                 shape.from_zero);
    }
}

namespace {

/// X = L^-1 X, where X has at most `kRows` rows, and L is lower triangular with its diagonal inverted.
template <size_t kRows = kLeafRows>
HWY_INLINE void solve_leaf(const ConstBlock& l, const Block& x) {
    if constexpr (kRows > 1) {
        if (x.rows < kRows) return solve_leaf<kRows - 1>(l, x);
    }
    const Tag d;
    for (size_t j = 0; j < x.columns; j += kLanes) {
        Vector rows[kRows];
#pragma GCC unroll 4
        for (size_t i = 0; i < kRows; ++i) {
            rows[i] = hn::LoadU(d, x.row(i) + j);
#pragma GCC unroll 4
            for (size_t k = 0; k < i; ++k) rows[i] = hn::NegMulAdd(hn::Set(d, l(i, k)), rows[k], rows[i]);
            rows[i] = hn::Mul(rows[i], hn::Set(d, l(i, i)));
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < kRows; ++i) store_first(rows[i], x.columns - j, x.row(i) + j);
    }
}

size_t first_half(size_t rows) {
    return rows > 2 * kTileRows ? round_up(rows / 2, kTileRows) : round_up(rows / 2, kLeafRows);
}

}  // namespace

void run_solve_lower(ConstBlock l, Block x, const Crew& crew) {
    if (x.rows <= kLeafRows) return solve_leaf(l, x);
    const size_t half = first_half(x.rows);
    const Block top = x.part(0, 0, half, x.columns);
    run_solve_lower(l, top, crew);
    run_subtract_product(x.from(half, 0), l.part(half, 0, x.rows - half, half), top, {}, crew);
    run_solve_lower(l.from(half, half), x.from(half, 0), crew);
}

std::optional<size_t> run_cholesky_rows(Block a, const Crew& crew) {
    if (a.rows > kLeafRows) {
        const size_t half = first_half(a.rows);
        const Block top = a.part(0, 0, half, a.columns);
        if (const auto failed = run_cholesky_rows(top, crew)) return failed;
        run_subtract_product(a.from(half, half), top.part(0, half, half, a.rows - half).transposed(),
                             top.from(0, half), {.upper_only = true}, crew);
        const auto failed = run_cholesky_rows(a.from(half, half), crew);
        return failed ? std::optional(half + *failed) : std::nullopt;
    }
    for (size_t k = 0; k < a.rows; ++k) {
        double* row = a.row(k);
        if (!(row[k] > 0)) return k;
        const double inverse = row[k] = 1 / std::sqrt(row[k]);
        for (size_t j = k + 1; j < a.rows; ++j) {
            row[j] *= inverse;
            for (size_t i = k + 1; i <= j; ++i) a.row(i)[j] -= row[i] * row[j];
        }
    }
    solve_leaf(a.transposed(), a.from(0, a.rows));
    return std::nullopt;
}

}  // namespace cavity::gaussian::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::gaussian {

HWY_EXPORT(run_subtract_product);
HWY_EXPORT(run_solve_lower);
HWY_EXPORT(run_cholesky_rows);

void subtract_product(Block c, ConstBlock a, ConstBlock b, ProductShape shape, const Crew& crew) {
    HWY_DYNAMIC_DISPATCH(run_subtract_product)(c, a, b, shape, crew);
}

void solve_lower(ConstBlock l, Block x, const Crew& crew) {
    HWY_DYNAMIC_DISPATCH(run_solve_lower)(l, x, crew);
}

std::optional<size_t> cholesky_rows(Block rows, const Crew& crew) {
    return HWY_DYNAMIC_DISPATCH(run_cholesky_rows)(rows, crew);
}

}  // namespace cavity::gaussian
#endif
