#include "cavity/syndrome/automatic.h"

#include <algorithm>

#include "cavity/syndrome/challenge.h"
#include "cavity/syndrome/relay.h"
#include "cavity/syndrome/soften.h"

namespace cavity::syndrome {

namespace {

template <typename T>
std::vector<T> values_at(const Support& places, const std::vector<T>& values) {
    std::vector<T> chosen;
    chosen.reserve(places.size());
    for (const uint32_t place : places) chosen.push_back(values[place]);
    return chosen;
}

}  // namespace

AutomaticGraph::AutomaticGraph(BinaryMatrix checks, std::vector<float> weights, std::vector<uint64_t> classes)
    : weights_(std::move(weights)) {
    if (is_graphlike(checks)) {
        matching_graph_.emplace(checks, std::move(classes));
        return;
    }
    blocks_ = find_blocks(checks);
    if (blocks_) {
        block_graphs_.reserve(blocks_->blocks.size());
        for (auto& [part, variables] : blocks_->blocks)
            block_graphs_.emplace_back(std::move(part), values_at(variables, weights_),
                                       values_at(variables, classes));
        return;
    }
    std::optional<BasisSplit> split = find_basis_split(checks);
    search_graph_.emplace(std::move(checks), std::move(classes));
    if (split) bases_.emplace(std::move(*split), search_graph_->classes);
}

bool AutomaticGraph::can_soften(double effort) const {
    return effort > 0 && bases_ && bases_->bases[bases_->main_basis].is_matched();
}

AutomaticGraph::Outline AutomaticGraph::outline(double effort) const {
    if (matching_graph_) return {.matches = true};
    if (search_graph_ && !bases_) return {.relays = true};
    if (bases_) {
        const auto matched = std::ranges::count_if(bases_->bases, &DirectGraph::is_matched);
        return {.has_two_bases = true,
                .matches = matched > 0,
                .relays = matched < 2,
                .softens = can_soften(effort) && has_dense_events(search_graph_->tanner, weights_)};
    }
    Outline all{.blocks = block_graphs_.size()};
    for (const AutomaticGraph& graph : block_graphs_) {
        const Outline one = graph.outline(effort);
        all.has_two_bases |= one.has_two_bases;
        all.matches |= one.matches;
        all.relays |= one.relays;
        all.softens |= one.softens;
    }
    return all;
}

std::unique_ptr<Solver> AutomaticGraph::make_solver(const SyndromeOptions& options) const {
    if (matching_graph_) return matching_graph_->make_solver(weights_, options);
    if (blocks_) {
        std::vector<std::unique_ptr<Solver>> solvers;
        solvers.reserve(block_graphs_.size());
        for (const AutomaticGraph& graph : block_graphs_) solvers.push_back(graph.make_solver(options));
        return make_block_solver(*blocks_, std::move(solvers));
    }
    const double effort = options.effort.value_or(1);
    std::unique_ptr<Solver> solver = bases_
                                         ? make_correlated_solver(*bases_, *search_graph_, weights_, options)
                                         : make_relay_solver(*search_graph_, weights_, options);
    solver = make_challenger(std::move(solver), *search_graph_, weights_, effort);
    if (!can_soften(effort)) return solver;
    const Softened which = has_dense_events(search_graph_->tanner, weights_) ? Softened::every_shot
                                                                             : Softened::shots_with_orphans;
    return make_softener(std::move(solver), *search_graph_, weights_, which);
}

}  // namespace cavity::syndrome
