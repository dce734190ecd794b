#pragma once

#include "cavity/graph/case_answers.h"
#include "common.h"

namespace cavity::python {

/// The fields of an answer by name, for `cavity.Result`. Ragged arrays are pairs of starts and values.
nb::dict to_fields(const FactorGraph& model, Answer answer, size_t samples = 0);
/// The fields for `cavity.BatchResult`. For marginals, the variables must be in ascending order.
nb::dict to_fields(const FactorGraph& model, CaseAnswers answers);

}  // namespace cavity::python
