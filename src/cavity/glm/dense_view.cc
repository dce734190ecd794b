#include "cavity/glm/dense_view.h"

#include <algorithm>
#include <bit>

#include "cavity/base/parallel.h"
#include "cavity/glm/dense_kernel.h"

namespace cavity::glm {

namespace {

/// Runs `work` on slabs of rows, each with sums of its own, and adds those up in order. The slabs depend on
/// the shape alone, so the rounding does not depend on the threads.
template <typename Real, typename Work>
void sum_over_slabs(const DensePass<Real>& pass, size_t rows, size_t threads, const Work& work) {
    constexpr size_t kMostSlabs = 16;
    const size_t height = round_up(std::max<size_t>(512, rows / kMostSlabs + 1), kRowGroup);
    const size_t slabs = (rows + height - 1) / height;
    const size_t fields = pass.squares ? 3 : 1;
    const size_t stride = round_up(pass.length, 16);
    Buffer<Real> partial(slabs * fields * stride);
    parallel_for(threads, rows, height, [&](size_t begin, size_t end) {
        Real* sums = partial.data() + begin / height * fields * stride;
        std::fill_n(sums, fields * stride, Real{0});
        DensePass<Real> slab = pass;
        slab.sums = {sums};
        if (pass.squares) slab.sums = {sums, sums + stride, sums + 2 * stride};
        work(slab, RowRange{begin, end});
    });
    for (size_t k = 0; k < fields; ++k) {
        std::copy_n(partial.data() + k * stride, pass.length, pass.sums[k]);
        for (size_t slab = 1; slab < slabs; ++slab) {
            const Real* sums = partial.data() + (slab * fields + k) * stride;
            for (size_t i = 0; i < pass.length; ++i) pass.sums[k][i] += sums[i];
        }
    }
}

}  // namespace

template <typename Real>
void DenseView::multiply(const Product& product, FieldPointers<const Real> in,
                         FieldPointers<Real> out) const {
    const size_t lines = by_rows ? rows : columns;
    const DensePass<Real> pass{entries, is_float, by_rows ? columns : rows, product.squares, in, out,
                               in,      out};
    if (by_rows != product.transposed) {
        parallel_for(product.threads, lines, 256,
                     [&](size_t begin, size_t end) { gather_and_scatter(pass, {begin, end}, {}); });
    } else {
        sum_over_slabs(pass, lines, product.threads, [](const DensePass<Real>& slab, RowRange range) {
            gather_and_scatter(slab, {}, range);
        });
    }
}

template <typename Real>
void DenseView::sweep(const Product& product, FieldPointers<const Real> in, FieldPointers<Real> middle,
                      RowStep step, FieldPointers<Real> out) const {
    const bool is_zero =
        !product.squares && std::all_of(in.mean, in.mean + columns, [](Real x) { return x == 0; });
    if (!by_rows || is_zero || product.has_slow_steps) {
        is_zero ? std::fill(middle.mean, middle.mean + rows, 0) : multiply<Real>(product, in, middle);
        parallel_for(product.threads, rows, 256, step);
        return multiply<Real>({true, product.squares, product.threads}, middle, out);
    }
    const size_t row_bytes = columns * (is_float ? sizeof(float) : sizeof(double));
    const auto rows_in = [&](size_t bytes) {
        return std::clamp<size_t>(std::bit_floor(bytes / row_bytes), kRowGroup, 256);
    };
    const DensePass<Real> pass{entries, is_float, columns, product.squares, in, middle, middle, out};
    // When A fits in the cache there is no memory latency to hide, and reading a block twice is cheap only if
    // it fits in the first-level cache.
    constexpr size_t kFirstLevelBytes = size_t{32} << 10, kLastLevelBytes = size_t{16} << 20;
    if (const size_t block = rows_in(kFirstLevelBytes);
        block > kRowGroup && rows * row_bytes <= kLastLevelBytes) {
        return sum_over_slabs(pass, rows, product.threads, [&](DensePass<Real> slab, RowRange range) {
            slab.rows_ahead = block;
            for (size_t begin = range.begin; begin < range.end; begin += block) {
                const RowRange current{begin, std::min(begin + block, range.end)};
                gather_and_scatter(slab, current, {});
                step(current.begin, current.end);
                gather_and_scatter(slab, {}, current);
            }
        });
    }
    // Two blocks must stay in the second-level cache: one being read, and the one before it.
    const size_t block = rows_in(size_t{128} << 10);
    sum_over_slabs(pass, rows, product.threads, [&](const DensePass<Real>& slab, RowRange range) {
        RowRange previous;
        for (size_t begin = range.begin; begin < range.end; begin += block) {
            const RowRange current{begin, std::min(begin + block, range.end)};
            gather_and_scatter(slab, current, previous);
            step(current.begin, current.end);
            previous = current;
        }
        gather_and_scatter(slab, {}, previous);
    });
}

template void DenseView::multiply(const Product&, ConstFields, Fields) const;
template void DenseView::sweep(const Product&, ConstFields, Fields, RowStep, Fields) const;
template void DenseView::sweep(const Product&, FieldPointers<const float>, FieldPointers<float>, RowStep,
                               FieldPointers<float>) const;

}  // namespace cavity::glm
