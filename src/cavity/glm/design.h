#pragma once

#include "cavity/glm/matrix.h"
#include "cavity/glm/narrow_sweeper.h"

namespace cavity::glm {

/// The matrix as message passing sees it: checked, measured and, where it has a mean, centred.
///
/// Column means m give A one huge singular value, on which the iteration diverges. So A x is written as
/// (A - 1 m^T) x + u 1, with one more variable, u, and one more row, which demands that m.x - u = 0.
///
/// Unless `per_element`, a squared entry is taken as (its row's weight) x (its column's mean square). That
/// costs what one scalar variance costs, and stays right for rows and columns of unequal norms.
class Design {
  public:
    Design(const Matrix& matrix, bool per_element, size_t threads);

    const Matrix& matrix() const { return matrix_; }
    size_t observations() const { return matrix_.rows(); }
    size_t unknowns() const { return matrix_.columns(); }
    bool centred() const { return !means_.empty(); }
    size_t rows() const { return observations() + centred(); }
    size_t columns() const { return unknowns() + centred(); }
    /// Copies the unknowns' entries from a vector that has one for each column.
    std::vector<double> of_unknowns(std::span<const double> all) const {
        return {all.data(), all.data() + unknowns()};
    }
    /// The mean square of the entries of each column, after centring.
    std::span<const double> column_powers() const { return column_powers_; }
    /// The column's power before `normalise_columns`. For a constant column, the square of its value.
    double column_size(size_t i) const;
    /// `column_size` of every column, with the largest size in place of an empty column's 0.
    std::vector<double> column_sizes() const;
    /// The value that centring subtracts from each column. Empty if the matrix is not centred.
    std::span<const double> means() const { return means_; }
    /// The squared norm of each row, after centring and scaling the columns to equal power. The mean is 1.
    std::span<const double> row_weights() const { return row_weights_; }

    /// Rescales the unknowns so that every column's power is 1/N. Returns the factors that take them back.
    std::span<const double> normalise_columns();
    /// Sets the variable u from the unknowns.
    void complete(Fields variables) const;
    /// See `Product::has_slow_steps`.
    void expect_slow_steps() { has_slow_steps_ = true; }
    /// Switches to float32 sweeps and returns their sweeper. Returns null where they would not pay.
    NarrowSweeper* narrow(bool may_copy);
    /// Returns to float64 sweeps.
    void widen() { narrow_.reset(); }
    /// As `Matrix::sweep`, with all three fields.
    void sweep(ConstFields in, Fields middle, RowStep step, Fields out);
    /// A product with the matrix as it was given.
    void multiply(bool transposed, const double* in, double* out) const;
    SparseRows entries() const;

  private:
    Product product() const { return {false, per_element_, threads_, has_slow_steps_}; }
    void measure_entries(std::vector<double>& means);
    void probe_columns(std::vector<double>& means);
    void weigh_rows();
    std::vector<double> times(bool transposed, const double* vector) const;
    void sweep_unscaled(ConstFields in, Fields middle, RowStep step, Fields out);

    const Matrix& matrix_;
    bool per_element_, has_slow_steps_ = false;
    size_t threads_;
    std::vector<double> means_, scales_, column_powers_, unscaled_powers_, row_weights_;
    FieldArrays scaled_;
    std::optional<NarrowSweeper> narrow_;
};

}  // namespace cavity::glm
