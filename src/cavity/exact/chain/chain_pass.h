#pragma once

#include "cavity/exact/chain/chain_steps.h"

namespace cavity::exact {

/// One thread's work on one sequence at a time: the backward pass, with its checkpoints, and then each
/// island's results, which a subclass hands out.
class ChainPass {
  public:
    virtual ~ChainPass() = default;
    /// Returns ln Z, or the logarithm of the best path's weight.
    double run(size_t first_step, size_t length);
    /// Adds the transition counts since the last call, if it keeps any, to a matrix in row order.
    virtual void move_counts_to(std::span<double>) {}

  protected:
    ChainPass(const Chain& chain, Reduction reduction, const IslandPlan& plan,
              FunctionRef<void(size_t)> on_work);
    static IslandCosts shared_costs(ChainShape shape);

    /// Joins the backward message at step 0, which is loaded, with that step's likelihood and the initial
    /// weights. Returns the logarithm of the result.
    virtual double begin(const double* backward) = 0;
    /// Sweeps back through one loaded block of the island that starts at `island`, and keeps what `hand_out`
    /// needs.
    virtual void record(size_t island, size_t first, size_t last, double* message,
                        LogScaleSum& log_scale) = 0;
    /// Hands out the results of an island that has been recorded.
    virtual void hand_out(size_t first, size_t last) = 0;

    ChainSteps steps_;
    const ChainShape shape_;
    const IslandPlan plan_;

    size_t first_step_ = 0;
    double log_value_ = 0;

  private:
    void sweep_back(size_t first, size_t last, size_t checkpoint, bool is_island);

    const Reduction reduction_;
    const bool flag_impossible_;
    Buffer<double> checkpoints_;
    std::vector<LogScaleSum> log_scales_;  ///< The logarithm of what each checkpoint was divided by.
};

class ForwardBackwardPass : public ChainPass {
  public:
    using Output = ChainOutput<double>;

    struct Mode {
        bool count_transitions;
        /// Each backward message waits in the row of the output that its posterior will take.
        bool in_place;
    };

    ForwardBackwardPass(const Chain& chain, const IslandPlan& plan, FunctionRef<void(size_t)> on_work,
                        const Output& output, Mode mode);
    static IslandCosts costs(ChainShape shape, Mode mode);
    void move_counts_to(std::span<double> total) override;

  private:
    double begin(const double* backward) override;
    void record(size_t island, size_t first, size_t last, double* message, LogScaleSum& log_scale) override;
    void hand_out(size_t first, size_t last) override;
    void count_transitions(size_t first, size_t last, const double* posteriors);

    const Output& output_;
    Buffer<double> initial_;  ///< The initial weights, in the form of a message.
    double initial_shift_;
    Buffer<double> history_;  ///< The backward messages of the island, unless they wait in the output.
    Buffer<double> message_;
    Buffer<double> forward_;  ///< For the counts: the message before the block, then at each of its steps.
    Buffer<double> posteriors_;
    Buffer<double> counts_;
};

class ViterbiPass : public ChainPass {
  public:
    using Output = ChainOutput<int32_t>;

    ViterbiPass(const Chain& chain, const IslandPlan& plan, FunctionRef<void(size_t)> on_work,
                const Output& output);
    static IslandCosts costs(ChainShape shape);

  private:
    double begin(const double* backward) override;
    void record(size_t island, size_t first, size_t last, double* message, LogScaleSum& log_scale) override;
    void hand_out(size_t first, size_t last) override;
    void follow_choices(const unsigned char* row, std::span<int32_t> path);

    const Output& output_;
    FunctionRef<void(size_t)> on_work_;
    /// For each step of the island, its best state given each state before it: 4 bits each for up to 16
    /// states.
    Buffer<unsigned char> choices_;
    Buffer<uint16_t> block_choices_;
    Buffer<int32_t> path_;
    size_t state_ = 0;
};

}  // namespace cavity::exact
