// Nested dissection cuts a graph by a small separator, and eliminates the two sides before it.
//
// METIS's own ordering would go on to pieces too small to repay the cut, and it takes over the process's
// signal handlers while it runs. So METIS is used only to find separators.

#include <metis.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/gaussian/elimination/ordering.h"

namespace cavity::gaussian {

namespace {

constexpr idx_t kSeparatorSide = 2;

/// METIS seeds the C library's one random generator, so calls take turns, and put the caller's state back. A
/// fork waits for its turn too, since the child would inherit that generator's own lock.
std::mutex random_generator;
[[maybe_unused]] const int kForksTakeTurns = pthread_atfork(
    [] { random_generator.lock(); }, [] { random_generator.unlock(); }, [] { random_generator.unlock(); });

/// Gives each node the side 0 or 1, or `kSeparatorSide`.
std::vector<idx_t> find_sides(const BlockGraph& graph) {
    idx_t size = graph.size(), separator = 0;
    std::vector<idx_t> starts(graph.neighbours.starts.begin(), graph.neighbours.starts.end());
    std::vector<idx_t> neighbours(graph.neighbours.items.begin(), graph.neighbours.items.end());
    std::vector<idx_t> weights(size), sides(size, kSeparatorSide);
    for (idx_t node = 0; node < size; ++node) weights[node] = graph.dimension(node);
    std::array<idx_t, METIS_NOPTIONS> options;
    METIS_SetDefaultOptions(options.data());
    options[METIS_OPTION_NITER] = 1;  // More rounds of refinement cost more than they save.
    static std::array<char, 128> own_state;
    const std::scoped_lock lock(random_generator);
    char* callers_state = initstate(1, own_state.data(), own_state.size());
    METIS_ComputeVertexSeparator(&size, starts.data(), neighbours.data(), weights.data(), options.data(),
                                 &separator, sides.data());
    setstate(callers_state);
    return sides;
}

/// A part of the graph, and its nodes' numbers in the whole.
struct GraphPart {
    BlockGraph graph;
    Buffer<uint32_t> names;
};

GraphPart one_side(const BlockGraph& graph, std::span<const uint32_t> names, std::span<const idx_t> sides,
                   idx_t side) {
    GraphPart part{{.offsets = {0}}};
    Buffer<uint32_t> new_numbers(graph.size());
    for (uint32_t node = 0; node < graph.size(); ++node) {
        new_numbers[node] = part.names.size();
        if (sides[node] == side) part.names.push_back(names[node]);
    }
    for (uint32_t node = 0; node < graph.size(); ++node) {
        if (sides[node] != side) continue;
        for (const uint32_t other : graph.neighbours[node]) {
            if (sides[other] == side) part.graph.neighbours.items.push_back(new_numbers[other]);
        }
        part.graph.neighbours.close();
        part.graph.offsets.push_back(part.graph.offsets.back() + graph.dimension(node));
    }
    return part;
}

class Dissection {
  public:
    Dissection(size_t size, const std::atomic<bool>& is_cancelled)
        : piece_of(size, 0), is_cancelled_(is_cancelled) {}

    /// `border` is the number of rows in the enclosing separator, which predicts the size of this part's own.
    void cut(const BlockGraph& graph, std::span<const uint32_t> names, double border) {
        const double at_stake = Costs::kMultiplication * border * border * border;
        if (is_cancelled_ || graph.edge_count() == 0 || at_stake < separator_cost(graph))
            return keep_together(names);
        const std::vector<idx_t> sides = find_sides(graph);
        std::array<double, 3> rows = {};
        for (uint32_t node = 0; node < graph.size(); ++node) rows[sides[node]] += graph.dimension(node);
        if (rows[0] == 0 || rows[1] == 0) return keep_together(names);
        Buffer<uint32_t> separator;
        for (uint32_t node = 0; node < graph.size(); ++node) {
            if (sides[node] == kSeparatorSide) separator.push_back(names[node]);
        }
        for (const idx_t side : {0, 1}) {
            const GraphPart part = one_side(graph, names, sides, side);
            // An empty separator predicts nothing about the sides' own, so the last size is kept.
            cut(part.graph, part.names, separator.empty() ? border : rows[kSeparatorSide]);
        }
        keep_together(separator);
    }

    Buffer<uint32_t> piece_of;
    uint32_t piece_count = 0;

  private:
    void keep_together(std::span<const uint32_t> names) {
        for (const uint32_t name : names) piece_of[name] = piece_count;
        ++piece_count;
    }

    const std::atomic<bool>& is_cancelled_;
};

}  // namespace

Buffer<uint32_t> dissect(const BlockGraph& graph, const std::atomic<bool>& is_cancelled) {
    Buffer<uint32_t> names(graph.size());
    std::iota(names.begin(), names.end(), 0);
    Dissection dissection(graph.size(), is_cancelled);
    dissection.cut(graph, names, graph.offsets.back());
    return std::move(dissection.piece_of);
}

Buffer<uint32_t> order_by_pieces(std::span<const uint32_t> order, std::span<const uint32_t> piece_of) {
    const auto by_piece = [&](const auto& add) {
        for (const uint32_t node : order) add(piece_of[node], node);
    };
    return Lists<uint32_t>::grouped(std::ranges::max(piece_of) + 1, by_piece).items;
}

}  // namespace cavity::gaussian
