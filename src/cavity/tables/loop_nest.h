#pragma once

// The loops of one contraction. The last axes form a *row* of a few vectors, the axes before them a *block*
// of rows that stays in the first-level cache, and each remaining axis is a loop, or *level*, over blocks.
//
// An input is multiplied in at the innermost level on which it depends, and the product is reused by the
// loops within. Likewise an output gets the sum of all those loops at once. Where a product is all zero, they
// are skipped.

#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/tables/contraction.h"

namespace cavity::tables {

struct BlockShape {
    explicit BlockShape(std::span<const State> shape);

    size_t first_axis;      ///< Those before it are levels.
    size_t first_row_axis;  ///< Those before it pick a row.
    size_t row = 1;
    size_t rows = 1;
};

struct LoopNest {
    /// How one table meets a block. With rows on axes (a, b), a table that has only b, two states each, and
    /// rows of 8: `distinct` and `repeats` are 2, and its `places` are {0, 16, 8, 24}.
    struct Access {
        double* values;       ///< Moves with the loops. An input is only read.
        size_t width;         ///< The table's entries in one row: from 1 to all.
        uint32_t distinct;    ///< The table's rows in one block, which lie one after another.
        uint32_t repeats;     ///< How many rows of the block meet each of them.
        size_t first_place;   ///< In `places`: where those rows start in the block.
        size_t first_column;  ///< In `columns`: the table's entry for each of the row's, unless it has one or
                              ///< all.
    };
    struct Step {
        uint32_t access;
        size_t stride;
    };
    struct Level {
        State extent;
        /// Inputs that are one number throughout a block. They are multiplied together first.
        std::vector<uint32_t> constants;
        std::vector<uint32_t> inputs, outputs;  ///< Indices of `accesses`.
        std::vector<Step> steps;                ///< The tables that have this level's axis.
    };

    /// Loops on the `fixed` axes run once, at the state to which the tables' pointers have been moved.
    void build(const Contraction& contraction, AxisMask fixed, size_t vector_lanes);

    /// A product and a sum for each level, the ones, and a spare.
    static size_t scratch_blocks(size_t depth) { return 2 * depth + 4; }

    size_t row, padded_row, block;
    size_t depth;               ///< The number of the innermost level. Level 0 is outside all loops.
    std::vector<Level> levels;  ///< May be longer than needed, to keep their memory.
    std::vector<Access> accesses;
    Buffer<uint32_t> places;
    Buffer<int64_t> columns;
    Buffer<double> scratch;
    size_t unreported_work = 0;
};

/// Builds the loops and runs them on the best vector target.
void run_loops(const Contraction& contraction, AxisMask fixed, LoopNest& nest, Budget& budget);

}  // namespace cavity::tables
