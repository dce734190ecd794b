#include "cavity/codes/ldpc/gpu/block_program.h"

#include <algorithm>

#include "cavity/base/buffer.h"
#include "cavity/base/fail.h"

namespace cavity::codes {

namespace {

struct LevelledLayer {
    std::span<const Circulant> circulants;
    uint32_t level;
    bool is_plain;  ///< It has neither an overlap nor the hole.

    /// The layers of one step agree in this.
    auto key() const { return std::tuple(level, circulants.size(), is_plain ? nullptr : circulants.data()); }
};

std::vector<LevelledLayer> level_layers(const DecodingGraph& graph) {
    std::vector<LevelledLayer> layers;
    Support free_from(graph.place_count / graph.size);
    for_each_layer(graph.circulants, [&](std::span<const Circulant> layer) {
        uint32_t level = 0;
        for (const Circulant& circulant : layer) level = std::max(level, free_from[circulant.column]);
        for (const Circulant& circulant : layer) free_from[circulant.column] = level + 1;
        const bool has_hole = graph.hole && graph.hole->circulant.row == layer.front().row;
        layers.push_back({layer, level, !has_hole && count_overlaps(layer) == 0});
    });
    std::ranges::sort(layers, {}, &LevelledLayer::key);
    return layers;
}

void add_edges(BlockProgram& program, uint32_t size, std::span<const Circulant> layer) {
    for (const auto [row, column, shift] : layer) {
        program.edges.push_back({column * size + shift, size - shift});
        program.homes.push_back(program.edges.back());
    }
}

/// Each of its steps is a level by itself.
void add_special_layer(BlockProgram& program, const DecodingGraph& graph, std::span<const Circulant> layer,
                       const BlockStep& checks) {
    const uint32_t size = graph.size, hidden = program.certain_place + 1;
    const auto copy = [](uint32_t from, uint32_t to, uint32_t count) {
        return BlockStep{.count = count, .from = from, .to = to, .operation = BlockStep::copy};
    };
    std::vector<BlockStep> steps, hide, restore, merges;
    uint32_t spare = hidden + 1;
    for (uint32_t e = 0; e < layer.size(); ++e) {
        const auto [row, column, shift] = layer[e];
        uint32_t start = column * size;
        if (e > 0 && column == layer[e - 1].column) {
            steps.insert(steps.end(), {copy(start, spare, size), copy(start, spare + size, size)});
            merges.push_back({.count = size,
                              .degree = checks.degree,
                              .edge = e,
                              .from = spare,
                              .to = start,
                              .shift = shift,
                              .operation = BlockStep::merge});
            program.edges[checks.edge + e].first = spare + shift;
            start = std::exchange(spare, spare + 2 * size);
        }
        if (!graph.hole || graph.hole->circulant != layer[e]) continue;
        program.hole_edge = checks.edge + e;
        program.hole_row = graph.hole->row;
        const uint32_t place = start + (program.hole_row + shift) % size;
        hide = {copy(place, hidden, 1), copy(program.certain_place, place, 1)};
        restore = {copy(hidden, place, 1),
                   {.count = 1,
                    .degree = checks.degree,
                    .edge = e,
                    .from = program.hole_row,
                    .operation = BlockStep::forget}};
    }
    program.belief_count = std::max(program.belief_count, spare);
    if (!program.steps.empty()) program.steps.back().ends_level = true;
    for (const std::vector<BlockStep>& part : {steps, hide, {checks}, restore, merges}) {
        for (const BlockStep& step : part) program.steps.emplace_back(step).ends_level = true;
    }
}

/// The steps of one level start on different warps, so that they run side by side.
void assign_threads(BlockProgram& program) {
    size_t most = std::max<size_t>(cuda::kWarpSize, round_up(program.belief_count / 32, cuda::kWarpSize)),
           used = 0;
    for (BlockStep& step : program.steps) {
        step.first_thread = used;
        most = std::max(most, used += round_up(step.count, cuda::kWarpSize));
        if (step.ends_level) used = 0;
    }
    program.threads = std::min<size_t>(most, BlockProgram::kMostThreads);
    for (BlockStep& step : program.steps) step.first_thread %= program.threads;
}

}  // namespace

BlockProgram::BlockProgram(const DecodingGraph& graph)
    : belief_count(graph.place_count + 2), certain_place(graph.place_count) {
    if ((graph.edge_count() + graph.place_count) >> 26 != 0)
        fail<LimitError>("a GPU decodes codes of at most 2^26 edges and bits, but this one has {} edges",
                         graph.edge_count());
    const std::vector<LevelledLayer> layers = level_layers(graph);
    for (auto first = layers.begin(), end = first; first != layers.end(); first = end) {
        BlockStep step{.degree = static_cast<uint32_t>(first->circulants.size()),
                       .edge = static_cast<uint32_t>(edges.size()),
                       .operation = BlockStep::checks};
        for (; end != layers.end() && end->key() == first->key(); ++end) {
            add_edges(*this, graph.size, end->circulants);
            step.count += graph.size;
        }
        step.ends_level = end == layers.end() || end->level != first->level;
        first->is_plain ? steps.push_back(step) : add_special_layer(*this, graph, first->circulants, step);
    }
    assign_threads(*this);
}

}  // namespace cavity::codes
