#pragma once

#include "cavity/glm/matrix.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

/// Dense float or double entries, with products in the arithmetic `Real`. That is float only on float
/// entries.
struct DenseView {
    template <typename T>
    DenseView(const T* data, size_t row_count, size_t column_count, bool row_major = true)
        : entries(data),
          is_float(sizeof(T) == sizeof(float)),
          rows(row_count),
          columns(column_count),
          by_rows(row_major) {}

    size_t index(size_t row, size_t column) const {
        return by_rows ? row * columns + column : column * rows + row;
    }
    template <typename Visit>
    void visit(const Visit& visit) const {
        is_float ? visit(static_cast<const float*>(entries)) : visit(static_cast<const double*>(entries));
    }

    template <typename Real>
    void multiply(const Product& product, FieldPointers<const Real> in, FieldPointers<Real> out) const;
    /// As `Matrix::sweep`. In row-major order it reads the entries from memory once.
    template <typename Real>
    void sweep(const Product& product, FieldPointers<const Real> in, FieldPointers<Real> middle, RowStep step,
               FieldPointers<Real> out) const;

    const void* entries;
    bool is_float;
    size_t rows, columns;
    bool by_rows;
};

}  // namespace cavity::glm
