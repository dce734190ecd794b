#pragma once

#include "cavity/codes/analysis/ensemble.h"
#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity {

/// The part of a code's Tanner graph that carries information: no filler bits, and no check whose parity bit
/// of degree 1 is not sent.
struct WorkingGraph {
    explicit WorkingGraph(const LdpcCode& code);
    /// With every column sent once.
    WorkingGraph(BinaryMatrix matrix, double code_rate);

    BinaryMatrix checks;
    std::vector<uint32_t> sends;      ///< For each column.
    std::vector<uint8_t> is_message;  ///< Likewise.
    double rate;
};

/// The ensemble of which a graph is a typical member.
///
/// Colour refinement tells nodes apart by how often they are sent, then by the colours of their neighbours,
/// round after round. If that ends on few colours, they are the smallest protograph that the graph is a lift
/// of, and density evolution on it is exact. Otherwise edges get their types from as late a round as keeps
/// the work small.
Ensemble graph_ensemble(const WorkingGraph& graph);

}  // namespace cavity
