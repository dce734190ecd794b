#pragma once

#include "cavity/graph/answer.h"
#include "common.h"

namespace cavity::python {

/// The fields of an answer by name, for `cavity.Result`. Ragged arrays are pairs of starts and values.
nb::dict to_fields(Answer answer);

}  // namespace cavity::python
