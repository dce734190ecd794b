#pragma once

#include "cavity/base/budget.h"
#include "cavity/base/function_ref.h"
#include "cavity/base/lists.h"
#include "cavity/graph/names.h"

namespace cavity::regions {

/// Calls `visit(nodes)` for each cycle of 3 to `longest` nodes, once, with its nodes in order. It leaves out
/// those with a chord, in which two nodes are neighbours out of turn. Throws `LimitError` if the budget ends.
void for_each_short_loop(const Lists<uint32_t>& neighbours, size_t longest,
                         FunctionRef<void(std::span<const uint32_t>)> visit, Budget& budget);

}  // namespace cavity::regions
