#pragma once

#include <map>

#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity {

/// For each degree, the share of all edges that meet a node of that degree. The shares add up to 1.
using EdgeShares = std::map<uint32_t, double>;

/// Parses text such as "3" or "2:0.4+4:0.6". Error messages call it `key`.
EdgeShares parse_edge_shares(std::string_view key, const std::string& text);

struct LdpcRecipe {
    uint32_t n = 0;
    EdgeShares lambda;  ///< The degree distribution of the columns (variables).
    EdgeShares rho;     ///< The degree distribution of the rows (checks).
    /// Progressive edge growth (Hu, Eleftheriou and Arnold, 2005) takes each edge to a check as far from its
    /// column as can be. Otherwise edges fall at random. Both avoid cycles of length 4 where they can.
    bool peg = false;
    uint64_t seed = 0;
};

/// Constructs a parity-check matrix, with node counts rounded to fit n. Columns of high degree come first,
/// where the message tends to lie.
BinaryMatrix construct_checks(const LdpcRecipe& recipe);

/// A shifted identity in a matrix of square blocks: its row i has a one in its column (i + shift) mod size.
struct Circulant {
    uint32_t row;
    uint32_t column;
    uint32_t shift;
    auto operator<=>(const Circulant&) const = default;
};

/// The matrix of `rows` by `columns` blocks. Circulants in the same block add.
BinaryMatrix expand_circulants(size_t rows, size_t columns, size_t size,
                               std::span<const Circulant> circulants);

}  // namespace cavity
