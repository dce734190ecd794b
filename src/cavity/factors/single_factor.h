#pragma once

#include <algorithm>
#include <optional>

#include "cavity/factors/message_rule.h"

namespace cavity::factors {

/// The message kernels for one factor at a time, in float64.
///
/// The caller loads a potential, fills `in(slot)` for each variable, and reads `out(slot)`. Memory is reused.
class SingleFactor {
  public:
    /// The potential's memory must stay valid while it is loaded. `is_same` promises that it is the one
    /// loaded last, whose weights are then not converted again.
    void load(const PotentialView& potential, bool is_same = false) {
        if (is_same) return;
        prepared_.reset();
        // A table of the same shape as the last needs only its values replaced.
        const bool is_alike = potential.shape.data() == potential_.shape.data() &&
                              potential.arity() == shape_.size() && potential.kind == PotentialKind::table &&
                              potential_.kind == potential.kind &&
                              std::ranges::equal(potential.shape, shape_, std::equal_to());
        if (!is_alike) prepare_for(potential);
        potential_.scale = potential.scale;
        potential_.values = potential.values;
    }

    std::span<double> in(size_t slot) { return {in_.data() + starts_[slot], potential_.shape[slot]}; }
    std::span<const double> out(size_t slot) const {
        return {out_.data() + starts_[slot], potential_.shape[slot]};
    }

    /// Sum-product messages to all variables. They come divided by a constant, whose logarithm is returned.
    double send_sums(Scale scale);
    /// The max-sum message to one variable, from logarithms. Like `send_sums`, it returns the log divisor.
    double send_maxima(size_t slot);
    /// Propagates zeros. Given messages of zeros and ones, it sends a one for each state that has a positive
    /// entry among the states given a one.
    void send_supports();
    /// Writes an assignment that maximises ln ψ(x) + Σ_i in_i(x_i). Returns false if that is -infinity.
    /// It may overwrite `in`.
    bool find_best(std::span<State> best);

  private:
    void prepare_for(PotentialView potential);
    template <typename S>
    void send(const double* weights);
    double prepare_weights(Scale scale);
    bool find_best_in_table(std::span<State> best);
    bool find_best_entry(std::span<State> best);
    bool find_best_pair(std::span<State> best);
    bool find_best_path(std::span<State> best);

    PotentialView potential_;
    MessageRule rule_;
    std::optional<Scale> prepared_;  ///< The scale of `weights_`, if they are this potential's.
    double log_divisor_ = 0;
    std::vector<size_t> starts_;
    std::vector<double> in_, out_, weights_, scratch_;
    std::vector<State> shape_, assignment_, possible_;
};

}  // namespace cavity::factors
