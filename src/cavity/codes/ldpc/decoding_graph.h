#pragma once

#include "cavity/codes/ldpc/circulants.h"
#include "cavity/codes/ldpc/index_map.h"
#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity::codes {

/// What a decoder needs of a code. A column's *place* is its index in the circulant form.
///
/// Circulants that carry no information about the message are left out: those of known bits, and the checks
/// of parity bits that are not sent, which are most of a 5G matrix at a high rate.
struct DecodingGraph {
    DecodingGraph(const LdpcDefinition& code, const CirculantForm& form);

    size_t edge_count() const { return circulants.size() * size; }

    uint32_t size;
    size_t place_count;
    std::vector<Circulant> circulants;
    std::optional<CirculantForm::Hole> hole;
    /// Whether a sweep across circulants equals one that takes a check at a time.
    bool rows_are_independent;

    size_t n;
    Support received;   ///< The places that are sent, each once.
    Support repeats;    ///< If some are sent twice: for each bit sent, its index in `received`.
    Support punctured;  ///< The places in use that are not sent, and start with an LLR of 0.
    Support known;      ///< The places in use that are known to be 0.
    Support information;
    IndexMap from_received, to_received, to_message;
};

}  // namespace cavity::codes
