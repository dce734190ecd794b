#pragma once

#include <deque>

#include "cavity/infer/budgeted_bp.h"
#include "cavity/loopy/modes/patchwork.h"

namespace cavity::inference {

/// BP from several starts, with the fixed points weighed by their Bethe estimates.
///
/// One run describes one mode. From uniform messages it falls into whichever the nearest field favours, or
/// into domains of several, or rests at a symmetric point between them all.
class ModeSearch {
  public:
    /// Makes the first run, from uniform messages. `most_sweeps` is as for `BudgetedBp::run`. The arguments
    /// must outlive this.
    ModeSearch(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
               std::optional<size_t> most_sweeps, Budget& budget);

    /// Looks for other fixed points, and weighs all. Starts that find nothing of weight may take only a few
    /// times as long as the first run. Returns nothing if the first run's answer stands.
    std::optional<Answer> mixture(Budget& budget);
    /// After `mixture`, whether the model may have many modes that no start leads to.
    bool may_be_frustrated() const { return may_be_frustrated_; }
    /// The first run's answer. If its budget stopped it, it goes on within this one.
    Answer finish_first_run(Budget& budget) &&;
    const Answer& first_answer() const { return points_[0].answer; }

  private:
    using Point = loopy::FixedPoint;

    /// Runs BP from a start for so many seconds, and for longer if it is nearing a rival. Keeps the fixed
    /// point if it is new, and then says whether it is a rival to the heaviest so far.
    bool try_start(std::span<const State> start, double seconds, Budget& budget);
    /// Continues a run, whose answer so far is given.
    void go_on(loopy::LoopyRun& run, Answer& answer, std::optional<size_t> most_sweeps, Budget& budget) const;
    bool is_rival(const Point& point, Budget& budget) const;
    /// Tries the starts in turn, until too long has passed since the last rival. An empty one is skipped.
    void try_starts(size_t count, FunctionRef<std::vector<State>(size_t)> start_of, Budget& budget);
    void try_coherent_starts(Budget& budget);
    void try_relabelled_starts(Budget& budget);
    void try_patched_starts(Budget& budget);
    /// Those whose estimates can be compared, the heaviest first.
    std::vector<const Point*> by_weight() const;
    void improve_on_starts(Budget& budget);
    /// The marginals and log Z of a `Patchwork`'s coarse model.
    Answer solve(const FactorGraph& coarse, Budget& budget) const;
    Answer weigh(Budget& budget) const;

    const Evidence& evidence_;
    const InferOptions& options_;
    std::optional<size_t> most_sweeps_;
    double seconds_before_;
    BudgetedBp bp_;
    loopy::LoopyRun first_run_;
    std::deque<Point> points_;  ///< The first run's is first.
    bool may_be_frustrated_ = false;
    bool was_cut_short_ = false;  ///< Whether a budget ended while starts were still finding rivals.
    double first_seconds_;        ///< What compiling and the first run took from their budget.
};

}  // namespace cavity::inference
