#pragma once

#include "cavity/graph/evidence.h"
#include "cavity/orders/order_search.h"

namespace cavity::exact {

/// Whether the first variables of a very large model already show it to be too wide, which spares reducing
/// all of it.
///
/// It looks only at what no reduction can change: variables that no evidence and no hard zero touches.
bool starts_too_wide(const FactorGraph& model, const Evidence& evidence, const orders::OrderBudget& effort,
                     Budget& budget);

}  // namespace cavity::exact
