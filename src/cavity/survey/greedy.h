#pragma once

#include "cavity/survey/list_colouring.h"

namespace cavity::survey {

/// Always colours a vertex with the fewest colours left, as in Brélaz's DSATUR. One that has none left takes
/// the colour that the fewest neighbours have. With two colours, and none barred, a conflict shows an odd
/// cycle.
Values colour_greedily(const ListColouring& problem);

/// A large clique, grown greedily from the vertices of highest degree for a few passes' worth of work.
std::vector<uint32_t> find_clique(const Graph& graph);

}  // namespace cavity::survey
