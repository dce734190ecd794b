#include "cavity/junction/tree_islands.h"

#include <queue>

namespace cavity::junction {

namespace {

double message_entries(const CliqueTree& tree, uint32_t clique) {
    return static_cast<double>(round_up(tree.cliques[clique].separator_size, tables::kTablePadding));
}

/// Splits the island with the most entries in two, again and again.
class IslandCutter {
  public:
    explicit IslandCutter(const CliqueTree& tree) : tree_(tree), is_top_(tree.size()), below_(tree.size()) {
        for (uint32_t clique = 0; clique < tree.size(); ++clique) {
            if (tree.cliques[clique].parent != CliqueTree::kRoot) continue;
            is_top_[clique] = true;
            add_island(clique);
        }
    }

    double saved_entries() const { return inner_entries_ - (islands_.empty() ? 0 : islands_.top().entries); }
    /// No further cut can save more.
    double inner_entries() const { return inner_entries_; }

    /// Returns the clique whose message is now kept.
    uint32_t cut() {
        const Island island = islands_.top();
        islands_.pop();
        inner_entries_ -= island.entries;
        is_top_[island.best_cut] = true;
        add_island(island.top);
        add_island(island.best_cut);
        return island.best_cut;
    }

  private:
    struct Island {
        double entries;
        uint32_t top, best_cut;

        auto operator<=>(const Island&) const = default;
    };

    void add_island(uint32_t top) {
        members_.assign(1, top);
        for (size_t next = 0; next < members_.size(); ++next) {
            below_[members_[next]] = 0;
            for (const uint32_t child : tree_.children[members_[next]]) {
                if (!is_top_[child]) members_.push_back(child);
            }
        }
        for (size_t i = members_.size(); i-- > 1;) {
            const uint32_t clique = members_[i];
            below_[tree_.cliques[clique].parent] += below_[clique] + message_entries(tree_, clique);
        }
        // A cut keeps one message and frees the smaller side. Small messages are worth a less even cut, but
        // not so uneven that the cuts would be many.
        Island island{below_[top], top, top};
        double best_score = 0;
        for (const uint32_t clique : std::span(members_).subspan(1)) {
            const double kept = message_entries(tree_, clique);
            const double freed = std::min(below_[clique], island.entries - kept - below_[clique]);
            const double score = (freed + 1) / (kept + island.entries / 64);
            if (score > best_score) std::tie(best_score, island.best_cut) = std::pair(score, clique);
        }
        inner_entries_ += island.entries;
        if (members_.size() > 1) islands_.push(island);
    }

    const CliqueTree& tree_;
    std::vector<bool> is_top_;
    std::vector<double> below_;  ///< The entries of the messages below a clique, within its island.
    std::vector<uint32_t> members_;
    std::priority_queue<Island> islands_;
    double inner_entries_ = 0;
};

}  // namespace

TreeIslands::TreeIslands(const CliqueTree& tree, double entries_to_save) {
    IslandCutter cutter(tree);
    saved_entries = cutter.saved_entries();
    std::vector<uint32_t> cuts;
    size_t useful_cuts = 0;
    while (saved_entries < entries_to_save && cutter.inner_entries() > saved_entries) {
        cuts.push_back(cutter.cut());
        if (cutter.saved_entries() > saved_entries)
            std::tie(saved_entries, useful_cuts) = std::pair(cutter.saved_entries(), cuts.size());
    }

    std::vector<bool> is_top(tree.size());
    for (const uint32_t clique : std::span(cuts).first(useful_cuts)) is_top[clique] = true;
    std::vector<uint32_t> island_of(tree.size());
    uint32_t count = 0;
    for (uint32_t clique = 0; clique < tree.size(); ++clique) {
        if (tree.cliques[clique].parent == CliqueTree::kRoot) is_top[clique] = true;
        if (is_top[clique]) island_of[clique] = count++;
    }
    for (size_t clique = tree.size(); clique-- > 0;) {
        if (is_top[clique]) continue;
        island_of[clique] = island_of[tree.cliques[clique].parent];
        if (island_of[clique] + 1 != count) repeated_work += tree.cliques[clique].work;
    }
    cliques = Lists<uint32_t>::grouped(count, [&](const auto& add) {
        for (uint32_t clique = 0; clique < tree.size(); ++clique) add(island_of[clique], clique);
    });
}

}  // namespace cavity::junction
