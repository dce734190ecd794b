#include "cavity/pairwise/expansion.h"

#include <algorithm>

#include "cavity/base/costs.h"

namespace cavity::pairwise {

template <typename T>
std::optional<double> expand(const FieldValues<T>& values, State offer, std::span<State> states, MinCut& cut,
                             Budget& budget) {
    const Field& field = values.field;
    long double constant = 0;
    std::ranges::fill(cut.leanings, 0);
    for (Node node = 0; node < field.size(); ++node) {
        double no = -values.nodes[node * field.stride + states[node]];
        double yes = cut.leanings[node] - values.nodes[node * field.stride + offer];
        for (const Field::Link link : field.later(node)) {
            const auto cost = [&](State own, State other) { return -values.log_weight(link, own, other); };
            const double neither = cost(states[node], states[link.neighbour]), both = cost(offer, offer);
            const double only_later = cost(states[node], offer) - neither;
            const double only_earlier = cost(offer, states[link.neighbour]) - both;
            // The two sum to at least 0. If one is negative, the nodes take that much of it.
            const double moved = std::min(only_later, 0.0) - std::min(only_earlier, 0.0);
            cut.capacities[link.edge] = {std::max(only_later - moved, 0.0),
                                         std::max(only_earlier + moved, 0.0)};
            no += neither;
            yes += both - moved;
            cut.leanings[link.neighbour] += moved;
        }
        cut.leanings[node] = yes - no;
        constant += std::min(yes, no);
    }
    budget.spend(Costs::kCutEdge * (field.size() + field.edge_count()));
    const std::optional<double> flow = cut.solve(budget);
    if (!flow) return std::nullopt;
    for (Node node = 0; node < field.size(); ++node) states[node] = cut.says_yes(node) ? offer : states[node];
    return -static_cast<double>(constant + *flow);
}

template std::optional<double> expand(const FieldValues<float>&, State, std::span<State>, MinCut&, Budget&);
template std::optional<double> expand(const FieldValues<double>&, State, std::span<State>, MinCut&, Budget&);

}  // namespace cavity::pairwise
