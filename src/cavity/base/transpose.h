#pragma once

#include <cstddef>
#include <cstdint>

namespace cavity {

/// to[column * to_stride + row] = from[row * from_stride + column]. The two must not overlap.
void transpose(const int16_t* from, size_t from_stride, size_t rows, size_t columns, int16_t* to,
               size_t to_stride);
void transpose(const float* from, size_t from_stride, size_t rows, size_t columns, float* to,
               size_t to_stride);

}  // namespace cavity
