#pragma once

#include <span>

#include "cavity/factors/potential.h"

namespace cavity::tables {

/// The states to visit along one axis of a table.
struct WalkAxis {
    size_t stride;
    std::span<const State> states;
};

/// Calls `visit(base + Σ stride × state)` for each choice of states, the last axis running fastest.
/// This slices, permutes and expands tables.
template <typename Visit>
void walk_table(std::span<const WalkAxis> axes, size_t base, const Visit& visit) {
    if (axes.empty()) return visit(base);
    const auto [stride, states] = axes.front();
    if (axes.size() == 1) {
        for (const State state : states) visit(base + stride * state);
    } else if (axes.size() == 2) {
        const auto [inner_stride, inner_states] = axes.back();
        for (const State state : states) {
            for (const State inner : inner_states) visit(base + stride * state + inner_stride * inner);
        }
    } else {
        for (const State state : states) walk_table(axes.subspan(1), base + stride * state, visit);
    }
}

}  // namespace cavity::tables
