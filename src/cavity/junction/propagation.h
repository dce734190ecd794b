#pragma once

// Belief propagation on a clique tree, in Hugin's form (Jensen, Lauritzen and Olesen, 1990) but with no
// clique tables. With φ_C the product of a clique's factors and its children's messages, S its separator and
// D a child,
//
//     up:    m_C(S) = Σ_{C \ S} φ_C                  down:    p(S_D) = Σ_{C \ S_D} φ_C · p(S) / m_C(S)
//
// φ_C is formed block by block in each pass, and p(S) / m_C(S) overwrites m_C(S).
//
// Tables are scaled to a largest entry of 1. A message is then right if its inputs' least nonzero entries
// show that no product underflowed, or if all its own entries dwarf what could have. That is decided case by
// case, which the processor's flags could not do. What underflows on the way down is a probability below
// 1e-170.
//
// For marginal MAP, the cliques nearest the roots take a maximum in place of the sum. They work in
// logarithms, and have no pass down.

#include <optional>

#include "cavity/base/semiring.h"
#include "cavity/junction/clique_tables.h"
#include "cavity/junction/subtree_schedule.h"
#include "cavity/junction/tree_islands.h"
#include "cavity/tables/clique_worker.h"

namespace cavity::junction {

/// The messages of one run, for one case or for a multiple of `kTablePadding` cases at once.
class Propagation {
  public:
    static constexpr size_t kMostCases = 64;

    /// With `islands`, which must outlive it, it keeps only the messages between them.
    Propagation(const tables::ReducedModel& model, const CliqueTree& tree, size_t cases, size_t threads,
                Budget& budget, const TreeIslands* islands = nullptr);

    /// The memory that a propagation needs.
    static double bytes(const tables::ReducedModel& model, const CliqueTree& tree, size_t cases, Scale scale,
                        const std::vector<bool>& reach);
    /// The cliques on the way from the roots to the regions and to the `wanted` free variables.
    static std::vector<bool> cliques_to_reach(const CliqueTree& tree, const std::vector<bool>& wanted);

    /// Where to write a free variable's observed state in each case, before `collect`. A negative number is
    /// no observation, and one beyond its states is impossible. Once asked for, it counts in every later
    /// pass.
    std::span<double> observations(VariableId variable);

    /// Passes messages to the roots. `tables` must be logarithms for a maximum, and outlive the later calls.
    void collect(const CliqueTables& tables, Reduction reduction);
    /// False where linear numbers may have underflowed: that case must be collected again in logarithms.
    bool in_range(size_t lane) const { return in_range_[lane] != 0; }
    /// ln Z, or the logarithm of the largest weight; -infinity for an impossible case.
    double log_total(size_t lane) const { return log_totals_[lane]; }
    /// After `collect` on a tree that was not merged: the weight of each state of a clique's own variable, in
    /// the tables' scale, given the states of its separator in `assignment`.
    void weigh_states(size_t clique, std::span<const State> assignment, size_t lane,
                      std::span<double> weights) const;
    /// After `collect`, calls `visit` on each clique, parents first, while its children's messages are at
    /// hand.
    void descend(FunctionRef<void(size_t)> visit);
    Scale scale() const { return tables_->scale; }

    /// Passes messages back from the roots to the cliques in `reach`. This uses up those of `collect`.
    ///
    /// Each case's posterior, times its weight, is added to the regions. The `weights` are below 2, and are
    /// all 1 if none are given. A case of weight 0 adds nothing, even if it was out of range, and has no
    /// marginals.
    void distribute(const std::vector<bool>& wanted, const std::vector<bool>& reach,
                    const double* weights = nullptr);
    /// A free variable's marginal, with the cases running fastest.
    const double* marginal(VariableId variable) const { return &marginals_[first_state_[variable] * cases_]; }
    /// The sum over the cases of every `distribute` so far, for one of the tree's regions, in its clique's
    /// order of axes.
    const double* region(const CliqueTree::Member& member) const {
        return &regions_[region_starts_[member.scope - model_.tables.size()]];
    }

  private:
    std::span<double> message(size_t clique);
    std::span<double> by_state(Buffer<double>& tables, VariableId variable) const;
    tables::AxisMask case_axis(size_t clique) const {
        return cases_ == 1 ? 0 : tables::axis_bit(tree_.shape(clique).size());
    }
    template <typename Visit>
    void for_each_input(size_t clique, const Visit& visit) const;
    void for_each_clique(bool upward, FunctionRef<void(tables::CliqueWorker&, size_t)> step);
    void lay_out_messages();
    void lay_out_regions();
    void write_findings();
    void load(tables::CliqueWorker& worker, size_t clique) const;

    void send_up(tables::CliqueWorker& worker, size_t clique);
    void send_down(tables::CliqueWorker& worker, size_t clique, const std::vector<bool>& wanted,
                   const std::vector<bool>& reach, const double* weights);
    void sum_scales();

    const tables::ReducedModel& model_;
    const CliqueTree& tree_;
    const CliqueTables* tables_ = nullptr;
    const TreeIslands* islands_;
    Reduction reduction_ = Reduction::sum;
    size_t cases_, threads_;
    Budget& budget_;
    std::optional<SubtreeSchedule> schedule_;
    tables::CliqueWorker worker_;

    std::vector<size_t> message_starts_, first_state_, region_starts_;
    Buffer<double> messages_, marginals_, regions_;
    /// Per clique and case: what its message was divided by, and its least entry.
    Buffer<double> largest_, least_;
    std::vector<bool> observable_;
    std::vector<double> observations_;
    Buffer<double> findings_;  ///< The observations as tables, laid out like the marginals.
    std::vector<unsigned char> in_range_;
    std::vector<double> log_totals_;
};

}  // namespace cavity::junction
