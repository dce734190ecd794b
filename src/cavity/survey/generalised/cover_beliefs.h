#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/survey/generalised/cover_model.h"
#include "cavity/survey/generalised/generalised_surveys.h"

namespace cavity::survey {

/// Where generalised BP on a model of covers starts, and how its messages may be restricted.
struct SurveyForm {
    /// By end: what plain survey propagation sends. Rows that the nodes will revise unheard may be anything.
    RaggedArray sent;
    /// By the parity of an end: for each symbol, the one whose weight it shares in a survey.
    std::array<std::vector<State>, 2> ties;

    double frozen;  ///< As plain survey propagation found it.
};

struct CoverBeliefs {
    /// All but `surveys`. The biases are those of the first `valued_nodes`.
    GeneralisedSurveys summary;
    RaggedArray marginals;  ///< The first rows are those of the edges' symbols.
};

CoverBeliefs find_cover_beliefs(const CoverProblem& problem, size_t valued_nodes,
                                FunctionRef<SurveyForm(const SurveyOptions&)> plain_surveys,
                                const GeneralisedOptions& options);

}  // namespace cavity::survey
