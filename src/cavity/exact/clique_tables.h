#pragma once

#include "cavity/exact/clique_tree.h"

namespace cavity {

/// The factors of a clique tree in one scale, each in its clique's order of axes and with 1 as its largest
/// entry.
struct CliqueTables {
    CliqueTables(const ReducedModel& model, const CliqueTree& tree, Scale wanted, WorkMeter& meter);

    Scale scale;
    Buffer<double> values;  ///< Laid out by `CliqueTree::table_starts`.
    /// In the linear scale, for each clique, a lower bound on the nonzero products of its factors. It is 0 if
    /// one of them has entries too far apart for that scale.
    std::vector<double> least_product;
    double log_constant;  ///< All that was divided out.
};

}  // namespace cavity
