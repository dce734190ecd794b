#include "cavity/regions/region_choice.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/orders/order_search.h"
#include "cavity/regions/short_loops.h"
#include "cavity/regions/strips.h"
#include "cavity/regions/torus.h"

namespace cavity::regions {

namespace {

/// The sweeps that the budget must pay for. A tree takes two, which may have to be redone in logarithms.
constexpr double kSweepsOnATree = 8;
constexpr double kSweepsOnAJoinGraph = 200;
constexpr double kSweepsOnStrips = 2000;
/// Strips of width 4 are the plaquettes of a square lattice. Unless the user asks for strips, a join graph is
/// preferred to any that are narrower than `kNarrowestStripsByDefault`.
constexpr size_t kNarrowestStrips = 4, kNarrowestStripsByDefault = 8, kWidestStrips = 24;
/// Finding an order and trying its junction tree cost as much as building this many join graphs.
constexpr double kBuildsOfASearch = 2;
constexpr size_t kMostLoopsPerFactor = 64;
constexpr size_t kLoopsAlwaysAllowed = 20'000;

class RegionChooser {
  public:
    RegionChooser(const tables::TableModel& model, const GbpOptions& options, double bytes, Budget& budget)
        : model_(model), graph_(model.graph), options_(options), bytes_(bytes), budget_(budget) {}

    RegionChoice choose() {
        const RegionKind kind = options_.region_kind;
        if (kind == RegionKind::bethe) return bethe();
        if (kind == RegionKind::loops) return kikuchi(true);
        if (!options_.regions.empty()) return kikuchi(false);
        if (kind != RegionKind::strips && !options_.region_entries && !has_time_to_build(kBuildsOfASearch))
            return bethe();
        const orders::InteractionGraph graph = interactions();
        if (kind == RegionKind::strips) {
            if (auto strips = widest_strips(graph, kNarrowestStrips)) return std::move(*strips);
            fail<LimitError>(
                "no strips fit the limits, perhaps because the model is no lattice; use a join graph");
        }
        const std::vector<VariableId> order = elimination_order(graph);
        if (options_.region_entries) return join_graph(order, *options_.region_entries);
        RegionChoice widest = join_graph(order, work_left_ / kSweepsOnATree);
        if (widest.regions.is_tree() && fits(widest, kSweepsOnATree)) return widest;
        if (kind == RegionKind::automatic) {
            if (auto strips = widest_strips(graph, kNarrowestStripsByDefault)) return std::move(*strips);
        }
        return largest_join_graph(order, widest.cost.largest);
    }

  private:
    RegionChoice describe(RegionGraph regions, std::string description) const {
        const RegionCost cost(graph_, regions, bytes_);
        return {std::move(regions), cost, std::move(description)};
    }

    RegionChoice bethe() const { return describe(RegionGraph::bethe(graph_), "Bethe regions"); }

    /// Whether this many join graphs can be built and still leave most of the budget for the sweeps.
    bool has_time_to_build(double builds) const {
        const double work = builds * Costs::kJoinedEdge * graph_.edge_count();
        return budget_.work_left() - work > work_left_ / 2;
    }

    orders::InteractionGraph interactions() const {
        Lists<VariableId> scopes;
        for (FactorId factor = 0; factor < graph_.factor_count(); ++factor)
            scopes.push_back(graph_.scope(factor));
        return orders::InteractionGraph::of_scopes(
            {graph_.cardinalities().begin(), graph_.cardinalities().end()}, scopes);
    }

    RegionChoice kikuchi(bool with_loops) {
        Lists<VariableId> clusters;
        for (const auto& region : options_.regions) {
            for (const VariableId variable : region) {
                if (model_.free_variable(variable) != kNoVariable)
                    clusters.items.push_back(model_.free_variable(variable));
            }
            clusters.close();
        }
        if (!with_loops)
            return describe(RegionGraph::kikuchi(graph_, clusters, budget_), "the given regions");
        const size_t most =
            clusters.size() + kLoopsAlwaysAllowed + kMostLoopsPerFactor * graph_.factor_count();
        const auto add = [&](std::span<const VariableId> loop) {
            if (region_entries(graph_, loop) <= options_.region_entries.value_or(SIZE_MAX))
                clusters.push_back(loop);
            if (clusters.size() > most) {
                fail<LimitError>("the model has more than {} loops of up to {} variables; use a join graph",
                                 most, options_.loop_length);
            }
        };
        for_each_short_loop(interactions().neighbours, options_.loop_length, add, budget_);
        return describe(RegionGraph::kikuchi(graph_, clusters, budget_),
                        fmt::format("loops of up to {} variables", options_.loop_length));
    }

    std::vector<VariableId> elimination_order(const orders::InteractionGraph& graph) const {
        const orders::OrderBudget effort{
            .affordable_entries = work_left_ / 20, .seed = options_.seed, .threads = options_.threads};
        if (auto order = orders::find_order(graph, effort, budget_)) return std::move(order->variables);
        std::vector<VariableId> order = graph.breadth_first(0, false);
        std::ranges::reverse(order);
        return order;
    }

    RegionChoice join_graph(std::span<const VariableId> order, double most_entries) const {
        budget_.spend(Costs::kJoinedEdge * graph_.edge_count());
        RegionGraph regions = RegionGraph::join_graph(graph_, order, most_entries);
        const bool is_tree = regions.is_tree();
        return describe(std::move(regions), is_tree ? "a junction tree" : "a join graph");
    }

    bool fits(const RegionChoice& choice, double sweeps) const {
        return choice.cost.bytes <= bytes_ &&
               choice.cost.sweep_work * sweeps + choice.cost.reading_work <= work_left_;
    }

    std::optional<RegionChoice> widest_strips(const orders::InteractionGraph& graph, size_t narrowest) const {
        // Strips that were asked for are made even where there is little time to solve them.
        const auto sweeps = [&](size_t width) {
            return width == kNarrowestStrips || options_.region_entries ? 1 : kSweepsOnStrips;
        };
        if (Costs::kStripVariable * graph.size() * sweeps(narrowest) > work_left_) return std::nullopt;
        const std::optional<Torus> torus = Torus::find(graph);
        const std::optional<Strips> strips = torus ? std::nullopt : std::optional(Strips(graph));
        budget_.spend(Strips::kSearches * Costs::kLoopStep * graph.neighbours.items.size());
        std::optional<RegionChoice> best;
        for (size_t width = narrowest; width <= kWidestStrips; width += 2) {
            const Lists<VariableId> clusters = torus ? torus->clusters(width) : strips->clusters(width);
            double total = 0, largest = 0;
            for (size_t i = 0; i < clusters.size(); ++i) {
                total += region_entries(graph_, clusters[i]);
                largest = std::max(largest, region_entries(graph_, clusters[i]));
            }
            if (largest > options_.region_entries.value_or(SIZE_MAX) || total * sweeps(width) > work_left_)
                break;
            RegionChoice choice = describe(RegionGraph::kikuchi(graph_, clusters, budget_),
                                           fmt::format("strips of width {}", width));
            if (!fits(choice, sweeps(width))) break;
            best = std::move(choice);
        }
        return best;
    }

    /// Bisects the logarithm of the bound on the entries.
    RegionChoice largest_join_graph(std::span<const VariableId> order, double too_many_entries) const {
        double low = 0, high = std::log2(too_many_entries + 1);
        RegionChoice best = bethe();
        if (!fits(best, kSweepsOnAJoinGraph)) return best;
        while (high - low > 0.3 && has_time_to_build(1)) {
            RegionChoice choice = join_graph(order, std::exp2((low + high) / 2));
            const bool is_affordable = fits(choice, kSweepsOnAJoinGraph);
            (is_affordable ? low : high) = (low + high) / 2;
            if (is_affordable) best = std::move(choice);
        }
        return best;
    }

    const tables::TableModel& model_;
    const FactorGraph& graph_;
    const GbpOptions& options_;
    double bytes_;
    Budget& budget_;

    double work_left_ = std::clamp(budget_.work_left(), 1.0, 1e16);
};

}  // namespace

RegionChoice choose_regions(const tables::TableModel& model, const GbpOptions& options, double bytes,
                            Budget& budget) {
    return RegionChooser(model, options, bytes, budget).choose();
}

}  // namespace cavity::regions
