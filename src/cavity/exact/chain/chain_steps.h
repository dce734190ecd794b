#pragma once

#include <array>
#include <string_view>

#include "cavity/base/semiring.h"
#include "cavity/exact/chain.h"
#include "cavity/exact/chain/chain_kernels.h"
#include "cavity/exact/chain/island.h"

namespace cavity::exact {

/// Throws unless each weight is finite and not negative.
void check_chain_weights(std::span<const double> weights, std::string_view what);

enum class Direction { forward, backward };

/// Carries messages along one sequence of a chain at a time, holding one block of its likelihoods.
/// Steps are counted from the start of that sequence.
class ChainSteps {
  public:
    /// `on_work` hears the number of steps in each block that is read, and may throw.
    ChainSteps(const Chain& chain, const IslandPlan& plan, FunctionRef<void(size_t)> on_work);
    /// The memory that an instance holds.
    static IslandCosts costs(ChainShape shape);

    void start_sequence(size_t first_step, size_t length);
    /// Holds the likelihoods of these steps, at most one more than a block.
    void load(size_t first, size_t last, Reduction reduction);
    LikelihoodRows rows(size_t step, Direction direction = Direction::forward) const;

    /// One step that was loaded for max-sum, with its largest log-likelihood moved to `log_scale`.
    std::span<const double> shifted_logs(size_t step, LogScaleSum& log_scale);

    struct Matrix {
        const double* entries;
        double shift;  ///< The logarithm of what they were divided by.
    };
    /// The transition between `step` and the next one, with a row for each state that a message comes from.
    Matrix matrix(size_t step, Direction direction, Scale scale);

    /// Carries a message through the steps [first, last), which are loaded, and on to the next one if the
    /// sequence has it. The records start with the row for `first`.
    void sweep(Reduction reduction, Direction direction, size_t first, size_t last, double* message,
               LogScaleSum& log_scale, const ChainRecords& records = {});

    /// Throws the error that names the first step which no path reaches.
    [[noreturn]] void fail_as_impossible();

    const ChainShape shape;
    const ChainKernels kernels;
    const Buffer<double> log_initial;
    Buffer<double> scratch;

  private:
    struct PackedMatrix {
        const double* source = nullptr;
        Buffer<double> entries;
        double shift = 0;
    };

    [[noreturn]] void fail_on_bad_likelihood() const;
    bool transition_varies() const { return chain_.transition.size() != shape.states * shape.states; }

    const Chain& chain_;
    size_t block_;
    FunctionRef<void(size_t)> on_work_;
    size_t first_step_ = 0;
    size_t length_ = 0;
    size_t loaded_first_ = 0;
    size_t loaded_last_ = 0;
    size_t plain_sweeps_ = 0;

    const double* given_ = nullptr;
    Buffer<double> reader_scratch_, logs_, weights_, shifts_;
    std::array<PackedMatrix, 4> matrices_;  ///< For each direction and scale, made when first needed.
};

}  // namespace cavity::exact
