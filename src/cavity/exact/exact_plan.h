#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/semiring.h"
#include "cavity/exact/exact_query.h"
#include "cavity/exact/maximised.h"
#include "cavity/junction/clique_tree.h"

namespace cavity::junction {
class Propagation;
}  // namespace cavity::junction

namespace cavity::exact {

/// A model, reduced for one query and its evidence, with a junction tree and what that will cost.
/// The model, the evidence and the query must be checked, and must outlive the plan.
struct ExactPlan {
    /// For a plan that will answer many cases, `observable` lists the variables that they may observe.
    ///
    /// `earlier` is a plan for the same question on other values. The model is reduced anew, which rechecks
    /// all that depends on its values. If that leaves the same scopes, the earlier tree is taken without a
    /// search.
    ExactPlan(const FactorGraph& model, const Evidence& evidence, const Query& query,
              const ExactOptions& options, Budget& budget,
              const std::vector<VariableId>* observable = nullptr, const ExactPlan* earlier = nullptr);

    /// Why the plan cannot run within the limits; nothing if it can.
    std::optional<std::string> obstacle(const ExactOptions& options) const;
    /// Throws `LimitError` with that reason.
    void require_fit(const ExactOptions& options) const;
    /// Takes the label of exact from the plan's answer, unless the parts that were left out can be shown
    /// within the budget to have some weight. Throws `ImpossibleEvidence` if they have none.
    void check_left_out(const Evidence& evidence, const ExactOptions& options, Budget& budget,
                        Answer& answer) const;
    /// Calls `visit(region, table)` with each region's posterior over all the states that its variables have
    /// in the model. The cases in `messages` have the `total_weight`, which each table then sums to.
    void for_each_region(const junction::Propagation& messages, double total_weight,
                         FunctionRef<void(size_t, std::span<double>)> visit) const;
    double operations_at(size_t clique) const;
    double own_bytes() const;
    /// The memory of a run on so many cases at once, with the plan's own.
    double bytes(size_t cases, Scale scale) const;

    const FactorGraph& model;
    const Query& query;
    Reduction reduction;
    std::optional<FactorGraph> decomposed;
    std::vector<VariableId> marginal_variables;  ///< The model's, whose marginals the answer has.
    /// Its regions are the joint marginal's, then one for each factor if their beliefs are wanted.
    tables::ReducedModel reduced;
    Maximised maximised;
    /// The factors of the parts that the query does not depend on, where those were too costly. Z is then
    /// unknown, and may even be 0.
    std::optional<std::vector<FactorId>> left_out;

    std::optional<junction::CliqueTree>
        tree;                  ///< Absent where no order was found; then the rest means nothing.
    std::vector<bool> wanted;  ///< The free variables among `marginal_variables`.
    std::vector<bool> reach;   ///< The cliques that the downward pass visits.
    ExactCost cost;

  private:
    void build_tree(const ExactOptions& options, double uses, Budget& budget);
    void count_cost();
    double result_bytes() const;
};

/// How many threads the memory limit allows a run that needs `bytes` on one. Each further thread holds the
/// posteriors of a clique.
size_t threads_that_fit(double bytes, const ExactOptions& options);

/// Runs a plan that fits.
Answer run_exact_plan(const ExactPlan& plan, const Evidence& evidence, const ExactOptions& options,
                      Budget& budget);

}  // namespace cavity::exact
