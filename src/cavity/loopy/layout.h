#pragma once

#include "cavity/loopy/catalog.h"
#include "cavity/loopy/packed_array.h"
#include "cavity/loopy/routes.h"

namespace cavity::loopy {

/// Where every message lives, and the order in which a sweep visits them.
///
/// Variables with equal numbers of states, and factors with equal rules, are cut into blocks with one node in
/// each lane. A block writes the messages that it sends next to each other, a row of lanes per number:
///
///     message 0, state 0:  lane 0, lane 1, ..., lane 15
///     message 0, state 1:  lane 0, lane 1, ..., lane 15    ...
///
/// and fetches those that it receives along its `Route`s. Each array has one writer per place and is read
/// only in the other half of a sweep, so threads need no locks.
///
/// On a large irregular graph the lanes fetch from unrelated places, and each number would cost a cache line.
/// There the numbers of a message lie together instead, and a block transposes what it reads and writes.
struct Layout {
    static constexpr Address kNoAddress = -1;

    struct VariableBlock {
        State states;
        uint16_t lanes;
        bool is_hub;      ///< The block is one variable, whose edges are dealt out to the lanes.
        uint32_t degree;  ///< The largest in the block. Other lanes read uniform messages for the rest.
        Address prior;    ///< The block's place in the array of priors, and in that of beliefs.
        Address sent;
        uint32_t first_route;

        size_t largest_degree() const { return is_hub ? degree * kBlockWidth : degree; }
    };
    struct FactorBlock {
        RuleId rule;
        uint16_t lanes;
        bool shared;  ///< One table serves every lane. Otherwise each weight is a row of `lanes` numbers.
        bool stores_table;  ///< This is the first block to use its shared table.
        Address sent;
        uint32_t first_route;
        size_t first_weight;
    };
    /// Blocks [begin, end): enough work to hand to a thread.
    struct Piece {
        static constexpr size_t kFullWork = 8192;

        uint32_t begin, end;
        size_t work = 0;  ///< The work that threads could gain from, in rows of messages.
    };
    /// Some factors, and then the variables that hear from them.
    struct Stage {
        std::vector<Piece> factors, variables;
    };

    /// The layout holds no values, and does not refer to the catalog or its model afterwards.
    Layout(const Catalog& catalog, Schedule schedule);
    /// Whether two models of one structure get the same layouts: their factors fall into the same groups,
    /// with as many messages and weights in each.
    static bool is_same_for(const Catalog& first, const Catalog& second);

    /// A variable's block and lane.
    std::pair<uint32_t, uint32_t> place_of(VariableId variable) const {
        const uint32_t place = variable_places[variable];
        return {place / kBlockWidth, place % kBlockWidth};
    }
    Address prior_of(VariableId variable) const {
        const auto [block, lane] = place_of(variable);
        return variable_blocks[block].prior + lane;
    }
    /// The distance between the numbers of one message.
    size_t stride() const { return is_transposed ? 1 : kBlockWidth; }
    /// For each edge of the model, the variable's message to the factor; `kNoAddress` where there is none.
    Buffer<Address> addresses_by_edge(const Catalog& catalog) const;

    bool is_transposed = false;
    bool exceeds_cache = false;  ///< Whether a sweep should prefetch.
    std::vector<VariableBlock> variable_blocks;
    std::vector<FactorBlock> factor_blocks;
    Buffer<uint32_t> variable_places;  ///< block * kBlockWidth + lane
    Buffer<FactorId> factors;          ///< The factor in each lane, block after block.
    Buffer<Address> variable_routes, factor_routes;
    std::vector<Stage> stages;
    std::vector<Piece> all_variables;
    size_t message_count = 0;  ///< Counts those from factors to variables.
    size_t prior_size = 0, to_factors_size = 0, to_variables_size = 0, weights_size = 0;
};

/// The numbers that a stored message takes up. Those that get transposed are moved four at a time.
constexpr size_t stored_length(State states, bool is_transposed) {
    return is_transposed && states != 2 ? std::max<size_t>(states, 4) : packed_length(states);
}

/// Whether a rule is the Ising coupling, whose two weights are packed like a two-state message.
inline bool is_ising(const factors::MessageRule& rule) {
    return rule.kind == PotentialKind::potts && rule.shape[0] == 2;
}

/// Calls `visit(edge, variable)` for the edges of a factor that carry messages.
template <typename Visit>
void for_each_message_edge(const FactorGraph& model, FactorId factor, const factors::MessageRule& rule,
                           const Visit& visit) {
    const auto scope = model.scope(factor);
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        if (scope.size() == rule.shape.size() || model.cardinality(scope[slot]) > 1)
            visit(model.first_edge(factor) + slot, scope[slot]);
    }
}

}  // namespace cavity::loopy
