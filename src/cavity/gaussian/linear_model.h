#pragma once

#include <span>
#include <vector>

#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

/// Measurements of one shape: value = J (x_1, ..., x_arity) + noise. Matrices are row-major. Each of the last
/// three spans holds one item for each measurement, or one that they all share.
struct Measurements {
    size_t arity = 1;
    size_t rows = 1;  ///< The numbers in a value.
    std::span<const uint32_t> variables;
    std::span<const double> jacobians;
    std::span<const double> values;
    std::span<const double> covariances;  ///< Of the noise; positive definite.
};

using FactorsOfVariables = Lists<uint32_t>;

/// Vector variables, and Gaussian factors on them in information form: a factor on n numbers is the n rows of
/// [J^T C^-1 J | J^T C^-1 value].
class LinearModel {
  public:
    static constexpr size_t kMostDimensions = 1024;  ///< Of a variable, of a factor, and of a value.

    /// Returns the first one's index.
    uint32_t add_variables(size_t count, size_t dimension);
    /// Adds all of them, or throws and adds none.
    void add_measurements(const Measurements& batch);
    void add_prior(uint32_t variable, std::span<const double> mean, std::span<const double> covariance);
    /// Restores a factor from its `scope` and `information`.
    void add_information(std::span<const uint32_t> scope, std::span<const double> information);

    size_t variable_count() const { return offsets_.size() - 1; }
    size_t factor_count() const { return scopes_.size(); }
    /// Where a variable's numbers begin in x. The entry after the last is the length of x.
    const std::vector<uint32_t>& offsets() const { return offsets_; }
    size_t dimension(uint32_t variable) const { return offsets_[variable + 1] - offsets_[variable]; }
    /// The numbers in these variables. Throws unless they exist and differ.
    size_t dimension(std::span<const uint32_t> scope) const;
    uint32_t variable_of(size_t row) const;

    /// A *link* joins a factor to one of its variables. A factor's links are consecutive.
    size_t first_link(size_t factor) const { return scopes_.starts[factor]; }
    std::span<const uint32_t> scope(size_t factor) const { return scopes_[factor]; }
    std::span<const double> information(size_t factor) const { return information_[factor]; }
    FactorsOfVariables factors_of_variables() const;

  private:
    std::vector<uint32_t> offsets_ = {0};
    Lists<uint32_t> scopes_;
    Lists<double> information_;
};

/// The sum of the factors. A has an entry, if only a zero, wherever two numbers share a factor.
struct NormalEquations {
    SymmetricMatrix a;
    Buffer<double> b;
};
NormalEquations assemble(const LinearModel& model, const FactorsOfVariables& factors_of);

}  // namespace cavity::gaussian
