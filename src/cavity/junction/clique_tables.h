#pragma once

#include "cavity/junction/clique_tree.h"

namespace cavity::junction {

/// The factors of a clique tree in one scale, but for those of maximised cliques, which are logarithms. Each
/// is in its clique's order of axes and has 1 as its largest entry.
struct CliqueTables {
    struct Place {
        size_t start;
        bool by_case;  ///< Whether the table has the cases as its last axis.
    };

    CliqueTables() = default;
    CliqueTables(const tables::ReducedModel& model, const CliqueTree& tree, Scale wanted, Budget& budget);

    Scale scale = Scale::linear;
    Buffer<double> values;  ///< Laid out by `places` or, if there are none, by `CliqueTree::table_starts`.
    std::vector<Place> places;
    /// In the linear scale, for each clique, a lower bound on the nonzero products of its factors. It is 0 if
    /// one of them has entries too far apart for that scale.
    std::vector<double> least_product;
    double log_constant = 0;  ///< All that was divided out.
};

}  // namespace cavity::junction
