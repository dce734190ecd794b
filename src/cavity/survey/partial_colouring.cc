#include "cavity/survey/partial_colouring.h"

namespace cavity::survey {

Objections::Objections(const ListColouring& problem)
    : stride_(problem.colours + 1), counts_(problem.graph.vertex_count() * stride_, 0) {
    constexpr uint32_t kBarred = 1U << 31;
    for (uint32_t v = 0; v < problem.graph.vertex_count(); ++v) {
        for (size_t c = 0; c < problem.colours; ++c) {
            counts_[v * stride_ + c] = problem.is_barred(v, c) ? kBarred : 0;
            counts_[v * stride_ + problem.colours] += problem.is_barred(v, c) ? 0 : 1;
        }
    }
}

bool PartialColouring::assign(uint32_t vertex, uint32_t colour) {
    trail_.clear();
    if (objections_.of(vertex)[colour] > 0) return false;
    set(vertex, colour);
    while (!cornered_.empty()) {
        const uint32_t next = cornered_.back();
        cornered_.pop_back();
        if (values_[next] != kUnset) continue;
        if (objections_.choices(next) == 0) {
            for (const uint32_t undone : trail_) release(undone);
            trail_.clear();
            cornered_.clear();
            return false;
        }
        set(next, objections_.least_opposed(next));
    }
    return true;
}

void PartialColouring::release(uint32_t vertex) {
    const uint32_t colour = std::exchange(values_[vertex], kUnset);
    for (const uint32_t u : graph_.neighbours(vertex)) objections_.remove(u, colour);
}

void PartialColouring::set(uint32_t vertex, uint32_t colour) {
    values_[vertex] = colour;
    trail_.push_back(vertex);
    for (const uint32_t u : graph_.neighbours(vertex)) {
        objections_.add(u, colour);
        if (objections_.choices(u) <= 1) cornered_.push_back(u);
    }
}

}  // namespace cavity::survey
