#include "cavity/pairwise/sweep_order.h"

#include <algorithm>
#include <bit>

namespace cavity::pairwise {

namespace {

/// News takes a sweep to cross from one segment to the next, so they must be deep.
constexpr size_t kLayersPerSegment = 256;
constexpr uint32_t kUnmet = ~uint32_t{0};

/// A breadth-first search of each component, from where a first search ends.
struct Layers {
    explicit Layers(const Lists<VariableId, uint32_t>& neighbours) : depths(neighbours.size(), kUnmet) {
        met.reserve(neighbours.size());
        for (VariableId root = 0; root < neighbours.size(); ++root) {
            if (depths[root] != kUnmet) continue;
            const size_t first = met.size();
            search_from(root, neighbours);
            const VariableId far_end = met.back();
            for (; met.size() > first; met.pop_back()) depths[met.back()] = kUnmet;
            search_from(far_end, neighbours);
            count = std::max<size_t>(count, depths[met.back()] + 1);
        }
    }

    void search_from(VariableId root, const Lists<VariableId, uint32_t>& neighbours) {
        depths[root] = 0;
        met.push_back(root);
        for (size_t next = met.size() - 1; next < met.size(); ++next) {
            for (const VariableId neighbour : neighbours[met[next]]) {
                if (depths[neighbour] != kUnmet) continue;
                depths[neighbour] = depths[met[next]] + 1;
                met.push_back(neighbour);
            }
        }
    }

    Buffer<VariableId> met;
    Buffer<uint32_t> depths;
    size_t count = 0;
};

/// Gives each variable the first colour that no neighbour in its layer has.
Buffer<uint32_t> colour_within(const Layers& layers, const Lists<VariableId, uint32_t>& neighbours) {
    Buffer<uint32_t> colours(neighbours.size(), kUnmet);
    std::vector<VariableId> barred_for{kNoVariable};
    for (const VariableId variable : layers.met) {
        for (const VariableId neighbour : neighbours[variable]) {
            if (layers.depths[neighbour] == layers.depths[variable] && colours[neighbour] != kUnmet)
                barred_for[colours[neighbour]] = variable;
        }
        uint32_t colour = 0;
        while (barred_for[colour] == variable) ++colour;
        colours[variable] = colour;
        if (colour + 1 == barred_for.size()) barred_for.push_back(kNoVariable);
    }
    return colours;
}

/// Brings together the variables with as many edges behind and ahead, so that the processor can predict the
/// lengths of a sweep's loops.
Buffer<VariableId> sorted_by_shape(std::span<const VariableId> variables, std::span<const uint32_t> level_of,
                                   const Lists<VariableId, uint32_t>& neighbours) {
    constexpr size_t kCounts = 16;
    Buffer<uint8_t> shapes(variables.size());
    for (VariableId variable = 0; variable < shapes.size(); ++variable) {
        const auto around = neighbours[variable];
        size_t behind = 0;
        for (const VariableId other : around) behind += level_of[other] < level_of[variable];
        shapes[variable] =
            std::min(behind, kCounts - 1) * kCounts + std::min(around.size() - behind, kCounts - 1);
    }
    return Lists<VariableId, uint32_t>::grouped(kCounts * kCounts,
                                                [&](const auto& add) {
                                                    for (const VariableId variable : variables)
                                                        add(shapes[variable], variable);
                                                })
        .items;
}

}  // namespace

SweepOrder::SweepOrder(const Lists<VariableId, uint32_t>& neighbours, size_t most_segments)
    : variables(neighbours.size()), segment_starts{0} {
    const Layers layers(neighbours);
    Buffer<uint32_t> colours = colour_within(layers, neighbours);
    std::vector<uint32_t> sizes(layers.count), widths(layers.count);
    for (VariableId variable = 0; variable < variables.size(); ++variable) {
        const uint32_t depth = layers.depths[variable];
        ++sizes[depth];
        widths[depth] = std::max(widths[depth], colours[variable] + 1);
    }

    const size_t segments = std::bit_floor(
        std::clamp<size_t>(layers.count / kLayersPerSegment, 1, std::max<size_t>(most_segments, 1)));
    std::vector<uint32_t> first_levels(layers.count), between;
    uint32_t levels = 0;
    for (size_t depth = 0, passed = 0; depth < layers.count; ++depth) {
        passed += sizes[depth];
        const bool follows_a_cut = !between.empty() && between.back() + 1 == depth;
        if (passed * segments > segment_starts.size() * variables.size() && !follows_a_cut) {
            between.push_back(depth);
            segment_starts.push_back(levels);
        } else {
            first_levels[depth] = std::exchange(levels, levels + widths[depth]);
        }
    }
    segment_starts.push_back(levels);
    for (const uint32_t depth : between) first_levels[depth] = std::exchange(levels, levels + widths[depth]);

    Buffer<uint32_t> level_of = std::move(colours);
    for (VariableId variable = 0; variable < variables.size(); ++variable)
        level_of[variable] += first_levels[layers.depths[variable]];
    const Buffer<VariableId> by_shape = sorted_by_shape(layers.met, level_of, neighbours);
    counting_sort(
        levels, level_starts,
        [&](const auto& add) {
            for (const VariableId variable : by_shape) add(level_of[variable], variable);
        },
        [&](size_t node, VariableId variable) { variables[node] = variable; });
}

}  // namespace cavity::pairwise
