#include "cavity/gaussian/elimination/analysis.h"

#include "cavity/gaussian/elimination/ordering.h"

namespace cavity::gaussian {

const BlockGraph& Analysis::graph(const SymmetricMatrix& a) const {
    return graph_.get([&] { return BlockGraph::of(a); });
}

std::shared_ptr<const FrontTree> Analysis::tree(const SymmetricMatrix& a, ProgressReporter& reporter) const {
    return tree_.get([&] {
        return std::make_shared<const FrontTree>(graph(a), find_order(graph(a), threads_, reporter));
    });
}

bool Analysis::takes_under(double nanoseconds, const SymmetricMatrix& a) const {
    if (tree_.if_made()) return true;
    const double share = node_share_.get([&] { return BlockGraph::nodes_per_row(a); });
    if (least_ordering_cost(share * a.size(), share * share * a.edge_count()) + a.edge_count() > nanoseconds)
        return false;
    // No separator of so few rows can matter.
    if (static_cast<double>(a.size()) * a.size() < nanoseconds) return true;
    return ordering_cost_.get([&] { return ordering_cost(graph(a)); }) <= nanoseconds;
}

bool Analysis::covers(const SymmetricMatrix& other) const {
    return tree_.if_made() && graph_.if_made()->covers(other);
}

}  // namespace cavity::gaussian
