#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/loopy/messages.h"
#include "cavity/loopy/oscillation_control.h"

namespace cavity::loopy {

/// Loopy belief propagation: sum-product for marginals and log Z, max-product for MAP.
///
///     n_{i→a}(x_i) ∝ Π_{b ∋ i, b ≠ a} m_{b→i}(x_i)
///     m_{a→i}(x_i) ∝ ⊕_{x_a ∖ x_i} ψ_a(x_a) Π_{j ∈ a, j ≠ i} n_{j→a}(x_j)
///
/// Its fixed points are the stationary points of the Bethe free energy (Yedidia, Freeman and Weiss, 2005).
class LoopyRun {
  public:
    /// The plan must outlive the run.
    LoopyRun(const LoopyPlan& plan, Task task, BpOptions options);

    /// The first call starts from uniform messages, and each later one from where the last ended.
    /// A first call that is given an assignment starts near that instead.
    Answer answer(const Evidence& evidence, std::span<const State> start = {});
    /// Makes the next `answer` start from uniform messages, in the same memory.
    void forget() {
        messages_.forget();
        was_given_a_start_ = false;
    }

    /// Replaces these two options for later calls.
    void set_limits(std::optional<size_t> max_iter, std::optional<double> time_limit) {
        options_.max_iter = max_iter;
        options_.time_limit = time_limit;
    }
    const Messages& messages() const { return messages_; }

    /// If set, it hears of each sweep's precision, and ends the run by returning false.
    std::function<bool(Precision)> pay_for_sweep;

  private:
    Precision first_precision() const;
    double residual_of(const Messages::Sweep& sweep, double damping);
    void respond_to_stall(OscillationControl& control, const Messages::Sweep& sweep, size_t sweeps_left,
                          FunctionRef<void()> before_double_loop);
    void iterate(Answer& answer, const Stopwatch& stopwatch, FunctionRef<void()> after_sweep,
                 FunctionRef<void()> before_double_loop);
    void estimate(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch);
    void find_assignment(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch);
    RaggedArray read_marginals() const;
    void read_factor_beliefs(const Evidence& evidence, Answer& answer);

    const LoopyPlan& plan_;
    Task task_;
    BpOptions options_;
    Messages messages_;
    bool was_given_a_start_ = false;  ///< Uniform messages would then lead to another fixed point.
    std::optional<RaggedArray> drifting_beliefs_;  ///< After the last sweep, if messages were only drifting.
};

}  // namespace cavity::loopy
