#include "cavity/sampling/blocks.h"

#include "cavity/base/costs.h"
#include "cavity/orders/greedy_order.h"

namespace cavity::sampling {

namespace {

constexpr size_t kSparseTile = 4096;
/// Ordering a tile takes the square of its degrees, and a dense one would lose most of its variables anyway.
constexpr size_t kDenseTile = 48, kDenseDegree = 48;

}  // namespace

BlockMaker::BlockMaker(const SampledModel& model, uint64_t stream)
    : model_(model),
      parts_(model.reduced),
      random_(model.options.seed, stream),
      tile_size_(model.graph.neighbours.items.size() > kDenseDegree * model.size() ? kDenseTile
                                                                                   : kSparseTile),
      is_dense_(tile_size_ == kDenseTile),
      times_in_block_(model.size()) {}

bool BlockMaker::halve_tiles() {
    tile_size_ = std::min(tile_size_, model_.size()) / 2;
    return tile_size_ > 0;
}

double BlockMaker::smallest_cliques() const {
    const double states = 1.0 * model_.first_state.back() / std::max<size_t>(model_.size(), 1);
    return std::clamp(2 * states * states, 32.0, 8192.0);
}

std::vector<junction::ModelPart> BlockMaker::sweep(double most_clique_entries, Budget& budget) {
    std::vector<junction::ModelPart> blocks;
    if (model_.size() == 0) return blocks;
    std::vector<VariableId> all =
        model_.graph.breadth_first(random_.below(model_.size()), random_.below(2) == 0);
    std::ranges::rotate(all, all.begin() + random_.below(all.size()));
    if (is_dense_) random_.shuffle(all);
    for (size_t first = 0; first < all.size() && !budget.exhausted(); first += tile_size_) {
        const auto tile = std::span(all).subspan(first, std::min(tile_size_, all.size() - first));
        std::vector<float> readiness(tile.size());
        for (size_t i = 0; i < tile.size(); ++i) {
            const uint32_t times = times_in_block_[tile[i]];
            readiness[i] = static_cast<float>((0.5 + random_.uniform()) * (times == 0 ? 1e-6 : times));
        }
        const orders::Narrowing narrowing{most_clique_entries, readiness};
        orders::OrderTrial trial =
            orders::greedy_order(orders::FillGraph(model_.graph.induced(tile)), {true, true, 1}, random_,
                                 HUGE_VAL, budget, &narrowing);
        for (VariableId& variable : trial.order->variables) ++times_in_block_[variable = tile[variable]];
        blocks.push_back(parts_.make(std::move(trial.order->variables), false));
        budget.spend(Costs::kOrderStep * trial.steps + Costs::kBlockVariable * tile.size());
    }
    return blocks;
}

double BlockMaker::work(const junction::ModelPart& block, size_t cases) {
    // A clique's operations include starting each input and its own two passes, which the cases share.
    const double inputs = block.sources.size() + 3.0 * block.tree.size();
    double operations = -Costs::kOperationsToStartATable * inputs;
    for (const junction::CliqueTree::Clique& clique : block.tree.cliques)
        operations += clique.work +
                      (clique.parent == junction::CliqueTree::kRoot ? Costs::kOperationsToStartATable : 0);
    const double tables = block.tree.table_starts.back();
    return (Costs::kBlockClique + Costs::kChainClique * cases) * block.tree.size() +
           Costs::kBlockTable * block.sources.size() +
           cases * (Costs::kChainOperation * operations + Costs::kChainTableEntry * tables);
}

double BlockMaker::run_bytes(const junction::ModelPart& block, size_t cases, Scale scale) const {
    const std::vector<bool> reach(block.tree.size(), true);
    return junction::Propagation::bytes(block.model, block.tree, cases, scale, reach) +
           junction::PartTables::bytes(block, model_.reduced, cases);
}

}  // namespace cavity::sampling
