#include <algorithm>
#include <bit>

#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/glm/dense_kernel.h"
#include "cavity/glm/matrix.h"

namespace cavity::glm {

namespace {

/// Runs `work` on slabs of rows, each with sums of its own, and adds those up in order. The slabs depend on
/// the shape alone, so the rounding does not depend on the threads.
void sum_over_slabs(const DensePass& pass, size_t rows, size_t threads,
                    FunctionRef<void(const DensePass&, RowRange)> work) {
    constexpr size_t kMostSlabs = 16;
    const size_t height = round_up(std::max<size_t>(512, rows / kMostSlabs + 1), kRowGroup);
    const size_t slabs = (rows + height - 1) / height;
    const size_t fields = pass.squares ? 3 : 1;
    const size_t stride = round_up(pass.length, 8);
    Buffer<double> partial(slabs * fields * stride);
    parallel_for(threads, rows, height, [&](size_t begin, size_t end) {
        double* sums = partial.data() + begin / height * fields * stride;
        std::fill_n(sums, fields * stride, 0.0);
        DensePass slab = pass;
        slab.sums = pass.squares ? Fields{sums, sums + stride, sums + 2 * stride} : Fields{sums};
        work(slab, {begin, end});
    });
    double* const totals[] = {pass.sums.mean, pass.sums.between, pass.sums.within};
    for (size_t k = 0; k < fields; ++k) {
        std::copy_n(partial.data() + k * stride, pass.length, totals[k]);
        for (size_t slab = 1; slab < slabs; ++slab) {
            const double* sums = partial.data() + (slab * fields + k) * stride;
            for (size_t i = 0; i < pass.length; ++i) totals[k][i] += sums[i];
        }
    }
}

}  // namespace

void DenseMatrix::multiply(const Product& product, ConstFields in, Fields out) const {
    const bool by_rows = order_ == Order::row_major;
    const size_t lines = by_rows ? rows() : columns();
    const DensePass pass{entries_, is_float_, by_rows ? columns() : rows(), product.squares, in, out,
                         in,       out};
    if (by_rows != product.transposed) {
        parallel_for(product.threads, lines, 256,
                     [&](size_t begin, size_t end) { gather_and_scatter(pass, {begin, end}, {}); });
    } else {
        sum_over_slabs(pass, lines, product.threads,
                       [](const DensePass& slab, RowRange range) { gather_and_scatter(slab, {}, range); });
    }
}

void DenseMatrix::sweep(const Product& product, ConstFields in, Fields middle, RowStep step,
                        Fields out) const {
    if (order_ == Order::column_major) return Matrix::sweep(product, in, middle, step, out);
    // Two blocks must stay in the second-level cache: one being read, and the one before it.
    constexpr size_t kBlockBytes = size_t{128} << 10;
    const size_t row_bytes = columns() * (is_float_ ? sizeof(float) : sizeof(double));
    const size_t block = std::clamp<size_t>(std::bit_floor(kBlockBytes / row_bytes), kRowGroup, 256);
    const DensePass pass{entries_, is_float_, columns(), product.squares, in, middle, middle, out};
    sum_over_slabs(pass, rows(), product.threads, [&](const DensePass& slab, RowRange range) {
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

SparseRows DenseMatrix::entries() const {
    require_memory(24.0 * rows() * columns(), "the matrix's entries");
    SparseRows result;
    for (size_t row = 0; row < rows(); ++row) {
        for (size_t i = 0; i < columns(); ++i) {
            const size_t place = order_ == Order::row_major ? row * columns() + i : i * rows() + row;
            result.add(i, is_float_ ? static_cast<const float*>(entries_)[place]
                                    : static_cast<const double*>(entries_)[place]);
        }
        result.end_row();
    }
    return result;
}

}  // namespace cavity::glm
