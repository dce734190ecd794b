#pragma once

#include "cavity/exact/junction_tree.h"
#include "cavity/infer/belief_propagation.h"
#include "cavity/infer/infer.h"

namespace cavity {

/// `infer` for tables of cases, which may come a block at a time. The limits apply to each case.
///
/// Cases share one junction tree where that fits. Otherwise each gets the answer that `infer` would give it,
/// except that `Method::automatic` with no limit on time or work spends less on sampling.
class CaseSolver {
  public:
    static constexpr double kDefaultWorkSecondsOfACase = 1;

    /// Cases observe some of `columns`, on top of the `shared` evidence. The model must outlive the solver.
    CaseSolver(const FactorGraph& model, std::vector<VariableId> columns, Evidence shared,
               InferOptions options);

    /// A solver with the same columns, evidence and options for a model that differs in its potentials alone.
    /// It takes over what it can, as `JunctionTree::with_values` and `BeliefPropagation::with_values` do. The
    /// method is chosen again, as the new values may make a shared tree fit, or cease to.
    CaseSolver with_values(const FactorGraph& model) const;

    /// `states` has a state, or `kUnobserved`, for each column of each row.
    CaseAnswers answer(std::span<const int32_t> states, size_t rows);

    /// Why `Method::automatic` first fell back to an approximation; empty if it has not.
    const std::string& why_not_exact() const { return why_not_exact_; }

  private:
    /// `earlier` is null, or a solver for other values in the same structure.
    CaseSolver(const FactorGraph& model, std::vector<VariableId> columns, Evidence shared,
               InferOptions options, const CaseSolver* earlier);

    Answer answer_one(const Evidence& evidence) const;
    void answer_each(const Cases& cases, CaseAnswers& answers);
    void answer_by_bp(const Cases& cases, CaseAnswers& answers);

    const FactorGraph& model_;
    std::vector<VariableId> columns_;
    Evidence shared_;
    InferOptions options_;
    std::optional<JunctionTree> tree_;
    std::optional<BeliefPropagation> bp_;
    bool is_forest_;  ///< Found out only where no tree fits. BP then answers every row.
    std::string why_not_exact_;
    size_t rows_before_ = 0;
};

}  // namespace cavity
