#pragma once

#include "cavity/graph/answer.h"

namespace cavity::inference {

/// Whether message passing has ended so near a fixed point that more sweeps would hardly change log Z.
bool is_settled(const Answer& answer);

/// The mean over the variables of the total variation between two answers' marginals.
double mean_variation(const Answer& a, const Answer& b);

/// The answers of several methods to one query for marginals or log Z.
///
/// Message passing has a bias that it cannot see, and sampling has noise that it can. So the most precise
/// sampler is the judge: message passing wins where it is no further from the samples than their noise
/// explains.
struct Candidates {
    /// The best, with the tightest bounds of all. Its log Z is NaN if no estimate has support.
    Answer choose() &&;

    Answer bp;
    std::optional<Answer> mean_field, gbp, importance, gibbs, annealed, constrained;
    /// Whether `bp` weighs several fixed points, and is far from the one that uniform messages lead to.
    bool has_modes = false;
    /// Whether the model may have modes that those fixed points leave out.
    bool may_be_frustrated = true;
    /// Hard zeros let message passing, or samples that have not converged, be wrong by any amount.
    bool has_zeros = false;
};

}  // namespace cavity::inference
