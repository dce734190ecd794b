#pragma once

// Gaussian BP between factors and vector variables. A message on d numbers is the d rows of [precision |
// shift]. A variable's belief is the sum of its messages. A factor's message to one variable is the factor,
// times the other variables' beliefs without its own messages, with those variables integrated out.

#include <optional>

#include "cavity/gaussian/linear_model.h"
#include "cavity/gaussian/options.h"
#include "cavity/schedule/residual_queue.h"

namespace cavity::gaussian {

/// One run of BP. The messages outlive it, so that the next run can start from them.
class BlockMessages {
  public:
    /// Extends `messages` with zeros for new factors. `scales` is A's diagonal. All must outlive the run.
    BlockMessages(const LinearModel& model, std::span<const double> scales, const SolveOptions& options,
                  std::vector<double>& messages);

    /// Under the sequential schedule, this goes through the factors and back. Returns whether every precision
    /// changed by less than the tolerance.
    bool sweep(ProgressReporter& reporter);

    /// Writes the means and, unless that span is empty, each variable's covariance. Returns a variable whose
    /// belief has no proper covariance, if there is one.
    std::optional<uint32_t> read_beliefs(std::span<double> means, std::span<double> covariances);

    /// Forgets the shifts, after they have diverged.
    void clear_shifts();

  private:
    void sum_beliefs();
    void update_factor(size_t factor);
    void compute_message(size_t factor, size_t target, double* message);
    void replace_message(size_t link, uint32_t variable, const double* fresh);
    void sweep_by_residual(ProgressReporter& reporter);
    void count_update(ProgressReporter& reporter);
    template <typename Visit>
    void for_each_link(const Visit& visit);

    const LinearModel& model_;
    FactorsOfVariables factors_of_;
    Lists<double> information_;
    std::span<const double> scales_;
    const SolveOptions& options_;
    std::vector<double>& messages_;
    std::vector<size_t> message_starts_, belief_starts_;
    std::vector<double> beliefs_, joint_, floors_, fresh_, pending_changes_;
    std::vector<uint32_t> places_, sweep_order_;
    schedule::ResidualQueue queue_;
    bool is_settled_ = false;
    size_t updates_ = 0;
};

}  // namespace cavity::gaussian
