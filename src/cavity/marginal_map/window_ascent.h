#pragma once

// A local search for marginal MAP, which needs no sum over the whole model. Write F(q) = Σ_s p(q, s), and
// f(q, t) for the sum over a window alone, where the summed variables outside it are held at t. Then
//
//     ln F(q') - ln F(q)  =  ln E[f(q', t) / f(q, t)]  ≥  E[ln f(q', t) - ln f(q, t)],    for t drawn from
//     p(t | q).
//
// Gibbs chains supply the draws, and each window resamples them. The window's exact marginal MAP in one chain
// proposes q', which is taken if all the chains together show the right side to be positive. In a closed
// window f does not depend on t, and so the step is exact.

#include "cavity/junction/model_part.h"
#include "cavity/marginal_map/windows.h"

namespace cavity::marginal_map {

class WindowAscent {
  public:
    /// `start` has a state for each free variable, and must have a positive weight. The problem must outlive
    /// this. Throws `LimitError` if the chains do not fit in memory.
    WindowAscent(const Problem& problem, std::vector<State> start, const SearchOptions& options,
                 Budget& budget);

    /// Goes on until `share` is spent, or `has_ended`. The windows grow whenever they stop gaining, as far as
    /// `seconds_left` pays for sweeps of them.
    void run(Budget& share, double seconds_left);
    /// Whether the largest windows have stopped gaining. A tireless search goes on nevertheless.
    bool has_ended() const;

    /// The queried variables' states, and those of the summed ones in the first chain.
    const std::vector<State>& states() const { return states_; }
    size_t windows() const { return windows_; }

  private:
    static constexpr size_t kChains = 16;
    using ByChain = std::array<double, kChains>;

    VariableId next_centre();
    void end_sweep(Budget& budget, double seconds_left);
    /// Returns whether the queried variables gained.
    bool step(const Window& window, Budget& budget);
    /// Whether a pass is within the limits. If not, the windows to come are made smaller.
    bool can_run(const junction::ModelPart& part, size_t cases, Budget& budget);
    /// The best states of the window's queried variables in the first chain.
    std::vector<State> propose(const junction::ModelPart& joint, Budget& budget) const;
    /// ln f in each chain. `messages` holds the sum over the window, and `joint` gives the tables outside
    /// that sum.
    ByChain log_weights(const junction::ModelPart& joint, const junction::Propagation& messages) const;
    void resample(const junction::ModelPart& summed, const junction::Propagation& messages);
    /// Exchanges the states of some queried variables with `others`.
    void swap_states(std::span<const VariableId> variables, std::span<State> others);

    const Problem& problem_;
    const SearchOptions& options_;
    RandomStream random_;
    WindowMaker maker_;
    junction::PartMaker parts_;
    std::vector<State> states_;
    std::vector<State> chains_;  ///< The chains run fastest. They agree on the queried variables.

    /// A *sweep* ends when each queried variable has been covered by a window, or has been a centre.
    std::vector<VariableId> centres_left_;
    std::vector<bool> covered_;
    double clique_entries_, most_pass_work_, sweep_seconds_ = 0;
    size_t windows_ = 0, windows_at_last_sweep_ = 0, idle_sweeps_ = 0;
    bool can_grow_ = true;
};

}  // namespace cavity::marginal_map
