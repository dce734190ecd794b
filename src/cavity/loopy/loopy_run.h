#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/loopy/messages.h"

namespace cavity {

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
    Answer answer(const Evidence& evidence);

  private:
    void iterate(Answer& answer, const Stopwatch& stopwatch, FunctionRef<void()> after_sweep);
    void find_assignment(const Evidence& evidence, Answer& answer, const Stopwatch& stopwatch);
    void read_beliefs(const Evidence& evidence, Answer& answer);

    const LoopyPlan& plan_;
    Task task_;
    BpOptions options_;
    Messages messages_;
};

}  // namespace cavity
