#pragma once

// The vector kernels of a chain. States lie across the lanes, in rows that are padded with weight zero.
//
// A sum-product message is kept as plain weights while each is zero or at least 2^-280, the largest being
// near 1. Likelihoods and transitions, scaled to at most 1, are raised to 2^-370 unless they are zero. So no
// product underflows, a computed zero is a true zero, and what the raising adds is below rounding in any
// result that is itself in range. A step whose result is not in range is taken again on logarithms, and the
// message stays in logarithms for as long as it must. Those are shifted to at most -1, so that a message's
// sign tells its scale.

#include <cstddef>
#include <cstdint>

#include "cavity/base/buffer.h"

namespace cavity::exact {

struct ChainShape {
    static constexpr size_t kWidestTile = 16;

    explicit ChainShape(size_t count)
        : states(count),
          width(count <= 4   ? 4
                : count <= 8 ? 8
                             : round_up(count, kWidestTile)) {}

    size_t tile() const { return width < kWidestTile ? width : kWidestTile; }
    /// A matrix is cut into tiles of columns, each stored row after row.
    size_t matrix_index(size_t row, size_t column) const {
        const size_t within = column & (tile() - 1);
        return (column - within) * width + row * tile() + within;
    }

    size_t states;
    size_t width;
};

/// A sum that also keeps what rounding takes from it (Knuth's two-sum).
struct LogScaleSum {
    double sum = 0;
    double lost = 0;

    void add(double term) {
        const double total = sum + term;
        const double kept = total - sum;
        lost += (sum - (total - kept)) + (term - kept);
        sum = total;
    }
    double value() const { return sum + lost; }
};

/// Likelihoods from some step on. Max-sum reads them as given; sum-product, padded and with each row divided
/// by its largest entry.
struct LikelihoodRows {
    const double* given;
    const double* given_end;
    const double* logs;
    const double* weights;  ///< Negative where a weight is positive but underflows.
    const double* shifts;   ///< For each row, the logarithm of what it was divided by.
    /// Where the caller's row that is one block further on probably lies; 0 if unknown. A sweep waits on
    /// arithmetic and reading waits on memory, so the one fetches for the other.
    uintptr_t upcoming;
};

/// What a sweep writes down, with a padded row for each step. Any may be null.
struct ChainRecords {
    double* history = nullptr;         ///< The message from before the step.
    uint16_t* choices = nullptr;       ///< For max-sum: the best row of the matrix for each column.
    double* posteriors = nullptr;      ///< For a forward sweep, which then does not keep its `log_scale`.
    const double* backward = nullptr;  ///< The messages that the posteriors need, and may overwrite.
    /// Unpadded rows of the output that will be needed after the sweep, which fetches them; 0 if none.
    uintptr_t upcoming = 0;

    ChainRecords from(ChainShape shape, ptrdiff_t steps) const {
        const auto moved = [&](auto* rows) {
            return rows != nullptr ? rows + steps * static_cast<ptrdiff_t>(shape.width) : nullptr;
        };
        return {moved(history), moved(choices), moved(posteriors), moved(backward),
                upcoming != 0 ? upcoming + steps * shape.states * sizeof(double) : 0};
    }
};

/// Steps `message ← (message ⊗ row) × matrix`, all with one matrix.
struct ChainSweep {
    LikelihoodRows rows;
    size_t step;          ///< The first one's number in its sequence.
    ptrdiff_t direction;  ///< +1 or -1, the order in which the rows and the records are passed.
    size_t count;
    const double* matrix;
    double matrix_shift;
    double* message;
    LogScaleSum* log_scale;  ///< Grows by the logarithm of all that the message is divided by.
    ChainRecords records;
    /// For max-sum: how many more sweeps go without segments, since those lately did not pay.
    size_t* plain_sweeps;

    /// For max-sum: `steps` of its steps, after the first `skipped`.
    ChainSweep part(ChainShape shape, size_t skipped, size_t steps) const {
        const ptrdiff_t offset = direction * static_cast<ptrdiff_t>(skipped);
        ChainSweep part = *this;
        part.rows.given += offset * static_cast<ptrdiff_t>(shape.states);
        if (rows.upcoming != 0) part.rows.upcoming += offset * shape.states * sizeof(double);
        part.step += offset;
        part.count = steps;
        part.records = records.from(shape, offset);
        return part;
    }
};

/// `scratch` is room for `kScratchRows` rows.
struct ChainKernels {
    static constexpr size_t kScratchRows = 4;

    /// Pads and shifts rows of log-likelihoods, and exponentiates them unless `weights` is null. False if one
    /// is NaN or too large. `logs` and `weights` have room for one row more.
    bool (*read_rows)(ChainShape, const double* rows, size_t count, double* logs, double* weights,
                      double* shifts, double* scratch);
    /// Drops the padding of rows, in place if need be.
    void (*unpad_rows)(ChainShape, const double* padded, size_t count, double* rows);
    /// Pads sum-product messages again.
    void (*pad_messages)(ChainShape, const double* rows, size_t count, double* padded, double* scratch);
    /// These two work in place.
    void (*matrix_to_weights)(ChainShape, double* matrix, double largest);
    void (*matrix_to_logs)(ChainShape, double* matrix);
    /// Makes a sum-product message of logarithms, in place. Returns the logarithm of what they were divided
    /// by.
    double (*message_from_logs)(ChainShape, double* logs);

    /// Sum-product on weights. Stops before a step that needs logarithms, and returns the steps taken.
    size_t (*sum_sweep)(ChainShape, const ChainSweep&, double* scratch);
    /// The first step of a sweep, from a message in either scale, with a matrix of logarithms. It records
    /// nothing.
    void (*log_sum_step)(ChainShape, const ChainSweep&, double* scratch);
    /// Max-sum, with a message and a matrix of logarithms. False if a log-likelihood is NaN or too large.
    bool (*max_sweep)(ChainShape, const ChainSweep&, double* scratch);

    /// Normalises forward ⊗ row ⊗ backward into `out`. Returns the logarithm of its sum, which may be
    /// -infinity.
    double (*posterior)(ChainShape, const double* forward, LikelihoodRows, const double* backward,
                        double* out, double* scratch);
    /// Adds P(x_t, x_{t+1}) to `counts`, given the forward message and the likelihood at t and the posterior
    /// at t + 1. The first does nothing, and returns false, where the second and its matrix of logarithms is
    /// needed.
    bool (*count_on_weights)(ChainShape, const double* forward, LikelihoodRows, const double* matrix,
                             const double* posterior, double* counts, double* scratch);
    void (*count_on_logs)(ChainShape, const double* forward, LikelihoodRows, const double* matrix,
                          const double* posterior, double* counts, double* scratch);
};

ChainKernels chain_kernels(ChainShape shape);

}  // namespace cavity::exact
