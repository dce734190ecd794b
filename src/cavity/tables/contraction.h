#pragma once

// The table algebra: multiply some tables and sum the product onto others,
//
//     output_j(x_j) ⊕= ⊕_{x \ x_j} ⊗_i input_i(x_i),
//
// without ever storing the product. All tables lie on subsets of one list of axes and keep that list's order,
// the last axis running fastest. A batch of cases is one more axis, the last, which messages keep.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "cavity/base/budget.h"
#include "cavity/factors/potential.h"

namespace cavity::tables {

/// Bit i says that a table has axis i.
using AxisMask = uint64_t;
constexpr size_t kMaxAxes = 63;
constexpr AxisMask axis_bit(size_t axis) {
    return AxisMask{1} << axis;
}

/// The axes of the variables `some`, where those of `all` are the list of axes.
inline AxisMask axes_among(std::span<const uint32_t> all, std::span<const uint32_t> some) {
    AxisMask axes = 0;
    for (const uint32_t variable : some) axes |= axis_bit(std::ranges::find(all, variable) - all.begin());
    return axes;
}

/// The doubles in the widest vector. This many must be readable beyond the end of each input.
constexpr size_t kTablePadding = 8;

struct InputTable {
    AxisMask axes;
    const double* values;
};

struct OutputTable {
    AxisMask axes;
    double* values;
};

enum class Algebra {
    sum_product,
    max_sum,  ///< Inputs and outputs are logarithms.
    sum_exp,  ///< Inputs are logarithms and outputs are not: output += exp(Σ inputs).
};

struct Contraction {
    Algebra algebra;
    std::span<const State> shape;
    std::span<const InputTable> inputs;
    std::span<const OutputTable> outputs;
    /// The last `shifts` inputs are applied last, in their order. The others give the same rounded product
    /// with any shifts and outputs, so subtracting its maximum leaves exactly zero, however large the
    /// logarithms are.
    size_t shifts = 0;
};

/// The entries of a table on `axes`.
size_t table_size(std::span<const State> shape, AxisMask axes);

/// About how many times a table's entry is read or written, for one output.
double contraction_work(std::span<const State> shape, std::span<const InputTable> inputs);

/// The scratch space of one thread.
double contraction_bytes(std::span<const State> shape);

struct LoopNest;

/// Runs contractions, and keeps its scratch space between them. Each thread needs its own.
class Contractor {
  public:
    /// Large contractions are shared among `threads`, which does not change the result.
    Contractor(size_t threads, Budget& budget);
    ~Contractor();

    void run(const Contraction& contraction);
    /// Tells the budget of work too small to have been reported yet.
    void report_work();

  private:
    void run_in_pieces(const Contraction& contraction, AxisMask split);

    size_t threads_;
    Budget& budget_;
    std::unique_ptr<LoopNest> nest_;
};

}  // namespace cavity::tables
