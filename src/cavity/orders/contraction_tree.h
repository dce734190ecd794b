#pragma once

// An elimination order as a binary tree, which local changes can improve: the leaves are the tables, and each
// node multiplies its two children and sums out the variables that occur nowhere else. Those that are left
// are its *legs*. The rotation
//
//     ((A B) C)  →  ((A C) B)
//
// changes the legs of one node and the cost of two, so simulated annealing tries some tens of millions a
// second (Kalachev, Panteleev and Yung, 2021). A variable that is *held* for conditioning counts as having
// one state.

#include <array>

#include "cavity/base/budget.h"
#include "cavity/base/philox.h"
#include "cavity/orders/order_search.h"

namespace cavity::orders {

class ContractionTree {
  public:
    static constexpr size_t kMostVariables = size_t{1} << 16;
    /// Cooling from `kHotBeta` forgets the tree. From `kWarmBeta` it only adapts the tree to a new cutset.
    static constexpr double kHotBeta = 1, kWarmBeta = 3;

    /// The order must have at most `kMostOrderEntries`.
    ContractionTree(std::span<const State> cardinalities, const Lists<VariableId>& scopes,
                    std::span<const VariableId> order);

    const std::vector<VariableId>& held() const { return held_; }
    /// The elimination order of the variables that are not held.
    std::vector<VariableId> order() const;
    /// About the entries that all nodes read and write, for one state of the held variables.
    double cost() const;

    /// Tries a rotation at each node `sweeps` times, or until the budget is spent. One that multiplies the
    /// cost of its two nodes by r is taken with probability r^-β, and β rises from `first_beta`.
    void cool(size_t sweeps, double first_beta, RandomStream& random, Budget& budget);
    /// Holds a variable that divides the cost by much for its number of states. Returns false if none would.
    bool hold_best(RandomStream& random);
    /// Frees a held variable that does little.
    void release_worst(RandomStream& random);

  private:
    static constexpr size_t kMostLegs = 57;

    struct Node {
        static constexpr uint32_t kLeaf = ~uint32_t{0};

        std::array<uint32_t, 2> children{kLeaf, kLeaf};
        uint16_t count = 0;
        std::array<uint16_t, kMostLegs> list{};
        float cost = 0;

        bool is_leaf() const { return children[0] == kLeaf; }
        std::span<const uint16_t> legs() const { return {list.data(), count}; }
    };

    void rotate(Node& parent, unsigned choice, float tolerance);
    void count_costs();
    /// For each variable, the cost of the nodes that it occurs in.
    std::vector<double> shares() const;
    template <typename Visit>
    void for_each_variable(const Node& node, const Visit& visit) const;

    std::span<const State> cardinalities_;
    std::vector<uint32_t> weights_;  ///< Logarithms of the cardinalities, in fixed point; 0 where held.
    std::vector<Node> nodes_;        ///< The leaves come first.
    size_t leaves_ = 0;
    std::vector<uint32_t> roots_;
    std::vector<VariableId> held_;
    mutable std::vector<uint64_t> marks_;
    mutable uint64_t mark_ = 0;
};

}  // namespace cavity::orders
