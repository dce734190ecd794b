#include "cavity/base/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/base/transpose.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

/// A tile has a row for each lane of `D`, and the columns of one square. The last tiles overlap their
/// neighbours.
template <typename D, typename T>
void transpose_tiles(D d, const T* from, size_t from_stride, size_t rows, size_t columns, T* to,
                     size_t to_stride) {
    constexpr size_t kRows = hn::MaxLanes(D()), kSide = kSquareSide<D>;
    for (size_t next_column = 0; next_column < columns; next_column += kSide) {
        for (size_t next_row = 0; next_row < rows; next_row += kRows) {
            const size_t row = std::min(next_row, rows - kRows),
                         column = std::min(next_column, columns - kSide);
            const T* corner = from + row * from_stride + column;
            hn::Vec<D> squares[kSide];
#pragma GCC unroll 8
            for (size_t i = 0; i < kSide; ++i)
                squares[i] =
                    load_square_rows(d, [&](size_t lane) { return corner + (lane + i) * from_stride; });
            transpose_squares(d, squares);
#pragma GCC unroll 8
            for (size_t i = 0; i < kSide; ++i) hn::StoreU(squares[i], d, to + (column + i) * to_stride + row);
        }
    }
}

template <typename T>
void transpose_any(const T* from, size_t from_stride, size_t rows, size_t columns, T* to, size_t to_stride) {
    using Tall = hn::ScalableTag<T>;
    constexpr size_t kSide = kSquareSide<Tall>;
    if (rows < kSide) {  // The longer loop goes inside.
        for (size_t i = 0; i < rows; ++i) {
            for (size_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
        }
    } else if (columns < kSide) {
        for (size_t j = 0; j < columns; ++j) {
            for (size_t i = 0; i < rows; ++i) to[j * to_stride + i] = from[i * from_stride + j];
        }
    } else if (rows < hn::Lanes(Tall())) {
        transpose_tiles(hn::CappedTag<T, kSide>(), from, from_stride, rows, columns, to, to_stride);
    } else {
        transpose_tiles(Tall(), from, from_stride, rows, columns, to, to_stride);
    }
}

}  // namespace

void transpose_int16(const int16_t* from, size_t from_stride, size_t rows, size_t columns, int16_t* to,
                     size_t to_stride) {
    transpose_any(from, from_stride, rows, columns, to, to_stride);
}

void transpose_float(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
                     size_t to_stride) {
    transpose_any(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(transpose_int16);
HWY_EXPORT(transpose_float);

void transpose(const int16_t* from, size_t from_stride, size_t rows, size_t columns, int16_t* to,
               size_t to_stride) {
    HWY_DYNAMIC_DISPATCH(transpose_int16)(from, from_stride, rows, columns, to, to_stride);
}

void transpose(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
               size_t to_stride) {
    HWY_DYNAMIC_DISPATCH(transpose_float)(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace cavity
#endif
