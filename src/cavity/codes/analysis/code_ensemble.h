#pragma once

#include "cavity/codes/analysis/colouring.h"
#include "cavity/codes/analysis/ensemble.h"
#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity::codes {

/// The part of a code's Tanner graph that carries information: no filler bits, and no check whose parity bit
/// of degree 1 is not sent.
struct WorkingGraph {
    explicit WorkingGraph(const LdpcCode& code);
    /// With every column sent once.
    WorkingGraph(BinaryMatrix matrix, double code_rate);

    BinaryMatrix checks;
    std::vector<uint32_t> sends;      ///< How often each column is sent.
    std::vector<uint8_t> is_message;  ///< Whether each column holds a message bit.
    double rate;
    /// Each node's place in the protograph of the code's whole matrix, if that has a small one.
    std::optional<TannerColours> blocks;
};

/// The ensemble of which a graph is a typical member.
/// That is its protograph, if it has a small one. If rate matching has cut through the protograph's nodes, it
/// is the protograph with the same shares of each node cut at random. Otherwise edges are typed by the
/// degrees of the nodes near them, as far out as keeps the work small.
Ensemble graph_ensemble(const WorkingGraph& graph);

}  // namespace cavity::codes
