#pragma once

#include <algorithm>
#include <bit>

#include "cavity/tables/contraction.h"
#include "cavity/tables/reduced_model.h"

namespace cavity::junction {

/// The structure of a junction tree (Lauritzen and Spiegelhalter, 1988), which holds no numbers.
///
/// Every list of variables here is in elimination order. So a clique starts with its *own* variables, which
/// are summed out there, the rest are its separator, and each table on a part of it is a mask of its axes.
struct CliqueTree {
    static constexpr uint32_t kRoot = ~uint32_t{0};

    struct Clique {
        uint32_t parent;  ///< Comes later in `cliques`.
        uint32_t own;
        tables::AxisMask axes_in_parent;
        size_t separator_size;
        double work;  ///< The work of one pass here, as `contraction_work` counts it.
    };
    /// One of the reduced model's scopes, in the clique that covers it.
    struct Member {
        uint32_t scope;
        /// A factor's table. Factors with equal entries in equal order share one, and tables are numbered in
        /// the order of their first use.
        uint32_t table;
        tables::AxisMask axes;
    };

    /// With `merge`, the cliques are maximal, which saves memory. Without, each has one variable of its own,
    /// which makes it cheap to read assignments back.
    ///
    /// For marginal MAP, the last `maximised` variables of the order are maximised over. They are never
    /// merged.
    CliqueTree(const tables::ReducedModel& model, const orders::InteractionGraph& graph,
               std::span<const VariableId> order, bool merge, size_t maximised = 0);

    /// Finds which factors share a table. Only this depends on the values, so after it the tree serves any
    /// model with the same cardinalities and scopes.
    void number_tables(const tables::ReducedModel& model);

    size_t size() const { return cliques.size(); }
    bool is_maximised(size_t clique) const { return clique + maximised >= size(); }
    /// A maximum is taken in logarithms, whatever the scale of the sums.
    Scale scale_at(size_t clique, Scale of_sums) const { return is_maximised(clique) ? Scale::log : of_sums; }
    std::span<const State> shape(size_t clique) const {
        return std::span(extents).subspan(variables.starts[clique], variables[clique].size());
    }
    size_t axis_of(size_t clique, VariableId variable) const {
        return std::ranges::find(variables[clique], variable) - variables[clique].begin();
    }
    /// Which axis a variable is of a table on some of a clique's `axes`.
    size_t place_among(size_t clique, tables::AxisMask axes, VariableId variable) const {
        return std::popcount(axes & (tables::axis_bit(axis_of(clique, variable)) - 1));
    }
    double bytes() const;

    size_t maximised;
    std::vector<Clique> cliques;
    Lists<VariableId> variables;
    std::vector<State> extents;  ///< The cardinality of each of `variables.items`.
    Lists<uint32_t> children;    ///< Those with one separator stand together.
    Lists<Member> factors, regions;
    std::vector<size_t> table_starts{0};  ///< Each table is padded.
    /// Entries times variables, summed over the tables that the reduced model has not yet written out.
    double waiting_states = 0;

  private:
    void count_work();
};

}  // namespace cavity::junction
