#pragma once

#include <optional>

#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// A matrix as *blocks* that share no check, such as the patches of a model with many logical qubits. Solved
/// together, one hard spot would make every block sweep again.
struct BlockSplit {
    struct Place {
        uint32_t block = 0;
        uint32_t index = 0;
    };
    struct Block {
        BinaryMatrix checks;
        Support variables;  ///< The whole matrix's variable for each column.
    };

    std::vector<Place> place_of_check, place_of_variable;
    std::vector<Block> blocks;
};

/// Small connected parts share a block. Returns nothing if there would be only one.
std::optional<BlockSplit> find_blocks(const BinaryMatrix& checks);

/// Takes a solver for each block. The split must outlive the result.
std::unique_ptr<Solver> make_block_solver(const BlockSplit& split,
                                          std::vector<std::unique_ptr<Solver>> solvers);

}  // namespace cavity::syndrome
