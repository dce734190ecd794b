#include <algorithm>
#include <set>

#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"
#include "cavity/base/fail.h"
#include "cavity/regions/region_graph.h"

namespace cavity::regions {

namespace {

/// Overlaps can be exponentially many. A lattice has a few for each cluster.
constexpr size_t kMostOverlapsPerCluster = 64;
constexpr size_t kOverlapsAlwaysAllowed = 100'000;

using Cluster = std::vector<VariableId>;

struct LargerFirst {
    bool operator()(const Cluster& a, const Cluster& b) const {
        return a.size() != b.size() ? a.size() > b.size() : a < b;
    }
};

/// Finds the regions that hold given variables.
class RegionIndex {
  public:
    RegionIndex(const Lists<VariableId>& regions, size_t variables)
        : regions_(regions), holders_(variables) {}

    void add_last() {
        for (const VariableId variable : regions_[regions_.size() - 1])
            holders_[variable].push_back(regions_.size() - 1);
    }
    std::span<const uint32_t> holding(VariableId variable) const { return holders_[variable]; }
    std::vector<uint32_t> holding(std::span<const VariableId> variables, size_t most = SIZE_MAX) const {
        std::vector<uint32_t> found;
        const VariableId rarest = std::ranges::min(variables, {}, [&](auto v) { return holders_[v].size(); });
        for (const uint32_t region : holders_[rarest]) {
            if (std::ranges::includes(regions_[region], variables)) found.push_back(region);
            if (found.size() == most) break;
        }
        return found;
    }

  private:
    const Lists<VariableId>& regions_;
    std::vector<std::vector<uint32_t>> holders_;
};

class KikuchiBuilder {
  public:
    KikuchiBuilder(const FactorGraph& model, Budget& budget) : model_(model), budget_(budget) {}

    RegionGraph build(const Lists<VariableId>& clusters) {
        find_outer(clusters);
        for (size_t region = 0; region < regions_.outer.size(); ++region) intersect(regions_.outer[region]);
        // An overlap is smaller than what it came from, so each comes after all that hold it.
        size_t taken = 0;
        while (!waiting_.empty()) {
            const Cluster overlap = std::move(waiting_.extract(waiting_.begin()).value());
            add_overlap(overlap);
            intersect(overlap);
            const size_t most = kOverlapsAlwaysAllowed + kMostOverlapsPerCluster * regions_.outer.size();
            if (++taken + waiting_.size() > most)
                fail<LimitError>("the regions overlap in more than {} ways; use fewer or smaller ones", most);
        }
        // Redundant links steady the updates, but would hide a junction tree.
        if (!regions_.is_bethe_like()) regions_.links = std::move(all_links_);
        return std::move(regions_);
    }

  private:
    void find_outer(const Lists<VariableId>& clusters) {
        std::set<Cluster, LargerFirst> candidates;
        const auto propose = [&](std::span<const VariableId> variables) {
            const std::set<VariableId> distinct(variables.begin(), variables.end());
            if (!distinct.empty()) candidates.emplace(distinct.begin(), distinct.end());
            budget_.require(Costs::kProposedRegion, "the search for regions");
        };
        for (size_t i = 0; i < clusters.size(); ++i) propose(clusters[i]);
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) propose(model_.scope(factor));
        for (VariableId variable = 0; variable < model_.variable_count(); ++variable) propose({&variable, 1});
        for (const Cluster& cluster : candidates) {
            if (!outer_.holding(cluster, 1).empty()) continue;
            regions_.outer.push_back(cluster);
            outer_.add_last();
        }
        regions_.factors = Lists<FactorId>::grouped(regions_.outer.size(), [&](const auto& add) {
            for (FactorId factor = 0; factor < model_.factor_count(); ++factor)
                add(outer_.holding(model_.scope(factor), 1)[0], factor);
        });
    }

    /// Queues the overlaps with outer regions. Single variables are all queued, which spares a search among
    /// the regions of the busiest; those that are no overlap count zero and are dropped.
    void intersect(std::span<const VariableId> region) {
        if (region.size() == 1) return;
        const VariableId busiest =
            std::ranges::max(region, {}, [&](auto v) { return outer_.holding(v).size(); });
        Cluster overlap;
        for (const VariableId variable : region) {
            waiting_.insert({variable});
            if (variable == busiest) continue;
            for (const uint32_t other : outer_.holding(variable)) {
                overlap.clear();
                std::ranges::set_intersection(region, regions_.outer[other], std::back_inserter(overlap));
                if (overlap.size() > 1 && overlap.size() < region.size()) waiting_.insert(overlap);
            }
            budget_.require(Costs::kRegionVariable + Costs::kOverlap * outer_.holding(variable).size(),
                            "the search for regions");
        }
    }

    /// c = 1 - Σ c over the regions that hold it. Outer regions that already agree on a larger inner one need
    /// only one link among them.
    void add_overlap(const Cluster& overlap) {
        const std::vector<uint32_t> holders = outer_.holding(overlap);
        const auto place = [&](uint32_t region) {
            return std::ranges::lower_bound(holders, region) - holders.begin();
        };
        double counting = 1.0 - holders.size();
        DisjointSets agreeing(holders.size());
        for (const uint32_t larger : inner_.holding(overlap)) {
            counting -= regions_.counting_numbers[larger];
            for (const uint32_t region : regions_.links[larger])
                agreeing.join(place(regions_.links[larger][0]), place(region));
        }
        std::vector<uint32_t> linked;
        for (uint32_t i = 0; i < holders.size(); ++i) {
            if (agreeing.find(i) == i) linked.push_back(holders[i]);
        }
        if (counting == 0 && linked.size() == 1) return;
        all_links_.push_back(holders);
        regions_.add_inner(overlap, linked, counting);
        inner_.add_last();
    }

    const FactorGraph& model_;
    Budget& budget_;
    RegionGraph regions_;
    Lists<uint32_t> all_links_;
    RegionIndex outer_{regions_.outer, model_.variable_count()},
        inner_{regions_.inner, model_.variable_count()};
    std::set<Cluster, LargerFirst> waiting_;
};

}  // namespace

RegionGraph RegionGraph::kikuchi(const FactorGraph& model, const Lists<VariableId>& clusters,
                                 Budget& budget) {
    return KikuchiBuilder(model, budget).build(clusters);
}

}  // namespace cavity::regions
