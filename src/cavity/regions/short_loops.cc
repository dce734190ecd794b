#include "cavity/regions/short_loops.h"

#include <algorithm>

#include "cavity/base/costs.h"

namespace cavity::regions {

namespace {

/// Grows paths from each loop's first node. Nodes of more neighbours come first, so that a hub is searched
/// from once and never passed through.
class LoopSearch {
  public:
    LoopSearch(const Lists<uint32_t>& neighbours, size_t longest,
               FunctionRef<void(std::span<const uint32_t>)> visit, Budget& budget)
        : neighbours_(neighbours), longest_(longest), visit_(visit), budget_(budget) {}

    void search_from(uint32_t root) {
        for (const uint32_t node : neighbours_[root]) closes_[node] = true;
        path_ = {root};
        extend();
        for (const uint32_t node : neighbours_[root]) closes_[node] = false;
    }

  private:
    bool precedes(uint32_t a, uint32_t b) const {
        return std::pair(neighbours_[b].size(), a) < std::pair(neighbours_[a].size(), b);
    }

    /// Whether the next node is a neighbour of one between the path's ends.
    bool makes_chord(uint32_t next) const {
        for (size_t i = 1; i + 1 < path_.size(); ++i) {
            if (std::ranges::count(neighbours_[next], path_[i]) != 0) return true;
        }
        return false;
    }

    void extend() {
        budget_.require(Costs::kLoopStep * neighbours_[path_.back()].size(), "the search for short loops");
        for (const uint32_t next : neighbours_[path_.back()]) {
            const bool closes = path_.size() > 1 && closes_[next];
            const bool is_last = path_.size() + 1 == longest_;
            if ((is_last && !closes) || !precedes(path_[0], next) || std::ranges::count(path_, next) != 0)
                continue;
            if (makes_chord(next)) continue;
            path_.push_back(next);
            if (closes && path_[1] < next) visit_(path_);
            if (!is_last && !closes) extend();
            path_.pop_back();
        }
    }

    const Lists<uint32_t>& neighbours_;
    size_t longest_;
    FunctionRef<void(std::span<const uint32_t>)> visit_;
    Budget& budget_;
    std::vector<bool> closes_ = std::vector<bool>(neighbours_.size());
    std::vector<uint32_t> path_;
};

}  // namespace

void for_each_short_loop(const Lists<uint32_t>& neighbours, size_t longest,
                         FunctionRef<void(std::span<const uint32_t>)> visit, Budget& budget) {
    if (longest < 3) return;
    LoopSearch search(neighbours, longest, visit, budget);
    for (uint32_t root = 0; root < neighbours.size(); ++root) search.search_from(root);
}

}  // namespace cavity::regions
