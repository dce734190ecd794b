#pragma once

// An ensemble of LDPC codes with several types of edge (Richardson and Urbanke, "Multi-edge type LDPC
// codes"). Edges join nodes at random, but only through sockets of their own type. A pair of degree
// distributions has one type; a protograph has one for each of its edges.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace cavity {

/// A class of nodes that have the same number of edges of each type.
struct NodeClass {
    struct Sockets {
        uint32_t edge_type;
        uint32_t count;  ///< Edges of this type on each node.
    };
    std::vector<Sockets> sockets;
    double nodes = 0;          ///< How many there are, in any unit.
    double message_nodes = 0;  ///< Variables only: how many of them hold a message bit.
    uint32_t sends = 0;        ///< Variables only: how often one is sent; 0 is punctured.
};

struct Ensemble {
    size_t edge_types = 0;
    std::vector<NodeClass> variables, checks;
    /// Message bits per bit sent. Redundant checks put it above the design rate.
    double rate = 0;
    const char* structure = "degrees";  ///< What it keeps of the design, such as "degrees" or "protograph".

    /// (variables - checks) / bits sent.
    double design_rate() const;
    /// The entries of all `sockets`, to which the work of an iteration is proportional.
    size_t size() const;
};

constexpr uint32_t kMaxEnsembleDegree = 10000;
constexpr size_t kMaxEnsembleSize = 2000;

/// Each map gives, for a degree, the share of all edges that meet a node of that degree.
Ensemble degree_ensemble(const std::map<uint32_t, double>& lambda, const std::map<uint32_t, double>& rho);

}  // namespace cavity
