#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/survey/generalised/generalised_surveys.h"
#include "cavity/survey/generalised/plain_messages.h"

namespace cavity::survey {

struct CoverBeliefs {
    /// All but `surveys`. The biases are those of the first `valued_nodes`.
    GeneralisedSurveys summary;
    RaggedArray marginals;  ///< For each edge, the distribution of its symbol.
};

CoverBeliefs find_cover_beliefs(const CoverProblem& problem, size_t valued_nodes,
                                FunctionRef<SurveyForm(const SurveyOptions&)> plain_surveys,
                                const GeneralisedOptions& options);

}  // namespace cavity::survey
