#pragma once

// Sweeps a dense matrix in float32 ("narrow"), and still ends with the accuracy of float64 ("wide").
//
// A product is linear, so a narrow sweep multiplies only the change of each vector by A, and adds the result
// to the last product. Its rounding error is then 1e-7 of the changes summed since the last wide sweep. A
// wide sweep is taken whenever that error could be a thousandth of the present change.

#include <array>
#include <cstdint>
#include <optional>

#include "cavity/glm/dense_view.h"

namespace cavity::glm {

class NarrowSweeper {
  public:
    /// Whether narrow sweeps would gain anything, and float32 has the range for these columns.
    static bool suits(const DenseView& matrix, std::span<const double> column_powers);

    /// With `may_copy`, a small matrix that is not float32 in row-major order is soon copied into that form.
    NarrowSweeper(const DenseView& matrix, const Product& product, bool may_copy);

    /// As `Matrix::sweep`. Columns that it leaves out keep their last sums.
    void sweep(ConstFields in, Fields middle, RowStep step, Fields out);

    /// Sets `out` to A^T diag(`weights`) A `in`, in float32 alone, at least in the columns where `in` is not
    /// zero. Returns false if that needs a copy of those columns which would be too large.
    bool multiply_normal(std::span<const double> weights, std::span<const double> in, double* out);

    /// Does not wait to see whether the run lasts long enough to repay a copy.
    void expect_many_sweeps() { sweeps_for_a_copy_ = 0; }
    /// The most columns for which `keep_only` would pay.
    size_t most_columns() const;
    /// From now on sweeps a copy of these columns alone, until the input of another one changes.
    void keep_only(std::vector<uint32_t> columns);
    bool left_columns_out() const { return left_columns_out_; }
    /// Makes the next sweep take all of A, in float64.
    void refresh() { is_stale_ = true; }

  private:
    size_t copy_budget() const;
    void use(const DenseView& narrow, std::vector<uint32_t> columns);
    bool moves_other_columns(ConstFields in) const;
    void sweep_wide(ConstFields in, Fields middle, RowStep step, Fields out);
    void sweep_narrow(ConstFields in, Fields middle, RowStep step, Fields out);

    DenseView matrix_;
    Product product_;
    size_t fields_;
    bool may_copy_;
    std::optional<DenseView> narrow_;
    std::vector<uint32_t> columns_;  ///< The column of `matrix_` for each column of `narrow_`.
    Buffer<float> copy_;
    size_t wide_sweeps_ = 0;
    size_t sweeps_for_a_copy_ = 6;  ///< This many narrow sweeps save about what a copy costs.
    bool is_stale_ = true, left_columns_out_ = false;
    FieldArrays in_, products_, weights_, sums_;  ///< The last sweep's vectors.
    FieldBuffers<float> narrow_in_, narrow_middle_, narrow_out_;
    /// For each field, the steps of its input and of its weights, summed since the last float64 sweep.
    std::array<double, 3> in_travel_{}, weight_travel_{};
};

}  // namespace cavity::glm
