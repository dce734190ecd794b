#pragma once

#include "cavity/sampling/sampled_model.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::marginal_map {

struct SearchOptions {
    size_t memory_limit;  ///< In bytes, for the search's own tables, and again for each exact value.
    bool tireless;        ///< Whether to use the whole budget, even after the search has stopped gaining.
    uint64_t seed;
    size_t threads;
};

/// Marginal MAP as tables of logarithms over free variables, each of which is either *queried* or *summed*.
/// Barren variables are left out. The model and the evidence must outlive this.
class Problem {
    /// It comes first, since `model` refers to it.
    std::optional<FactorGraph> without_barren_;

  public:
    /// Throws `ImpossibleEvidence`, or `LimitError` where the tables are beyond the memory or the budget.
    Problem(const FactorGraph& model, const Evidence& evidence, std::span<const VariableId> query,
            const SearchOptions& options, Budget& budget);

    size_t size() const { return is_queried.size(); }
    double bytes_left() const { return model.bytes_left() - tables.bytes(); }
    /// An assignment as an `Answer` holds it, from the states of the free variables.
    std::vector<State> assignment(std::span<const State> free_states) const;

    std::span<const VariableId> query;
    sampling::SampledModel model;
    tables::ScaledTables tables;
    std::vector<bool> is_queried;
    std::vector<VariableId> queried, summed;
};

}  // namespace cavity::marginal_map
