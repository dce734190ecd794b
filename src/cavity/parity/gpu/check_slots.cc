#include "cavity/parity/gpu/check_slots.h"

#include <algorithm>

#include "cavity/base/buffer.h"
#include "cavity/base/fail.h"
#include "cavity/cuda/kernel.h"

namespace cavity::parity {

namespace {

/// The checks that a warp takes together, heaviest first.
struct WarpTask {
    std::span<const uint32_t> checks;
    uint32_t group_size, edge_count;
};

std::vector<WarpTask> cut_into_tasks(const TannerGraph& graph, std::span<const uint32_t> level) {
    std::vector<WarpTask> tasks;
    while (!level.empty() && !graph.variables_of(level.front()).empty()) {
        const uint32_t degree = graph.variables_of(level.front()).size();
        const uint32_t group =
            std::min(cuda::kWarpSize, std::bit_ceil((degree - 1) / CheckSlot::kHeldEdges + 1));
        const size_t count = std::min<size_t>(level.size(), cuda::kWarpSize / group);
        tasks.push_back({level.first(count), group, (degree + group - 1) / group});
        level = level.subspan(count);
    }
    return tasks;
}

/// Fills rows of a warp's edges, at most `kHeldEdges` of them. A row is read at once, and takes as long as
/// its busiest bank of shared memory. So each edge goes to the row in which its bank is least used.
void deal_edges(const TannerGraph& graph, const WarpTask& task, size_t first_row, std::span<uint32_t> rows) {
    const size_t row_count = rows.size() / cuda::kWarpSize;
    std::array<std::array<uint8_t, cuda::kWarpSize>, CheckSlot::kHeldEdges> bank_uses{};
    for (size_t c = 0; c < task.checks.size(); ++c) {
        const std::span<const uint32_t> variables = graph.variables_of(task.checks[c]);
        const size_t end = std::min(variables.size(), (first_row + row_count) * task.group_size);
        std::array<uint32_t, CheckSlot::kHeldEdges> filled{};
        for (size_t i = first_row * task.group_size; i < end; ++i) {
            const uint32_t bank = variables[i] / 2 % cuda::kWarpSize;  // A bank holds two int8 words.
            const auto cost = [&](size_t row) {
                return std::tuple(filled[row] == task.group_size, bank_uses[row][bank], filled[row]);
            };
            size_t best = 0;
            for (size_t row = 1; row < row_count; ++row) best = cost(row) < cost(best) ? row : best;
            ++bank_uses[best][bank];
            rows[best * cuda::kWarpSize + c * task.group_size + filled[best]++] = variables[i];
        }
    }
}

void lay_out(const TannerGraph& graph, const WarpTask& task, std::span<CheckSlot> warp, Support& edges) {
    const size_t first = edges.size();
    edges.resize(first + size_t{task.edge_count} * cuda::kWarpSize, graph.variable_count());
    if (edges.size() >> 30 != 0)
        fail<LimitError>("a GPU sweeps at most 2^30 edges, and this graph needs more");
    for (uint32_t row = 0; row < task.edge_count; row += CheckSlot::kHeldEdges) {
        const size_t count = std::min(CheckSlot::kHeldEdges, task.edge_count - row);
        deal_edges(graph, task, row,
                   std::span(edges).subspan(first + size_t{row} * cuda::kWarpSize, count * cuda::kWarpSize));
    }
    for (uint32_t thread = 0; thread < cuda::kWarpSize; ++thread) {
        CheckSlot& slot = warp[thread];
        slot = {.check = task.checks[std::min<size_t>(thread / task.group_size, task.checks.size() - 1)],
                .first_edge = static_cast<uint32_t>(first + thread),
                .shape = task.edge_count << 7 | task.group_size << 1};
        for (uint32_t e = 0; e < std::min(task.edge_count, CheckSlot::kHeldEdges); ++e)
            slot.variables[e] = edges[slot.first_edge + e * cuda::kWarpSize];
    }
}

}  // namespace

CheckSlots::CheckSlots(const TannerGraph& graph) {
    std::vector<Support> levels;
    for (uint32_t check = 0; check < graph.check_count(); ++check) {
        levels.resize(std::max<size_t>(levels.size(), graph.levels()[check] + 1));
        levels[graph.levels()[check]].push_back(check);
    }
    std::vector<std::vector<WarpTask>> tasks;
    size_t warps = 1 + graph.variable_count() / 1024;  // The passes over the variables want threads too.
    for (Support& level : levels) {
        std::ranges::stable_sort(level, std::greater(),
                                 [&](uint32_t c) { return graph.variables_of(c).size(); });
        warps = std::max(warps, tasks.emplace_back(cut_into_tasks(graph, level)).size());
    }
    threads = std::min<size_t>(warps * cuda::kWarpSize, kMostThreads);
    for (const std::vector<WarpTask>& level : tasks) {
        if (level.empty()) continue;
        const size_t first = slots.size();
        slots.resize(first + round_up(level.size() * cuda::kWarpSize, threads));
        for (size_t t = 0; t < level.size(); ++t)
            lay_out(graph, level[t], std::span(slots).subspan(first + t * cuda::kWarpSize), edge_variables);
        for (CheckSlot& slot : std::span(slots).last(threads)) slot.shape |= 1;
    }
}

}  // namespace cavity::parity
