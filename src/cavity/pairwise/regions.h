#pragma once

#include "cavity/pairwise/field.h"

namespace cavity::pairwise {

/// The connected sets of nodes that have one state.
struct Regions {
    Regions(const Field& field, std::span<const State> states);

    Buffer<uint32_t> of_node;
    Lists<Node, uint32_t> nodes;
};

}  // namespace cavity::pairwise
