#include "cavity/tables/loop_nest.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "cavity/base/costs.h"

namespace cavity::tables {

namespace {

constexpr size_t kBlockEntries = 1024;
/// A block below this size costs more to start than to run, so it takes another axis even if that makes it
/// large.
constexpr size_t kSmallBlock = 128;
constexpr size_t kLargeBlock = 8192;
constexpr size_t kLongestCompoundRow = 65536;

/// The order of the loops: axes on which many inputs depend go outside, where they change least often.
class LevelOrder {
  public:
    LevelOrder(size_t count, std::span<const InputTable> inputs) : outer_(axis_bit(count) - 1) {
        if (count == 0) return;
        std::array<size_t, kMaxAxes> uses{};
        for (const InputTable& input : inputs) {
            for (AxisMask rest = input.axes & outer_; rest != 0; rest &= rest - 1)
                ++uses[std::countr_zero(rest)];
        }
        const auto order = std::span(axes_).subspan(1, count);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order,
                          [&](size_t a, size_t b) { return std::pair(uses[b], a) < std::pair(uses[a], b); });
        for (size_t level = 1; level <= count; ++level) levels_[axes_[level]] = level;
    }

    size_t axis(size_t level) const { return axes_[level]; }
    size_t level(size_t axis) const { return levels_[axis]; }
    size_t innermost_level(AxisMask axes) const {
        size_t innermost = 0;
        for (axes &= outer_; axes != 0; axes &= axes - 1)
            innermost = std::max(innermost, level(std::countr_zero(axes)));
        return innermost;
    }

  private:
    AxisMask outer_;
    std::array<uint8_t, kMaxAxes + 1> axes_, levels_;
};

/// Follows the first `count` offsets with copies of them, each a further `stride` on. Returns the new count.
template <typename Offset>
size_t add_slower_axis(Offset* offsets, size_t count, State extent, size_t stride) {
    for (size_t i = count; i < count * extent; ++i) offsets[i] = offsets[i - count] + stride;
    return count * extent;
}

/// Room for `count` more at `used`, which it advances.
template <typename T>
T* claim(Buffer<T>& buffer, size_t& used, size_t count) {
    if (used + count > buffer.size()) buffer.resize(2 * (used + count));
    used += count;
    return buffer.data() + used - count;
}

void list_columns(std::span<const State> shape, size_t first_row_axis, AxisMask axes, int64_t* columns) {
    columns[0] = 0;
    for (size_t axis = shape.size(), count = 1, stride = 1; axis-- > first_row_axis;) {
        const bool has_axis = (axes & axis_bit(axis)) != 0;
        count = add_slower_axis(columns, count, shape[axis], has_axis ? stride : 0);
        if (has_axis) stride *= shape[axis];
    }
}

/// Lists the block's rows, with the axes that the table lacks running fastest. Returns how many rows those
/// span.
size_t list_places(std::span<const State> shape, const BlockShape& block, size_t padded_row, AxisMask axes,
                   uint32_t* places) {
    places[0] = 0;
    size_t count = 1;
    const auto add_axes = [&](AxisMask chosen) {
        for (size_t axis = block.first_row_axis, stride = padded_row; axis-- > block.first_axis;
             stride *= shape[axis]) {
            if (chosen & axis_bit(axis)) count = add_slower_axis(places, count, shape[axis], stride);
        }
        return count;
    };
    const size_t repeats = add_axes(~axes);
    add_axes(axes);
    return repeats;
}

}  // namespace

BlockShape::BlockShape(std::span<const State> shape) {
    size_t axis = shape.size();
    for (; axis > 0; row *= shape[--axis]) {
        const size_t longer = row * shape[axis - 1];
        const bool wastes_lanes = 4 * row < 3 * round_up(row, kTablePadding);
        const size_t longest = row < kTablePadding ? kLongestCompoundRow : wastes_lanes ? kSmallBlock : 0;
        if (row > 1 && longer > longest) break;
    }
    first_row_axis = axis;
    for (; axis > 0; rows *= shape[--axis]) {
        if (rows * row * shape[axis - 1] > (rows * row < kSmallBlock ? kLargeBlock : kBlockEntries)) break;
    }
    first_axis = axis;
}

void LoopNest::build(const Contraction& contraction, AxisMask fixed, size_t vector_lanes) {
    const auto& [algebra, shape, inputs, outputs, shifts] = contraction;
    const BlockShape blocking(shape);
    row = blocking.row;
    padded_row = round_up(row, vector_lanes);
    block = padded_row * blocking.rows;
    depth = blocking.first_axis;

    const LevelOrder order(depth, inputs.first(inputs.size() - shifts));
    if (levels.size() <= depth) levels.resize(depth + 1);
    for (size_t i = 0; i <= depth; ++i) {
        levels[i].extent = i == 0 || (fixed & axis_bit(order.axis(i))) ? 1 : shape[order.axis(i)];
        levels[i].constants.clear();
        levels[i].inputs.clear();
        levels[i].outputs.clear();
        levels[i].steps.clear();
    }

    accesses.clear();
    size_t places_used = 0;
    size_t columns_used = 0;
    const auto add_access = [&](AxisMask axes, const double* values) {
        const auto index = static_cast<uint32_t>(accesses.size());
        const size_t width = table_size(shape, axes & ~(axis_bit(blocking.first_row_axis) - 1));
        Access access{const_cast<double*>(values), width, 0, 0, places_used, columns_used};
        access.repeats =
            list_places(shape, blocking, padded_row, axes, claim(places, places_used, blocking.rows));
        access.distinct = static_cast<uint32_t>(blocking.rows) / access.repeats;
        if (width != 1 && width != row) {
            int64_t* list = claim(columns, columns_used, padded_row);
            list_columns(shape, blocking.first_row_axis, axes, list);
            std::fill(list + row, list + padded_row, 0);
        }
        for (size_t axis = depth, stride = width * access.distinct; axis-- > 0;) {
            if (!(axes & axis_bit(axis))) continue;
            levels[order.level(axis)].steps.push_back({index, stride});
            stride *= shape[axis];
        }
        accesses.push_back(access);
        return index;
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
        const bool is_shift = i + shifts >= inputs.size();
        Level& level = levels[is_shift ? depth : order.innermost_level(inputs[i].axes)];
        const bool is_constant = !is_shift && inputs[i].axes < axis_bit(depth);
        (is_constant ? level.constants : level.inputs)
            .push_back(add_access(inputs[i].axes, inputs[i].values));
    }
    for (const OutputTable& output : outputs) {
        levels[order.innermost_level(output.axes)].outputs.push_back(add_access(output.axes, output.values));
    }
}

double contraction_bytes(std::span<const State> shape) {
    const BlockShape blocking(shape);
    return 1.0 * LoopNest::scratch_blocks(blocking.first_axis) * blocking.rows *
           round_up(blocking.row, kTablePadding) * sizeof(double);
}

double contraction_work(std::span<const State> shape, std::span<const InputTable> inputs) {
    const BlockShape blocking(shape);
    const LevelOrder order(blocking.first_axis, inputs);
    std::array<double, kMaxAxes + 1> entries_at;
    entries_at[0] = static_cast<double>(blocking.row * blocking.rows);
    for (size_t i = 1; i <= blocking.first_axis; ++i)
        entries_at[i] = entries_at[i - 1] * shape[order.axis(i)];
    double work = 2 * (entries_at[blocking.first_axis] + Costs::kOperationsToStartATable);
    for (const InputTable& input : inputs)
        work += entries_at[order.innermost_level(input.axes)] + Costs::kOperationsToStartATable;
    return work;
}

}  // namespace cavity::tables
