#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/error.h"
#include "cavity/base/function_ref.h"

namespace cavity::inference {

/// Runs a method on a share of what is left of a budget. One that does not fit the limits is passed over.
inline void attempt(Budget& budget, double share, FunctionRef<void(Budget&)> method) {
    if (budget.exhausted()) return;
    Budget part(budget, share);
    try {
        method(part);
    } catch (const LimitError&) {
        return;
    }
}

}  // namespace cavity::inference
