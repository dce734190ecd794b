#include "cavity/survey/generalised/loop_regions.h"

#include <algorithm>
#include <map>

#include "cavity/base/budget.h"
#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"
#include "cavity/base/fail.h"
#include "cavity/orders/order_search.h"
#include "cavity/regions/short_loops.h"

namespace cavity::survey {

namespace {

/// By default a table may have this many entries, or what a node needs for two edges in the middle of a chain
/// and for three of its four.
constexpr double kUsualMostEntries = 1 << 16;
constexpr size_t kMostLoopsListed = 1'000'000;

/// The ends by which a loop leaves its nodes, in order.
using Loop = std::vector<uint32_t>;

/// The sums over GF(2) of some sets of edges.
class CycleSpace {
  public:
    /// Adds a sorted set, unless it is a sum of earlier ones.
    bool add(std::vector<uint32_t> edges) {
        std::vector<uint32_t> sum;
        while (!edges.empty()) {
            const auto [pivot, is_new] = basis_.try_emplace(edges.back(), edges);
            if (is_new) return true;
            sum.clear();
            std::ranges::set_symmetric_difference(edges, pivot->second, std::back_inserter(sum));
            edges.swap(sum);
        }
        return false;
    }

  private:
    std::map<uint32_t, std::vector<uint32_t>> basis_;  ///< By last edge.
};

std::vector<uint32_t> edges_on(const Loop& loop) {
    std::vector<uint32_t> edges(loop.size());
    std::ranges::transform(loop, edges.begin(), [](uint32_t end) { return end / 2; });
    std::ranges::sort(edges);
    return edges;
}

class LoopChooser {
  public:
    LoopChooser(const CoverProblem& problem, double most_entries, Budget& budget)
        : groups(problem.ends.size()), problem_(problem), most_entries_(most_entries), budget_(budget) {}

    /// The shortest first. A loop with a chord is a sum of shorter ones.
    std::vector<Loop> list_loops(size_t longest) const {
        Lists<uint32_t> neighbours = ends_at_;
        for (uint32_t& item : neighbours.items) item = problem_.ends[item ^ 1].node;
        std::vector<Loop> loops;
        const auto list = [&](std::span<const uint32_t> nodes) {
            if (loops.size() == kMostLoopsListed)
                fail<LimitError>("there are more than {} loops of up to {} edges; use shorter ones",
                                 kMostLoopsListed, longest);
            Loop& loop = loops.emplace_back();
            for (size_t i = 0; i < nodes.size(); ++i) {
                const auto near = neighbours[nodes[i]];
                loop.push_back(ends_at_[nodes[i]][std::ranges::find(near, nodes[(i + 1) % nodes.size()]) -
                                                  near.begin()]);
            }
        };
        regions::for_each_short_loop(neighbours, longest, list, budget_);
        std::ranges::stable_sort(loops, {}, &Loop::size);
        return loops;
    }

    /// Groups the loop's two ends at each node, if each node has room.
    bool join(const Loop& loop) {
        std::vector<std::array<uint32_t, 3>> unions;
        for (size_t i = 0; i < loop.size(); ++i) {
            const uint32_t end = loop[(i + 1) % loop.size()], node = problem_.ends[end].node;
            const uint32_t a = groups.find(loop[i] ^ 1), b = groups.find(end);
            if (a == b) continue;
            const size_t degree = ends_at_[node].size();
            const NodeAutomaton& rule = problem_.rule(node);
            unions.push_back({a, b, sizes_[a] + sizes_[b]});
            const size_t size = unions.back()[2];
            const double whole = std::max(rule.chain_entries(degree, false),
                                          size < degree ? rule.chain_entries(degree - 1, true) : 0);
            if (std::min(rule.link_entries(size), whole) > most_entries_) return false;
        }
        for (const auto [a, b, size] : unions) sizes_[groups.join(a, b)] = size;
        return true;
    }

    /// Adds the cliques of a tangle's junction tree, if they are small enough.
    bool add_cliques(std::span<const Loop* const> tangle, std::vector<std::vector<uint32_t>>& clusters) {
        std::vector<uint32_t> edges;
        for (const Loop* loop : tangle) std::ranges::copy(edges_on(*loop), std::back_inserter(edges));
        std::ranges::sort(edges);
        edges.erase(std::ranges::unique(edges).begin(), edges.end());
        std::map<uint32_t, std::vector<VariableId>> members;
        for (VariableId i = 0; i < 2 * edges.size(); ++i)
            members[groups.find(2 * edges[i / 2] + i % 2)].push_back(i / 2);
        Lists<VariableId> scopes;
        for (const auto& [group, scope] : members) scopes.push_back(scope);
        const auto graph =
            orders::InteractionGraph::of_scopes(std::vector<State>(edges.size(), problem_.symbols()), scopes);

        budget_.spend(Costs::kTangledEdge * edges.size());
        const auto order = orders::find_order(
            graph, {.affordable_entries = most_entries_ * edges.size(), .uses = 10}, budget_);
        if (!order) return false;
        const Lists<VariableId> separators =
            orders::EliminationTree::of(graph, order->variables, HUGE_VAL)->separators;
        for (size_t turn = 0; turn < edges.size(); ++turn) {
            if (!fits(separators[turn].size() + 1)) return false;
        }
        for (size_t turn = 0; turn < edges.size(); ++turn) {
            clusters.push_back({edges[order->variables[turn]]});
            for (const VariableId later : separators[turn])
                clusters.back().push_back(edges[order->variables[later]]);
        }
        return true;
    }

    bool fits(size_t edges) const { return std::pow(problem_.symbols(), edges) <= most_entries_; }

    DisjointSets groups;

  private:
    const CoverProblem& problem_;
    double most_entries_;
    Budget& budget_;
    Lists<uint32_t> ends_at_ = problem_.ends_by_node([](size_t) { return true; });
    std::vector<uint32_t> sizes_ = std::vector<uint32_t>(problem_.ends.size(), 1);
};

}  // namespace

LoopRegions::LoopRegions(const CoverProblem& problem, size_t longest, std::optional<size_t> most_entries,
                         Budget& budget) {
    double usual = kUsualMostEntries;
    for (const NodeAutomaton& rule : problem.rules)
        usual = std::max({usual, rule.link_entries(2), rule.chain_entries(3, true)});
    LoopChooser chooser(problem, most_entries ? *most_entries : usual, budget);
    std::vector<Loop> taken = chooser.list_loops(longest);
    const size_t listed = taken.size();
    DisjointSets tangled(problem.ends.size() / 2);
    for (Loop& loop : taken) {
        if (!chooser.join(loop)) loop.clear();
        for (const uint32_t end : loop) tangled.join(loop[0] / 2, end / 2);
    }
    std::map<uint32_t, std::vector<const Loop*>> tangles;
    for (const Loop& loop : taken) {
        if (!loop.empty()) tangles[tangled.find(loop[0] / 2)].push_back(&loop);
    }
    for (const auto& [name, tangle] : tangles) {
        const bool is_exact = chooser.add_cliques(tangle, clusters);
        CycleSpace cycles;
        for (const Loop* loop : tangle) {
            if (!is_exact && !chooser.fits(loop->size())) continue;
            ++loops;
            if (!is_exact && cycles.add(edges_on(*loop))) clusters.push_back(edges_on(*loop));
        }
    }
    loops_left_out = listed - loops;
    for (uint32_t end = 0; end < problem.ends.size(); ++end) groups.push_back(chooser.groups.find(end));
}

}  // namespace cavity::survey
