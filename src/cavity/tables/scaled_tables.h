#pragma once

#include "cavity/tables/reduced_model.h"

namespace cavity::tables {

struct FactorRange {
    double log_largest;
    double least;  ///< Linear, and relative to the largest.
};

/// Divides an aligned, padded table by its largest entry and brings it to the wanted scale.
FactorRange finish_table(std::span<double> table, Scale scale, Scale wanted);

/// Every table of a reduced model in one scale, in the order of its scope and with 1 as its largest entry.
/// The model must outlive this.
class ScaledTables {
  public:
    /// Only lays the tables out, so that their size can be known first.
    explicit ScaledTables(const ReducedModel& model);
    double bytes() const;

    void write(Scale scale, Budget& budget);

    Scale scale() const { return scale_; }
    const double* values(size_t table) const { return &values_[starts_[copies_[table]]]; }
    size_t entries(size_t table) const;
    /// The least entry that is not zero, as a linear number; 0 if it is too small for that scale.
    double least(size_t table) const { return least_[copies_[table]]; }
    /// The logarithm of the product of all that the tables were divided by.
    double log_constant() const { return log_constant_; }
    /// The logarithm of a table's entry, given a state for each free variable.
    double log_entry(size_t table, std::span<const State> assignment) const;
    /// ln Π_a ψ_a there.
    double log_value(std::span<const State> assignment) const;

    const ReducedModel& model;

  private:
    std::vector<uint32_t> copies_;  ///< Equal tables share a copy. They are numbered as first met.
    std::vector<size_t> starts_{0};
    Scale scale_ = Scale::linear;
    Buffer<double> values_;
    std::vector<double> least_;
    double log_constant_ = 0;
};

}  // namespace cavity::tables
