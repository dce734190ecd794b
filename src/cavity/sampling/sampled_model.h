#pragma once

#include <cmath>
#include "cavity/base/budget.h"
#include "cavity/base/philox.h"
#include "cavity/sampling/sampler_options.h"
#include "cavity/tables/reduced_model.h"

namespace cavity::sampling {

/// A model with its evidence, as the samplers see it: plain tables over the free variables.
/// The model and the evidence must outlive it.
class SampledModel {
  public:
    /// Throws `ImpossibleEvidence`, or `LimitError` for a factor too large to be a table.
    SampledModel(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options);
    SampledModel(const SampledModel&) = delete;
    SampledModel& operator=(const SampledModel&) = delete;

    size_t size() const { return reduced.cardinalities.size(); }
    /// What the memory limit leaves for a sampler.
    double bytes_left() const;
    /// Throws `LimitError` unless a sampler has that much.
    void require_bytes(double bytes, std::string_view what) const;

    /// Covers the rounding errors of a sum of a logarithm for each table.
    double rounding_at(double log_value) const {
        return 1e-12 * (std::abs(log_value) + reduced.tables.size() + 1);
    }

    /// A row for each of the model's variables, from a number for each state of each free variable.
    RaggedArray expand(std::span<const double> by_state, double certain) const;
    /// The states of the free variables in an assignment of positive weight that agrees with `preferred` as
    /// far as a search that propagates zeros allows, and is otherwise random. Nothing if that search gives
    /// up.
    std::optional<std::vector<State>> find_possible(std::span<const State> preferred, RandomStream& random,
                                                    Budget& budget) const;

    const FactorGraph& model;
    const Evidence& evidence;
    SamplerOptions options;
    std::optional<FactorGraph> decomposed;
    tables::ReducedModel reduced;
    orders::InteractionGraph graph;
    std::vector<size_t> first_state;
};

}  // namespace cavity::sampling
