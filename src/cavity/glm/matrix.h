#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <memory>
#include "cavity/base/function_ref.h"
#include "cavity/glm/fields.h"

namespace cavity::glm {

/// Says how to multiply. `mean` is multiplied by A and, with `squares`, the other two fields by the matrix of
/// A's squared entries.
struct Product {
    bool transposed = false;
    bool squares = false;
    size_t threads = 1;
    /// Set if a `RowStep` is costly to call, so that it should get many rows at once.
    bool has_slow_steps = false;
};

/// Replaces the products in the rows [begin, end) by the messages that go back. Calls may be concurrent.
using RowStep = FunctionRef<void(size_t begin, size_t end)>;

struct DenseView;

/// Compressed rows: row r has the entries from `starts[r]` to `starts[r + 1]`, each column at most once.
struct SparseRows {
    std::vector<size_t> starts = {0};
    std::vector<uint32_t> columns;
    std::vector<double> values;

    void add(size_t column, double value) {
        if (value == 0) return;
        columns.push_back(column);
        values.push_back(value);
    }
    void end_row() { starts.push_back(values.size()); }
    SparseRows transposed(size_t column_count) const;
};

/// The matrix A of a model. Use a `DenseMatrix`, a `SparseMatrix` or an `OperatorMatrix`.
class Matrix {
  public:
    enum class Kind { dense, sparse, products_only };

    Matrix(size_t rows, size_t columns, Kind kind);
    virtual ~Matrix() = default;

    size_t rows() const { return rows_; }
    size_t columns() const { return columns_; }
    Kind kind() const { return kind_; }

    virtual void multiply(const Product& product, ConstFields in, Fields out) const = 0;
    /// Sets `middle` = A `in`, applies `step` to every row, and sets `out` = A^T `middle`.
    virtual void sweep(const Product& product, ConstFields in, Fields middle, RowStep step, Fields out) const;
    virtual void copy_row(size_t row, double* entries) const = 0;
    virtual SparseRows entries() const;
    /// The multiplications in a product, which for an operator are taken to be those of a dense matrix.
    virtual double product_cost() const { return static_cast<double>(rows_) * columns_; }

  private:
    size_t rows_, columns_;
    Kind kind_;
};

/// A view of the caller's float or double entries. In row-major order a sweep reads them from memory once.
class DenseMatrix final : public Matrix {
  public:
    enum class Order { row_major, column_major };

    DenseMatrix(const double* entries, size_t rows, size_t columns, Order order = Order::row_major);
    DenseMatrix(const float* entries, size_t rows, size_t columns, Order order = Order::row_major);

    void multiply(const Product& product, ConstFields in, Fields out) const override;
    void sweep(const Product& product, ConstFields in, Fields middle, RowStep step,
               Fields out) const override;
    void copy_row(size_t row, double* entries) const override;

    const DenseView& view() const { return *view_; }

  private:
    std::shared_ptr<const DenseView> view_;
};

class SparseMatrix final : public Matrix {
  public:
    SparseMatrix(SparseRows rows, size_t columns);

    void multiply(const Product& product, ConstFields in, Fields out) const override;
    void copy_row(size_t row, double* entries) const override;
    SparseRows entries() const override { return by_row_; }
    double product_cost() const override { return by_row_.values.size(); }

  private:
    SparseRows by_row_, by_column_;
};

/// A matrix known by its products alone. They are called on the thread that started the work.
class OperatorMatrix final : public Matrix {
  public:
    using Apply = std::function<void(std::span<const double> in, std::span<double> out)>;

    OperatorMatrix(size_t rows, size_t columns, Apply forward, Apply transposed)
        : Matrix(rows, columns, Kind::products_only),
          forward_(std::move(forward)),
          transposed_(std::move(transposed)) {}

    void multiply(const Product& product, ConstFields in, Fields out) const override;
    void copy_row(size_t row, double* entries) const override;

  private:
    Apply forward_, transposed_;
};

}  // namespace cavity::glm
