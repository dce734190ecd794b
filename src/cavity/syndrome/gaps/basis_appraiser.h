#pragma once

// With both bases, a rival is sought in one basis, under weights that are conditioned on the other's
// correction. That favours the leader, with which the other basis was solved. So a close rival has the other
// basis solved again for itself, and is weighed in the model's own weights as well. The mean of the two gaps
// predicts the errors better than either does.

#include "cavity/syndrome/correlated.h"
#include "cavity/syndrome/gaps/judge.h"

namespace cavity::syndrome {

struct JudgedBases {
    JudgedBases(SearchGraph whole_graph, BasisSplit split);

    SearchGraph whole;
    SplitGraph parts;
    std::array<std::optional<JudgedGraph>, 2> judged;  ///< Set for a basis in which observables flip.
};

/// The bases and the weights must outlive the appraiser.
std::unique_ptr<Solver> make_basis_appraiser(const JudgedBases& bases, std::span<const float> weights,
                                             const SyndromeOptions& options);

}  // namespace cavity::syndrome
