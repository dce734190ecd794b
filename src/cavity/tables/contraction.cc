#include "cavity/tables/contraction.h"

#include <algorithm>
#include <bit>

#include "cavity/base/parallel.h"
#include "cavity/tables/loop_nest.h"

namespace cavity::tables {

namespace {

constexpr size_t kSmallestPiece = size_t{1} << 17;
/// More pieces than this are made only to keep each short, so that no thread is left waiting for long.
constexpr size_t kEnoughPieces = 64;
constexpr size_t kLargestPiece = size_t{1} << 23;
constexpr double kMostCopiedEntries = 1 << 17;

/// The axes whose states name the pieces. An output that lacks one of them needs a copy for each of its
/// states, so those of the large outputs come first. The choice ignores the thread count, and so do the sums.
AxisMask choose_split(const Contraction& contraction) {
    const auto shape = contraction.shape;
    const size_t entries = table_size(shape, axis_bit(shape.size()) - 1);
    if (entries < 2 * kSmallestPiece) return 0;
    const size_t outer_axes = BlockShape(shape).first_axis;
    AxisMask split = 0;
    for (size_t pieces = 1; pieces < kEnoughPieces || entries / pieces > kLargestPiece;) {
        AxisMask best = 0;
        double fewest_copies = std::min(kMostCopiedEntries, entries / 32.0);
        for (size_t axis = 0; axis < outer_axes; ++axis) {
            const AxisMask wider = split | axis_bit(axis);
            if (wider == split || entries / (pieces * shape[axis]) < kSmallestPiece / 4) continue;
            double copies = 0;
            for (const OutputTable& output : contraction.outputs) {
                if (wider & ~output.axes) copies += table_size(shape, output.axes | wider);
            }
            if (copies < fewest_copies) std::tie(best, fewest_copies) = std::pair(wider, copies);
        }
        if (best == 0) break;
        split = best;
        pieces = table_size(shape, split);
        if (entries / pieces < 2 * kSmallestPiece) break;
    }
    return split;
}

/// Where a table on `axes` starts within one piece.
size_t piece_offset(std::span<const State> shape, AxisMask split, size_t piece, AxisMask axes) {
    size_t offset = 0;
    for (size_t axis = shape.size(), stride = 1; axis-- > 0;) {
        const bool has_axis = (axes & axis_bit(axis)) != 0;
        if (split & axis_bit(axis)) {
            if (has_axis) offset += piece % shape[axis] * stride;
            piece /= shape[axis];
        }
        if (has_axis) stride *= shape[axis];
    }
    return offset;
}

}  // namespace

size_t table_size(std::span<const State> shape, AxisMask axes) {
    size_t size = 1;
    for (; axes != 0; axes &= axes - 1) size *= shape[std::countr_zero(axes)];
    return size;
}

Contractor::Contractor(size_t threads, Budget& budget)
    : threads_(threads), budget_(budget), nest_(std::make_unique<LoopNest>()) {}

Contractor::~Contractor() = default;

void Contractor::run(const Contraction& contraction) {
    const AxisMask split = choose_split(contraction);
    if (split != 0) return run_in_pieces(contraction, split);
    run_loops(contraction, 0, *nest_, budget_);
}

void Contractor::report_work() {
    budget_.advance(std::exchange(nest_->unreported_work, 0));
}

void Contractor::run_in_pieces(const Contraction& whole, AxisMask split) {
    const bool takes_maximum = whole.algebra == Algebra::max_sum;
    std::vector<OutputTable> unshared(whole.outputs.begin(), whole.outputs.end());
    std::vector<Buffer<double>> copies(unshared.size());
    for (size_t i = 0; i < unshared.size(); ++i) {
        const AxisMask wider = unshared[i].axes | split;
        if (wider == unshared[i].axes) continue;
        copies[i].assign(table_size(whole.shape, wider) + kTablePadding, takes_maximum ? kLogZero : 0);
        unshared[i] = {wider, copies[i].data()};
    }

    const size_t pieces = table_size(whole.shape, split);
    const bool alone = thread_count(threads_) == 1;
    parallel_for(threads_, pieces, 1, [&](size_t piece, size_t) {
        std::vector<InputTable> inputs(whole.inputs.begin(), whole.inputs.end());
        std::vector<OutputTable> outputs = unshared;
        for (InputTable& table : inputs) table.values += piece_offset(whole.shape, split, piece, table.axes);
        for (OutputTable& table : outputs)
            table.values += piece_offset(whole.shape, split, piece, table.axes);
        LoopNest own_nest;
        run_loops({whole.algebra, whole.shape, inputs, outputs, whole.shifts}, split,
                  alone ? *nest_ : own_nest, budget_);
        if (!alone) budget_.advance(own_nest.unreported_work);
    });

    for (size_t i = 0; i < unshared.size(); ++i) {
        if (copies[i].empty()) continue;
        std::vector<State> shape(whole.shape.size(), 1);
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            if (unshared[i].axes & axis_bit(axis)) shape[axis] = whole.shape[axis];
        }
        const InputTable copy{unshared[i].axes, unshared[i].values};
        const Algebra algebra = takes_maximum ? Algebra::max_sum : Algebra::sum_product;
        run_loops({algebra, shape, {&copy, 1}, whole.outputs.subspan(i, 1)}, 0, *nest_, budget_);
    }
}

}  // namespace cavity::tables
