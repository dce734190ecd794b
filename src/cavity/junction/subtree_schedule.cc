#include "cavity/junction/subtree_schedule.h"

#include "cavity/base/parallel.h"

namespace cavity::junction {

SubtreeSchedule::SubtreeSchedule(const CliqueTree& tree) {
    struct Node {
        double work = 0;     // The work of the clique and of all below it in its piece.
        uint32_t stage = 0;  // Counts the cuts on the way up from the leaves.
        uint32_t head = CliqueTree::kRoot;
    };
    const auto is_large = [&](size_t clique) { return tree.cliques[clique].work > 4 * kPieceWork; };
    std::vector<Node> nodes(tree.size());
    for (uint32_t i = 0; i < tree.size(); ++i) {
        const uint32_t parent = tree.cliques[i].parent;
        nodes[i].work += tree.cliques[i].work;
        const bool cut = parent == CliqueTree::kRoot || nodes[i].work >= kPieceWork || is_large(parent);
        if (cut) nodes[i].head = i;
        if (parent == CliqueTree::kRoot) continue;
        nodes[parent].stage = std::max(nodes[parent].stage, nodes[i].stage + cut);
        if (!cut) nodes[parent].work += nodes[i].work;
    }
    for (size_t i = tree.size(); i-- > 0;) {
        if (nodes[i].head != i) nodes[i] = nodes[tree.cliques[i].parent];
    }

    std::vector<uint32_t> order(tree.size());
    std::iota(order.begin(), order.end(), 0);
    const auto stage_of = [&](uint32_t i) { return std::pair(nodes[i].stage, is_large(i) ? i + 1 : 0); };
    std::ranges::sort(order, {}, [&](uint32_t i) { return std::tuple(stage_of(i), nodes[i].head, i); });
    double work = 0;
    stage_starts_.push_back(0);
    for (size_t i = 0; i < order.size(); ++i) {
        pieces_.items.push_back(order[i]);
        work += tree.cliques[order[i]].work;
        const bool ends_stage = i + 1 == order.size() || stage_of(order[i + 1]) != stage_of(order[i]);
        if (!ends_stage && (nodes[order[i]].head != order[i] || work < kPieceWork)) continue;
        pieces_.close();
        work = 0;
        if (ends_stage) stage_starts_.push_back(pieces_.size());
    }
}

void SubtreeSchedule::for_each_piece(size_t threads, bool upward,
                                     FunctionRef<void(std::span<const uint32_t>, bool)> run) const {
    const size_t stages = stage_starts_.size() - 1;
    for (size_t i = 0; i < stages; ++i) {
        const size_t stage = upward ? i : stages - 1 - i;
        const size_t count = stage_starts_[stage + 1] - stage_starts_[stage];
        parallel_for(threads, count, 1,
                     [&](size_t piece, size_t) { run(pieces_[stage_starts_[stage] + piece], count == 1); });
    }
}

}  // namespace cavity::junction
