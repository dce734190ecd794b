#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cavity/base/lists.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Measurements of one shape: value = J (x_1, ..., x_arity) + noise. Matrices are row-major. Each of the last
/// three spans holds one item for each measurement, or one that they all share.
struct Measurements {
    size_t arity = 1;
    size_t rows = 1;  ///< The dimension of each measured value.
    std::span<const uint32_t> variables;
    std::span<const double> jacobians;
    std::span<const double> values;
    std::span<const double> covariances;  ///< The noise's covariances, which must be positive definite.
};

/// A batch of measurements, scaled so that their noise is standard normal.
struct WhitenedBatch {
    size_t count = 0, rows = 0, columns = 0;
    /// Each holds an item for each measurement, or one that they all share.
    std::vector<double> jacobians, values;
    /// The sum of ln det(2 pi C) over the measurements, or NaN where it is not known.
    double log_volume = 0;

    const double* jacobian(size_t k) const {
        return &jacobians[jacobians.size() == rows * columns ? 0 : k * rows * columns];
    }
    const double* value(size_t k) const { return &values[values.size() == rows ? 0 : k * rows]; }
};

/// One whitened measurement: the factor exp(-|value - jacobian x|^2 / 2) on the variables of `scope`.
struct WhitenedFactor {
    std::span<const uint32_t> scope;
    size_t rows, columns;
    const double *jacobian, *value;
};

using FactorsOfVariables = Lists<uint32_t>;

/// Vector variables, and Gaussian factors on them in square-root form. The factors' rows together are the
/// matrix J, and the precision matrix is A = J^T J.
class LinearModel {
  public:
    /// The limit on the dimension of a variable, of a factor's whole scope, and of a measured value.
    static constexpr size_t kMostDimensions = 1024;

    // A call that throws changes nothing. Each call that adds factors makes a *batch*, and returns its
    // number.

    /// Adds `count` variables, and returns the index of the first.
    uint32_t add_variables(size_t count, size_t dimension);
    size_t add_measurements(const Measurements& batch);
    size_t add_prior(uint32_t variable, std::span<const double> mean, std::span<const double> covariance);
    /// Adds a factor on n dimensions in information form, as the n rows of [J^T C^-1 J | J^T C^-1 value].
    size_t add_information(std::span<const uint32_t> scope, std::span<const double> information);
    /// Adds measurements that are already whitened. `variables` holds their scopes, one after another.
    size_t add_whitened(std::span<const uint32_t> variables, WhitenedBatch batch);
    /// Gives a batch new numbers. It keeps its variables, so the `arity` and `variables` of `numbers` are
    /// unused.
    void replace_measurements(size_t batch, const Measurements& numbers);

    size_t variable_count() const { return offsets_.size() - 1; }
    size_t factor_count() const { return scopes_.size(); }
    /// The length of x.
    size_t size() const { return offsets_.back(); }
    /// The total number of entries in the variables' own covariance matrices.
    size_t covariance_size() const { return covariance_size_; }
    /// Where a variable's numbers begin in x. The entry after the last is the length of x.
    const std::vector<uint32_t>& offsets() const { return offsets_; }
    size_t dimension(uint32_t variable) const { return offsets_[variable + 1] - offsets_[variable]; }
    /// The total dimension of these variables. Throws unless they exist and are distinct.
    size_t dimension(std::span<const uint32_t> scope) const;
    /// Throws `NotPositiveDefinite`, naming the variable of a row of x.
    [[noreturn]] void fail_as_undetermined(size_t row) const;

    /// A *link* joins a factor to one of its variables. A factor's links are consecutive.
    size_t first_link(size_t factor) const { return scopes_.starts[factor]; }
    std::span<const uint32_t> scope(size_t factor) const { return scopes_[factor]; }
    WhitenedFactor factor(size_t index) const {
        const uint32_t number = batch_of_[index];
        const WhitenedBatch& batch = batches_[number];
        const size_t k = index - first_factors_[number];
        return {scope(index), batch.rows, batch.columns, batch.jacobian(k), batch.value(k)};
    }
    /// Calls `visit(column, row)` for each of a factor's columns, with the row of x that it multiplies.
    void for_each_column(const WhitenedFactor& factor, const auto& visit) const {
        size_t column = 0;
        for (const uint32_t variable : factor.scope) {
            for (size_t row = offsets_[variable]; row < offsets_[variable + 1]; ++row) visit(column++, row);
        }
    }
    FactorsOfVariables factors_of_variables() const;

    /// The factors are numbered through the batches, in this order.
    const std::vector<WhitenedBatch>& batches() const { return batches_; }
    /// The scopes of a batch's factors, one after another.
    std::span<const uint32_t> variables_of(size_t batch) const;
    /// How often `replace_measurements` has changed the model.
    size_t replacements() const { return replacements_; }

  private:
    size_t checked_columns(std::span<const uint32_t> variables, size_t count) const;
    size_t append(std::span<const uint32_t> variables, WhitenedBatch batch);

    std::vector<uint32_t> offsets_ = {0};
    Lists<uint32_t> scopes_;
    Buffer<uint32_t> batch_of_;
    std::vector<WhitenedBatch> batches_;
    std::vector<size_t> first_factors_;
    size_t covariance_size_ = 0, replacements_ = 0;
};

}  // namespace cavity::gaussian
