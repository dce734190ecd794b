#pragma once

// A proposal that chooses the variables in a fixed order, and propagates the hard zeros after each choice.
// Among the states that are left to an open variable i,
//
//     q(x_i | the past) ∝ exp(θ_i(x_i) + Σ_j θ_ij(x_i, x_j)) Π_a ψ_a(x_a),
//
// over its neighbours j that have a state, and the tables a that it completes. A draw weighs w = Π ψ / Π q,
// or nothing after a dead end, so the mean weight is Z whatever θ is. After each batch, θ takes a step along
//
//     Σ_draws (w^β / Σ w^β - 1 / draws) ∇ ln q,
//
// which moves q towards the model, and vanishes where the weights are equal. With β = 1 this is the
// cross-entropy method. While the weights are uneven, a smaller β keeps a few draws from deciding the step.
//
// A part of the model that q has left would be met too seldom to win it back. So some `Examples` join the
// draws of each step. One that q seldom draws has a large w, and pulls q towards it for as long as that is
// so.

#include "cavity/sampling/populations.h"
#include "cavity/sampling/zero_propagation.h"

namespace cavity::sampling {

/// Assignments of positive weight, each picked by weight from its own share of all the draws so far.
class Examples {
  public:
    static constexpr size_t kCount = 64;

    void offer(double log_weight, std::span<const State> states, RandomStream& random);
    /// It is empty if its share of the draws has had no weight yet.
    std::span<const State> any(RandomStream& random) const { return picks_[random.below(kCount)].states; }

  private:
    std::array<WeightedPick, kCount> picks_;
};

class LearntProposal {
  public:
    /// What the proposals for one model share. The arguments must outlive it, and `tables` be logarithms.
    struct Structure {
        Structure(const SampledModel& model, const tables::ScaledTables& tables);
        /// The memory of this, of so many proposals, and of the batch that one is drawing.
        double bytes(size_t proposals) const;
        /// A rough forecast of the work of one batch, which cannot be cut short.
        double batch_work() const;

        const SampledModel& model;
        const tables::ScaledTables& tables;
        std::vector<uint32_t> soft_tables;  ///< Those whose positive entries differ.
        Lists<uint32_t> soft_tables_of;     ///< For each variable.
        /// θ holds a row over the states of i for θ_i, and then one for each state of each neighbour.
        std::vector<size_t> first_parameter{0};
    };

    LearntProposal(const Structure& structure, std::vector<VariableId> order);

    /// Draws a batch, and learns from it on the way. Each choice is uniform with the probability
    /// `exploration`.
    void draw(ZeroPropagation& zeros, Examples& examples, double exploration, RandomStream& random,
              DrawBatch& batch, Budget& budget);

  private:
    struct Parameter {
        float value = 0, gradient = 0, sum_of_squares = 0;
    };
    /// For each choice of a step, the rows of θ that it read, and the gradient of ln q in each of them.
    struct Choices {
        Lists<uint32_t> rows;
        Lists<float> gradients;
        std::vector<double> log_weights;  ///< For each draw.
        std::vector<size_t> firsts{0};    ///< For each draw.
    };

    /// Returns ln w. The choices are those of an `example`, if that is given.
    double draw_one(ZeroPropagation& zeros, std::span<const State> example, double exploration,
                    RandomStream& random, Choices& choices);
    void find_chances(VariableId variable, const ZeroPropagation& zeros, Lists<uint32_t>& rows);
    void add_completed_tables(VariableId variable, std::span<const State> states);
    void learn(const Choices& choices);

    const Structure* structure_;
    std::vector<VariableId> order_;
    std::vector<Parameter> parameters_;
    std::vector<double> chances_;
    double work_ = 0;
};

}  // namespace cavity::sampling
