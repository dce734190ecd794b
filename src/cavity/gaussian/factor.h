#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cavity/base/function_ref.h"
#include "cavity/base/progress.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// L's entries below its unit diagonal, by columns, each ascending.
struct FactorColumns {
    const int32_t* starts = nullptr;
    const int32_t* rows = nullptr;
    const double* values = nullptr;
    std::shared_ptr<const void> owner;
};

/// A = L D L^T, with A's rows taken in the order of their elimination.
class Factor {
  public:
    /// Throws `NotPositiveDefinite` unless the pivots show that `a` is.
    Factor(const SymmetricMatrix& a, Buffer<uint32_t> order, FactorColumns columns, Buffer<double> pivots);

    /// The upward pass of BP's precision messages, or nothing if the graph has a cycle. `add_solution` then
    /// makes the two passes of the mean messages, and `invert_selected` the downward pass of the precisions.
    static std::optional<Factor> of_forest(const SymmetricMatrix& a);

    /// Adds the solution of A d = r to x.
    void add_solution(std::span<const double> r, std::span<double> x) const;

    /// Hears of the entries (i, j) of the inverse for j = `column` and each i in `rows`. The first is i = j.
    /// Both are places in `order()`.
    using ColumnVisitor =
        FunctionRef<void(uint32_t column, std::span<const int32_t> rows, std::span<const double> entries)>;
    /// Visits the inverse wherever L or its diagonal has an entry, which includes wherever A has.
    void invert_selected(ColumnVisitor visit, ProgressReporter& reporter) const;
    Buffer<double> variances(ProgressReporter& reporter) const;

    const Buffer<uint32_t>& order() const { return order_; }

  private:
    Buffer<uint32_t> order_;
    FactorColumns columns_;
    Buffer<double> pivots_;
};

/// Storage for the columns of a factor that is not Eigen's.
struct OwnedColumns {
    Buffer<int32_t> starts = {0}, rows;
    Buffer<double> values;

    FactorColumns share() &&;
};

/// The place of each row in `order`.
Buffer<uint32_t> invert_order(std::span<const uint32_t> order);

}  // namespace cavity::gaussian
