#pragma once

#include <cstddef>

namespace cavity {

/// to[column * to_stride + row] = from[row * from_stride + column].
template <typename T>
void transpose(const T* from, size_t from_stride, size_t rows, size_t columns, T* to, size_t to_stride) {
    if (rows < columns) {  // The longer loop goes inside.
        for (size_t i = 0; i < rows; ++i) {
            for (size_t j = 0; j < columns; ++j) to[j * to_stride + i] = from[i * from_stride + j];
        }
    } else {
        for (size_t j = 0; j < columns; ++j) {
            for (size_t i = 0; i < rows; ++i) to[j * to_stride + i] = from[i * from_stride + j];
        }
    }
}

}  // namespace cavity
