#pragma once

// Fixed points of BP, weighed patch by patch.
//
// The variables on which the fixed points differ fall into *patches* that can change their mode on their own.
// Each patch may take its messages from any fixed point. For normalised beliefs b, messages n from variables
// to factors, and any state x_i of each variable, the Bethe estimate is
//
//     ln Z = Σ_i (ln φ_i(x_i) + (d_i - 1) ln b_i(x_i)) + Σ_a ln Σ_y ψ_a(y) Π_{i ∈ a} n_{i→a}(y_i) /
//     n_{i→a}(x_i),
//
// where φ_i is the variable's prior and d_i counts its other factors. Each term depends on the choices of
// only the patches that it touches. So the terms form a *coarse model*, with a variable for each patch and a
// state for each of its modes, and k patches of two modes cost two runs of BP and not 2^k. A factor between
// two patches is summed over messages that do not come from it, which is exact where it is their only link.

#include "cavity/base/budget.h"
#include "cavity/base/function_ref.h"
#include "cavity/base/lists.h"
#include "cavity/loopy/loopy_plan.h"
#include "cavity/loopy/modes/fixed_point.h"

namespace cavity::loopy {

class Patchwork {
  public:
    /// The first fixed point stands wherever the others do not differ from it, and where two are in one mode
    /// the earlier stands for both. The arguments must outlive this.
    ///
    /// A part of the model whose walls would cost more than `most_nats_to_turn` joins a neighbour. Throws
    /// `LimitError` if the budget ends, or one factor joins too many patches.
    Patchwork(const LoopyPlan& plan, const Layout& layout, const Evidence& evidence,
              std::vector<const FixedPoint*> points, float most_nats_to_turn, Budget& budget);

    /// Its Z is the sum of the Bethe estimates of all choices, over that of the first fixed point.
    const FactorGraph& coarse() const { return coarse_; }
    /// The fixed point that is a state of a variable of the coarse model.
    const FixedPoint& point_of(VariableId patch, State mode) const { return *points_[modes_[patch][mode]]; }

    /// The first fixed point's answer, with the mixtures that the coarse model's answer gives in place of its
    /// beliefs and log Z.
    Answer mix(const Answer& weights) const;

  private:
    using PointId = uint32_t;

    /// Writes weights with a largest of 1.
    void read_message(const FixedPoint& point, size_t edge, VariableId variable,
                      std::span<double> message) const;
    std::vector<VariableId> differing_variables(Budget& budget) const;
    std::vector<uint32_t> find_parts(std::span<const VariableId> variables, float most_nats_to_turn,
                                     Budget& budget) const;
    std::vector<PointId> distinct_modes(std::span<const VariableId> patch, Budget& budget) const;
    void add_terms(Budget& budget);
    double term_of(FactorId factor, std::span<const FixedPoint* const> by_slot) const;
    /// Leaves the mixture as it is where there is no patch.
    void mix_row(const Answer& weights, VariableId patch, std::span<double> mixture,
                 FunctionRef<std::span<const double>(const Answer&)> row_of) const;
    /// The logarithms of the messages with which a factor's belief has these marginals.
    RaggedArray fitted_messages(FactorId factor, const RaggedArray& marginals) const;
    void mix_factor_beliefs(const Answer& weights, Answer& answer) const;

    const LoopyPlan& plan_;
    const FactorGraph& model_;
    const Evidence& evidence_;
    std::vector<const FixedPoint*> points_;
    Buffer<Address> addresses_;
    std::vector<VariableId> patches_;  ///< For each variable, its patch or `kNoVariable`.
    Lists<PointId> modes_;             ///< For each patch.
    FactorGraph coarse_;
};

}  // namespace cavity::loopy
