#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/tables/contraction.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::tables {

/// What one thread needs to work on a clique.
struct CliqueWorker {
    CliqueWorker(size_t threads, Budget& budget) : contractor(threads, budget) {}

    void contract(Algebra algebra, std::span<const OutputTable> targets, size_t shifts = 0) {
        contractor.run({algebra, shape, inputs, targets, shifts});
    }
    void contract_to_separator(Algebra algebra, std::span<double> table, size_t shifts = 0) {
        std::ranges::fill(table, algebra == Algebra::max_sum ? kLogZero : 0);
        contract(algebra, std::array{OutputTable{separator, table.data()}}, shifts);
    }
    /// Σ exp(φ - max φ) onto the separator. The negated maximum stays among the worker's inputs, as a shift.
    void sum_below_maximum(std::span<double> negated_maximum, std::span<double> sum) {
        contract_to_separator(Algebra::max_sum, negated_maximum);
        for (double& entry : negated_maximum) entry = entry == kLogZero ? 0 : -entry;
        inputs.push_back({separator, negated_maximum.data()});
        contract_to_separator(Algebra::sum_exp, sum, 1);
    }
    /// ln Σ exp φ onto the separator. Both tables are padded, and the first is scratch.
    void log_sum(std::span<double> negated_maximum, std::span<double> result) {
        sum_below_maximum(negated_maximum, result);
        take_logarithms(result);
        std::ranges::transform(result, negated_maximum, result.begin(), std::minus());
    }
    /// Valid until the next call.
    std::span<double> scratch(size_t size) {
        if (spare.size() < size + kTablePadding) {
            spare = Buffer<double>();
            spare.resize(size + kTablePadding);
        }
        return {spare.data(), size};
    }

    Contractor contractor;
    std::vector<State> shape;
    AxisMask separator = 0;
    std::vector<InputTable> inputs;
    std::vector<OutputTable> outputs;
    Buffer<double> spare;
};

}  // namespace cavity::tables
