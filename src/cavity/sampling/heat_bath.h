#pragma once

#include "cavity/sampling/draw_batch.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::sampling {

/// Gibbs sampling of one variable at a time from exp(β S), where the *score* S(x) = Σ_a max(ln ψ_a, floor).
/// The floor turns hard zeros into penalties, which a small β lets a chain cross.
class HeatBath {
  public:
    using Scores = std::array<double, DrawBatch::kCount>;

    /// `tables` must be logarithms, and outlive it.
    explicit HeatBath(const tables::ScaledTables& tables);

    double score(std::span<const State> assignment) const;
    bool is_penalised(std::span<const State> assignment) const;
    /// Draws each variable again, in each member of the batch, and keeps their `scores` up to date.
    void sweep(double beta, RandomStream& random, DrawBatch& batch, Scores& scores) const;

    const tables::ScaledTables& tables;
    Lists<uint32_t> tables_of;  ///< For each variable.
    double floor;
    double sweep_work = 0;  ///< The work of one sweep of a batch.
};

}  // namespace cavity::sampling
