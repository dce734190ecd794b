#pragma once

// On a hypergraph no quick search is sure to find a close rival. How often one is missed depends on how
// crowded the census found the shot, how long it took to decode, and how many corrections Relay-BP has drawn
// since. This was fitted by logistic regression, and nearly the same law held for colour, bicycle and
// hypergraph-product codes of small distance. A code of greater distance misses fewer, by a *headroom* that
// is measured on the model itself.

#include "cavity/syndrome/gaps/contest.h"

namespace cavity::syndrome {

/// The gap to the rivals that a contest's searches may have missed. It is negative for a hopeless one.
double unseen_gap(const Contest& contest, double headroom);

}  // namespace cavity::syndrome
