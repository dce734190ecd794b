#pragma once

// Elimination is belief propagation on a junction tree, whose cliques are called *fronts*. A front's rows are
// its *pivots*, which it eliminates, and then its *separator*, on which it sends a message to its parent.

#include "cavity/gaussian/elimination/fill.h"

namespace cavity::gaussian {

struct Front {
    static constexpr uint32_t kNoParent = ~uint32_t{0};

    uint32_t first;  ///< The place of its first pivot in the order of elimination. The others follow.
    uint32_t pivots;
    uint32_t separator;
    uint32_t parent;
    size_t separator_start;  ///< Its offset in `FrontTree::separator_places` and `separator_slots`.
    size_t factor_start;     ///< Where its rows begin in the factor R. Each has `size()` entries.

    size_t size() const { return pivots + separator; }
};

/// All that elimination needs to know of a matrix's pattern. New values in the same pattern can reuse it.
struct FrontTree {
    FrontTree(const BlockGraph& graph, const Fill& fill);

    size_t size() const { return order.size(); }
    /// The places of a front's separator, ascending.
    std::span<const uint32_t> separator_of(const Front& front) const {
        return {separator_places.data() + front.separator_start, front.separator};
    }
    /// The index within the parent front of each row of the separator.
    std::span<const uint32_t> slots_in_parent(const Front& front) const {
        return {separator_slots.data() + front.separator_start, front.separator};
    }
    /// Sets `slots[place]` to that row's number within the front, for each of its rows.
    void note_slots(const Front& front, std::span<uint32_t> slots) const;

    // Forecasts, in nanoseconds of counted work.

    static double front_cost(double pivots, double separator);
    double solving_cost() const;

    Buffer<uint32_t> order, places;  ///< The row in each place, and the place of each row.
    Buffer<Front> fronts;  ///< Each subtree is together, with its root last and its largest subtree first.
    Buffer<uint32_t> separator_places, separator_slots;
    size_t factor_numbers = 0;  ///< The doubles that the rows of R take.
    size_t widest = 0;          ///< The size of the largest front.
    double entries = 0;         ///< The structural non-zeros of R above its diagonal.
    double factoring_cost = 0;
};

}  // namespace cavity::gaussian
