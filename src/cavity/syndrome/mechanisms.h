#pragma once

#include <span>
#include <vector>

#include "cavity/parity/binary_matrix.h"

namespace cavity {

/// A model's mechanisms in its own numbering, which counts its `error` instructions with the loops unrolled,
/// as Stim does. Equal mechanisms share a column.
class Mechanisms {
  public:
    /// Takes each mechanism's column and prior. Throws `InputError` unless each of `column_count` columns has
    /// one.
    Mechanisms(std::vector<uint32_t> columns, std::vector<double> priors, size_t column_count);

    size_t count() const { return columns_.size(); }
    size_t column_count() const { return least_certain_.size(); }
    std::span<const uint32_t> columns() const { return columns_; }
    std::span<const double> priors() const { return priors_; }

    /// The mechanisms that share a column, ascending.
    std::span<const uint32_t> of_column(uint32_t column) const { return members_.column(column); }

    /// The likeliest set of mechanisms whose sum is these columns, ascending. A shot may give the mechanisms
    /// `changed` its `own_priors`.
    Support behind(std::span<const uint32_t> columns, std::span<const uint32_t> changed = {},
                   std::span<const double> own_priors = {}) const;
    /// Priors for the mechanisms that merge into the given ones of the columns. Equal mechanisms cannot be
    /// told apart, so they keep their proportions.
    std::vector<double> share_out(std::span<const double> column_priors) const;

  private:
    std::vector<uint32_t> columns_;
    std::vector<double> priors_;
    BinaryMatrix members_;
    Support least_certain_;  ///< For each column, its mechanism whose prior is nearest to 1/2.
    /// The mechanisms that are likelier than not, adjusted so that they sum to no column.
    Support resting_;
};

}  // namespace cavity
