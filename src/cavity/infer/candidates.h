#pragma once

#include "cavity/graph/answer.h"

namespace cavity::inference {

/// The answers of several methods to one query for marginals or log Z.
///
/// Message passing has a bias that it cannot see, and sampling has noise that it can. So the most precise
/// sampler is the judge: message passing wins where it is no further from the samples than their noise
/// explains.
struct Candidates {
    /// The best, with the tightest bounds of all.
    Answer choose() &&;

    Answer bp;
    std::optional<Answer> mean_field, gbp, importance, gibbs, annealed;
};

}  // namespace cavity::inference
