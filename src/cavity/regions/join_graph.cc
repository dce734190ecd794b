#include <algorithm>
#include <optional>

#include <cmath>
#include "cavity/regions/region_graph.h"

namespace cavity::regions {

namespace {

/// A table is tried in this many of its bucket's latest mini-buckets, which keeps hubs from being quadratic.
constexpr size_t kMostMiniBucketsTried = 32;

class JoinGraphBuilder {
  public:
    JoinGraphBuilder(const FactorGraph& model, std::span<const VariableId> order, double most_entries)
        : model_(model),
          order_(order),
          most_entries_(most_entries),
          turns_(order.size()),
          buckets_(order.size()) {
        for (size_t turn = 0; turn < order.size(); ++turn) turns_[order[turn]] = turn;
    }

    RegionGraph build() {
        homes_.resize(model_.factor_count());
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            const auto scope = model_.scope(factor);
            post({scope.begin(), scope.end()}, factor, false);
        }
        for (const VariableId variable : order_) eliminate(variable);
        regions_.factors = Lists<FactorId>::grouped(regions_.outer.size(), [&](const auto& add) {
            for (FactorId factor = 0; factor < homes_.size(); ++factor) add(homes_[factor], factor);
        });
        std::ranges::stable_sort(edges_, {}, &Edge::ends);
        for (const Edge& edge : edges_) regions_.add_inner(edge.scope, edge.ends, -1);
        regions_.is_join_graph = true;
        return std::move(regions_);
    }

  private:
    using Scope = std::vector<VariableId>;

    /// A factor, or the message of an outer region.
    struct Item {
        Scope scope;
        double entries;
        uint32_t source;
        bool is_message;
    };
    struct MiniBucket {
        Scope scope;
        double entries = 0;
        std::vector<const Item*> items;
    };
    struct Edge {
        std::array<uint32_t, 2> ends;
        Scope scope;
    };

    void post(Scope scope, uint32_t source, bool is_message) {
        if (scope.empty()) return;
        const VariableId first = std::ranges::min(scope, {}, [&](VariableId v) { return turns_[v]; });
        const double entries = region_entries(model_, scope);
        buckets_[first].push_back({std::move(scope), entries, source, is_message});
    }

    /// The largest tables go first, each where it adds least.
    std::vector<MiniBucket> partition(std::vector<Item>& items) const {
        std::ranges::stable_sort(items, std::greater(), &Item::entries);
        std::vector<MiniBucket> parts;
        Scope joined, best_joined;
        for (const Item& item : items) {
            MiniBucket* best = nullptr;
            double least_growth = HUGE_VAL;
            for (MiniBucket& part : std::span(parts).last(std::min(parts.size(), kMostMiniBucketsTried))) {
                joined.clear();
                std::ranges::set_union(part.scope, item.scope, std::back_inserter(joined));
                const double entries = region_entries(model_, joined);
                if (entries > std::max(most_entries_, part.entries) || entries / part.entries >= least_growth)
                    continue;
                best = &part;
                least_growth = entries / part.entries;
                best_joined = joined;
            }
            if (best == nullptr) {
                best = &parts.emplace_back();
                best_joined = item.scope;
            }
            best->scope = best_joined;
            best->entries = region_entries(model_, best_joined);
            best->items.push_back(&item);
        }
        return parts;
    }

    void connect(uint32_t a, uint32_t b, const Scope& scope) {
        if (a != b) edges_.push_back({{std::min(a, b), std::max(a, b)}, scope});
    }

    void eliminate(VariableId variable) {
        std::vector<Item> items = std::move(buckets_[variable]);
        if (items.empty()) return regions_.outer.push_back({&variable, 1});
        std::optional<uint32_t> previous;
        for (MiniBucket& part : partition(items)) {
            // A mini-bucket that lies within its only sender needs no region of its own.
            const Item& largest = *part.items.front();
            const bool is_within = largest.is_message && largest.entries == part.entries &&
                                   std::ranges::count(part.items, true, &Item::is_message) == 1;
            const uint32_t region = is_within ? largest.source : regions_.outer.size();
            if (!is_within) regions_.outer.push_back(part.scope);
            for (const Item* item : part.items) {
                if (item->is_message) connect(item->source, region, item->scope);
                if (!item->is_message) homes_[item->source] = region;
            }
            if (previous) connect(*previous, region, {variable});
            previous = region;
            std::erase(part.scope, variable);
            post(std::move(part.scope), region, true);
        }
    }

    const FactorGraph& model_;
    std::span<const VariableId> order_;
    double most_entries_;
    std::vector<uint32_t> turns_, homes_;
    std::vector<std::vector<Item>> buckets_;
    std::vector<Edge> edges_;
    RegionGraph regions_;
};

}  // namespace

RegionGraph RegionGraph::join_graph(const FactorGraph& model, std::span<const VariableId> order,
                                    double most_entries) {
    return JoinGraphBuilder(model, order, most_entries).build();
}

}  // namespace cavity::regions
