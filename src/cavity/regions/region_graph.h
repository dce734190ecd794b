#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/lists.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::regions {

/// Regions in two layers (Heskes, Albers and Kappen, 2003). Each factor lies in one *outer* region, and outer
/// regions must agree on the *inner* regions to which they are linked. The Kikuchi free energy is
///
///     F = Σ_α Σ b_α ln(b_α / ψ_α) + Σ_β c_β Σ b_β ln b_β.
///
/// Every variable is in an outer region, and each region lists its variables in ascending order.
struct RegionGraph {
    Lists<VariableId> outer;
    Lists<FactorId> factors;  ///< The factors that each outer region holds.
    Lists<VariableId> inner;
    Lists<uint32_t> links;  ///< The outer regions of each inner one. A link goes by its place in `items`.
    std::vector<double> counting_numbers;  ///< c_β.
    /// Each inner region joins two outer ones, the earlier first, and they are sorted by that.
    bool is_join_graph = false;
    /// The last so many inner regions are *ports*, through which an outer region hears from beyond the graph.
    size_t ports = 0;

    /// A region for each factor and each variable, which is loopy BP.
    static RegionGraph bethe(const FactorGraph& model);

    /// Kikuchi's cluster variation method: the largest of the `clusters` and of the factors' scopes, with all
    /// their intersections. Throws `LimitError` where they overlap in too many ways.
    static RegionGraph kikuchi(const FactorGraph& model, const Lists<VariableId>& clusters, Budget& budget);

    /// Mini-buckets of at most `most_entries` entries, or a factor's if it has more (Mateescu, Kask, Gogate
    /// and Dechter, 2010). It is the junction tree of the elimination order if that fits.
    static RegionGraph join_graph(const FactorGraph& model, std::span<const VariableId> order,
                                  double most_entries);

    void add_inner(std::span<const VariableId> variables, std::span<const uint32_t> linked, double counting);
    /// Returns its number among the inner regions.
    size_t add_port(VariableId variable, uint32_t holder);
    /// Whether each inner region counts 1 less its links, so that updates are those of plain BP.
    bool is_bethe_like() const;
    /// Whether they are Bethe-like and their links form no cycle, which makes them exact.
    bool is_tree() const;
};

/// The entries of a table on some variables.
double region_entries(const FactorGraph& model, std::span<const VariableId> variables);

}  // namespace cavity::regions
