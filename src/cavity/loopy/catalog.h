#pragma once

#include <map>
#include <tuple>

#include "cavity/factors/message_rule.h"
#include "cavity/graph/factor_graph.h"

namespace cavity::loopy {

using RuleId = uint32_t;

/// Chooses the fastest message rule for each potential of a model, whatever form it was given in.
///
/// A table loses its one-state variables, and may turn out to be a Potts or Ising table, mostly zero, or
/// equal to another. A potential that is left with one variable, or none, needs no messages.
class Catalog {
  public:
    static constexpr RuleId kNoMessages = ~RuleId{0};

    explicit Catalog(const FactorGraph& model);

    const FactorGraph& model() const { return model_; }
    size_t rule_count() const { return rules_.size(); }
    RuleId rule_of(PotentialId potential) const { return rule_of_[potential]; }
    const factors::MessageRule& rule(RuleId id) const { return rules_[id]; }
    /// The first potential that is known to equal this one. Only tables of more than four entries are
    /// compared.
    PotentialId original(PotentialId potential) const {
        return originals_.empty() ? potential : originals_[potential];
    }

    /// The potential in the form of its rule. `storage` holds the values where they had to be picked out.
    PotentialView recast(PotentialId potential, std::vector<double>& storage) const;

  private:
    using RuleKey = std::tuple<PotentialKind, State, std::vector<State>, std::vector<State>>;

    RuleId intern(PotentialKind kind, std::vector<State> shape, std::vector<State> states = {},
                  State window = 0);
    RuleId rule_as_given(const PotentialView& potential);
    void set_original(PotentialId potential, PotentialId original);
    void choose_sparse_rules(std::span<const PotentialId> mostly_zero);

    const FactorGraph& model_;
    Buffer<RuleId> rule_of_;
    Buffer<PotentialId> originals_;       ///< Empty while no two are known to be equal.
    std::map<RuleKey, RuleId> rule_ids_;  ///< Owns the shapes and states that `rules_` refer to.
    std::vector<factors::MessageRule> rules_;
};

}  // namespace cavity::loopy
