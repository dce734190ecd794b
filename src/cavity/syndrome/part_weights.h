#pragma once

#include "cavity/syndrome/basis_split.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// The weights of a basis's parts, before and after the other basis has been decoded. Small probabilities of
/// independent causes add, and so do their odds. Thus a part's odds are the sum of its sources' odds.
class PartWeights {
  public:
    /// The split must outlive this. The weights are those of the whole graph.
    PartWeights(const BasisSplit& split, std::span<const float> weights);

    /// The weights with nothing known of the other basis.
    std::span<const float> marginal(size_t basis) const { return bases_[basis].marginal_weights; }
    /// The weights given that none of a part's partners was chosen.
    std::span<const float> unpaired(size_t basis) const { return bases_[basis].unpaired_weights; }

    /// Lists where a shot's own priors depart from `marginal`.
    void find_marginal_changes(size_t basis, const Shot& whole, std::vector<parity::PriorChange>& changes);
    /// Lists the departures from `unpaired`, given the parts that were chosen in the other basis. Each of
    /// those may be half of a Y error, which makes its partner likely.
    void find_conditioned_changes(size_t basis, const Shot& whole, const Support& other_parts,
                                  std::vector<parity::PriorChange>& changes);

  private:
    struct Source {
        uint32_t partner;  ///< Its part in the other basis.
        float odds;
    };
    struct Variable {
        float odds;  ///< In the model.
        /// Its entry among each basis's sources.
        std::array<uint32_t, 2> places = {BasisSplit::kNoPart, BasisSplit::kNoPart};
    };
    struct Basis {
        std::vector<Source> sources;  ///< For each entry of the split's `sources`.
        std::vector<float> marginal_weights, unpaired_weights;
        std::vector<float> unpaired_odds;
    };

    std::span<Source> sources_of(size_t basis, uint32_t part);
    /// Counts only `paired_share` of the odds of the part's Y errors.
    float odds_of(size_t basis, uint32_t part, float paired_share);
    void set_odds(uint32_t variable, float odds);
    void apply(const Shot& whole);
    void undo(const Shot& whole);
    void list_changed_parts(size_t basis, const Shot& whole, std::vector<parity::PriorChange>& changes);

    const BasisSplit& split_;
    std::vector<Variable> variables_;
    std::array<Basis, 2> bases_;
    std::vector<float> added_odds_;  ///< For each part, or `kUnlisted` if it is not among the changes.
};

}  // namespace cavity::syndrome
