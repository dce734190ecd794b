#pragma once

#include "cavity/loopy/loopy_plan.h"
#include "cavity/loopy/residual_schedule.h"

namespace cavity::loopy {

/// The messages of one run on a plan, and the sweeps that change them.
///
/// They move to a wider precision by themselves when a sweep finds the present one too narrow.
class Messages {
  public:
    Messages(const LoopyPlan& plan, Schedule schedule, Reduction reduction, size_t threads);

    /// Sets the evidence and returns to `precision`. Messages from earlier evidence are the starting point.
    void start(const Evidence& evidence, Precision precision);

    /// After a first `start`, makes each variable's messages nearly certain of its state in an assignment.
    void lean_towards(std::span<const State> assignment);

    /// Makes the next `start` the first.
    void forget() { is_warm_ = false; }

    /// Goes back to uniform messages, for plain sweeps or for the double loop.
    void restart(Precision precision, bool double_loop);
    void widen();
    void set_precision(Precision precision);

    struct Sweep : SweepReport {
        bool is_complete;   ///< Every message was recomputed, in range: a small residual means convergence.
        bool starts_queue;  ///< From here on, sums of residuals do not compare with earlier ones.
    };
    /// Changes up to `tolerance` are not followed up by the residual schedule.
    Sweep sweep(double damping, double tolerance);

    /// Returns the Bethe estimate of log Z, and computes the beliefs that `read_belief` gives.
    double measure();
    /// These write weights up to a scale, and exact zeros for the impossible states.
    void read_belief(VariableId variable, Scale scale, std::span<double> belief) const;
    /// The logarithms of the message along an edge of the model; the belief where the edge carries none.
    void read_message_to_factor(size_t edge, VariableId variable, std::span<double> message);

    Precision precision() const { return precision_; }
    const graph::Domains& domains() const { return *domains_; }
    const PackedArray& to_factors() const { return to_factors_; }
    const Layout& layout() const { return layout_; }

  private:
    void begin_sweeps(Precision precision);
    void forget_stale_zeros(const graph::Domains& domains);
    MessageArrays arrays(double damping = 0);
    SweepReport run(SweepKernels::Kernel kernel, const MessageArrays& arrays,
                    std::span<const Layout::Piece> pieces);
    void read(const PackedArray& array, Address address, VariableId variable, Scale scale,
              std::span<double> row) const;

    const LoopyPlan& plan_;
    const Layout& layout_;
    Schedule schedule_;
    Reduction reduction_;
    size_t threads_;

    bool is_warm_ = false;
    Evidence evidence_;
    std::optional<graph::Domains> domains_;
    Precision precision_ = Precision::float32;
    SweepKernels kernels_{};
    const PackedArray* weights_ = nullptr;
    PackedArray priors_, beliefs_, to_variables_, to_factors_;
    double log_scale_ = 0;
    std::optional<PackedArray> anchors_;
    size_t sweeps_ = 0;
    std::optional<OpeningSweeps> opening_sweeps_;
    std::optional<ResidualSchedule> residual_schedule_;
    std::vector<SweepReport> reports_;  ///< One report for each piece of the sweep.
    Buffer<Address> edge_addresses_;
};

}  // namespace cavity::loopy
